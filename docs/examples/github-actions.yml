name: Verify agent commits
on: [pull_request, merge_group]
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/REPOSITORY@COMMIT # your copy of this project
