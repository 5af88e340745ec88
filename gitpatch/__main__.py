from gitpatch.cli import main

main()
