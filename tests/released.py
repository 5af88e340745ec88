"""Run a released version, from this project's history, and then upgrade it."""

import subprocess
from contextlib import contextmanager

import pytest
from support import LINES, ROOT, Repo
from warm import warm_command


@contextmanager
def released_command(commit, folder):
    archive = subprocess.run(
        ["git", "archive", commit, "gitpatch", "hooks"], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"needs commit {commit} of this project")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    with warm_command(folder) as command:
        yield command


class Upgradable(Repo):
    """A repository whose command and hooks are the released ones, until `upgrade`."""

    @classmethod
    def set_up(cls, repo, release):
        old = cls(repo.path)
        old.warm = release
        old.commit_files({"f": LINES, "g0": "x\n"})
        old.tool("install")
        return old

    def upgrade(self):
        """Put the new program in the old one's place, and leave the installed hooks as they are."""
        self.substitute(".git/apply-tagged/hook", self.warm.program, Repo.warm.program)
        self.warm = Repo.warm
