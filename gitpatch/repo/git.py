"""Running the `git` program."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from gitpatch.errors import GitPatchError, failure

if TYPE_CHECKING:
    import subprocess

_PATHSPEC_MODES = [f"GIT_{mode}_PATHSPECS" for mode in ("LITERAL", "GLOB", "NOGLOB", "ICASE")]


class Outcome(NamedTuple):
    status: int
    output: bytes
    complaint: str


class Git:
    def __init__(self, folder: str, variables: Mapping[str, str] | None = None) -> None:
        self._folder = folder
        self._variables = dict(variables or {})

    def having(self, **variables: str) -> "Git":
        """The same git, with more environment variables."""
        return Git(self._folder, self._variables | variables)

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        outcome = self.attempt(*args, stdin=stdin)
        if outcome.status:
            raise git_failure(args, outcome)
        return outcome.output

    def line(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, stdin=stdin)).removesuffix("\n")

    def attempt(self, *args: str, stdin: bytes = b"") -> Outcome:
        """Run plumbing, whose output and messages we parse."""
        return _finish(self.start(*args), stdin)

    def porcelain(self, *args: str, stdin: bytes = b"") -> Outcome:
        """Run a command as the user would, since their hooks inherit its environment."""
        return _finish(self._spawn(args, os.environ | self._variables), stdin)

    def start(self, *args: str, quiet: bool = False) -> "subprocess.Popen[bytes]":
        """`quiet` is for a long-lived git, which would block on a full pipe of complaints."""
        environment = os.environ | self._variables
        for name in _PATHSPEC_MODES:
            environment.pop(name, None)
        # libgit2 ignores replacement objects, and both back ends must see one history.
        environment |= {"LANGUAGE": "en", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_ADVICE": "0"}
        return self._spawn(args, environment, quiet)

    def _spawn(
        self, args: tuple[str, ...], environment: Mapping[str, str], quiet: bool = False
    ) -> "subprocess.Popen[bytes]":
        import subprocess

        pipe = subprocess.PIPE
        try:
            return subprocess.Popen(
                ["git", *args],
                cwd=self._folder,
                env=environment,
                stdin=pipe,
                stdout=pipe,
                stderr=subprocess.DEVNULL if quiet else pipe,
            )
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise failure("io", "git is not on PATH", "install git 2.39 or later") from None


def git_failure(args: Iterable[str], outcome: Outcome) -> GitPatchError:
    command = next(arg for arg in args if not arg.startswith("-") and "=" not in arg)
    reason = outcome.complaint.strip() or f"exit status {outcome.status}"
    return failure("io", f"git {command} failed: {reason}", "mend what git reports, then try again")


def nul_joined(items: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def nul_split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def _finish(process: "subprocess.Popen[bytes]", stdin: bytes) -> Outcome:
    with process:
        try:
            output, complaint = process.communicate(stdin)
        except BaseException:
            # Git removes its lock files on SIGTERM.
            process.terminate()
            process.wait()
            raise
    return Outcome(process.returncode, output, os.fsdecode(complaint))
