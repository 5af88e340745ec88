"""What the measuring scripts share: an isolated git, and a scratch clone."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch():
    """A temporary folder, with git and the command cut off from the user's config."""
    with tempfile.TemporaryDirectory(prefix="apply-tagged-") as folder:
        config = Path(folder, "gitconfig")
        config.write_text(
            "[user]\nname = Replay\nemail = replay@example.com\n[init]\ndefaultBranch = main\n"
            "[gc]\nauto = 0\n[maintenance]\nauto = false\n[advice]\ndetachedHead = false\n"
        )
        os.environ.update(GIT_CONFIG_GLOBAL=str(config), GIT_CONFIG_NOSYSTEM="1")
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        yield Path(folder)


def attempt(folder, *command, stdin=b""):
    return subprocess.run(list(map(str, command)), cwd=folder, input=stdin, capture_output=True)


def run(folder, *command, stdin=b""):
    done = attempt(folder, *command, stdin=stdin)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr.decode(errors='replace')}")
    return done.stdout


def git(folder, *args, stdin=b""):
    return os.fsdecode(run(folder, "git", *args, stdin=stdin)).strip()


def clone(source, target):
    """With no conversions, so that the worktree holds exactly what the commits do."""
    git(target.parent, "clone", "-q", "--no-checkout", source, target)
    (target / ".git/info").mkdir(exist_ok=True)
    (target / ".git/info/attributes").write_text("* -text -filter -ident\n")
    return target
