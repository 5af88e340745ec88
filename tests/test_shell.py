"""What a command line says of itself. Nothing is run."""

import os

import pytest

from gitpatch.guard.shell.effects import effects_of
from gitpatch.guard.shell.output import Output


def relative(paths, tmp_path):
    return sorted({os.path.relpath(path, tmp_path) for path in paths})


@pytest.mark.parametrize(
    ("line", "written"),
    [
        ("cd d && cat f | tee -a 'x y' >o 2>&1", ["d/o", "d/x y"]),
        ("(cd d; echo >a); echo >b", ["b", "d/a"]),
        ("cat <<'E' >f && sed -i s/a/b/ g\necho >not\nE", ["f", "g"]),
        ("env A=1 sudo -u x timeout 5 bash -lc 'cd d && sed -i.bak -e s/a/b/ f g'", ["d/f", "d/g"]),
        ("bash -euo pipefail -c 'echo >f'; sh script -c 'echo >g'", ["f"]),
        ("perl -pi -e 's/a/b/' *.py", ["one.py", "two.py"]),
        ("sed -i '' s/a/b/ a\\ b \"c d\"", ["a b", "c d"]),
        ("git -C d mv a b", ["d/b", "d/b/a"]),
        ("echo 'a > b; sed -i x y' # >c", []),
        ("sed s/a/b/ f; ruff format . d; echo >$name; cd $x; echo >f", []),
        ("f() { echo >a; }; { echo; } >b; x=$(echo >c)", ["b", "c"]),
        ("echo >a; if then", []),
        ("cp -rt d a; mv --target-directory=e b", ["d", "d/a", "e", "e/b"]),
        ("if [ -d b ]; then cd b; echo >in; fi; echo >f", ["b/in"]),
        ("perl script.pl -i in out; tee {a,b}.txt '{c,d}'", ["a.txt", "b.txt", "{c,d}"]),
    ],
)
def test_targets(tmp_path, line, written):
    for name in "one.py", "two.py":
        (tmp_path / name).touch()
    assert relative(effects_of(line, str(tmp_path)).written, tmp_path) == written


@pytest.mark.parametrize(
    ("line", "only_reads"),
    [
        ("cd d && git -c a=b log -p | head; rg x; sed -n '1,5p;9p' f; git stash list", True),
        ("git apply-tagged status", True),
        ("echo 'make clean; rm f'", True),
        ("for f in *; do wc -l $f; done", True),
        ("sed -n 'w out' f", False),
        ("sed -ni 1p f", False),
        ("find . -delete", False),
        ("sort -o f f", False),
        ("cat $(make)", False),
        ("cat <<E\n$(make)\nE", False),
        ("echo >$file", False),
        ("git stash", False),
        ("git diff --output=f", False),
        ("$program", False),
        ("/usr/bin/cat f", True),
        ("script/test", False),
        ("cd $folder && echo >f", False),
        ("bash format.sh -c true", False),
        ("ls() { rm f; }; ls", False),
        ("cat <<E\n`make`\nE", False),
        ("cat <<'E'\n`make`\nE", True),
        ("cat f; (", False),
    ],
)
def test_readers(tmp_path, line, only_reads):
    assert effects_of(line, str(tmp_path)).only_reads == only_reads


def test_long_command_lines(tmp_path):
    chain = " && ".join(f"echo >f{number}" for number in range(3000))
    assert len(effects_of(chain, str(tmp_path)).written) == 3000
    assert not effects_of("(" * 3000 + "ls" + " )" * 3000, str(tmp_path)).written


def test_the_tail_of_a_repetitive_file_shows_only_the_twin_that_it_places():
    data = b"start\n" + b"retrying\n" * 60_000 + b"end\n"
    is_shown = Output(b"retrying\n" * 19 + b"end\n").shows(data)
    assert [at for at in range(60_002) if is_shown(at)] == [60_000, 60_001]
