"""Start programs other than git, and look at the ones that started us."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from gitpatch.repo import disk

_SHELLS = ("sh", "bash", "dash", "ksh", "zsh", "fish", "pwsh", "powershell")
_PATIENCE = 60


def run_in_foreground(command: Sequence[str], variables: Mapping[str, str]) -> int:
    """Run a command on our own streams, and return its exit status as a shell would."""
    with subprocess.Popen(command, env=os.environ | dict(variables)) as process:
        while True:
            try:
                status = process.wait()
            except KeyboardInterrupt as interrupt:
                # A terminal sends Ctrl-C to the command too. SIGTERM comes to us alone.
                if interrupt.args:
                    process.terminate()
            else:
                return status if status >= 0 else 128 - status


def run_detached(arguments: Sequence[str], patience: float) -> tuple[int | None, str]:
    """Run ourselves with no terminal. Return the status and errors, or None while it goes on."""
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gitpatch", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_APPLY_TAGGED_BACKEND": "git"},
            start_new_session=True,
        )
        with suppress(subprocess.TimeoutExpired):
            process.wait(patience)
            errors.seek(0)
            return process.returncode, os.fsdecode(errors.read())
    return None, ""


def run_in_users_shell(
    line: str, folder: str, stdin: bytes, variables: Mapping[str, str]
) -> tuple[str, bytes, str]:
    """Run a command line as a client would. Return the shell's name, the output and the errors."""
    import shutil

    usual = "powershell" if os.name == "nt" else "sh"
    environment = os.environ | dict(variables)
    shell = environment.get("SHELL") or usual
    name = os.path.splitext(os.path.basename(shell))[0]
    if name not in _SHELLS or not shutil.which(shell):
        shell = name = usual
    try:
        done = subprocess.run(
            [shell, "-c", line],
            cwd=folder,
            env=environment,
            input=stdin,
            capture_output=True,
            timeout=_PATIENCE,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return name, b"", str(error)
    return name, done.stdout, os.fsdecode(done.stderr)


def ancestor_commands(process: int) -> Iterator[list[str]]:
    """Yield the command lines of a process and its ancestors, as far as the system tells."""
    with suppress(OSError, ValueError, IndexError):
        while process > 1:
            if sys.platform == "linux":
                words = os.fsdecode(disk.read_bytes(f"/proc/{process}/cmdline")).split("\0")
                parent = disk.read_bytes(f"/proc/{process}/stat").rpartition(b")")[2].split()[1]
                process = int(parent)
            else:
                query = ["ps", "-o", "ppid=,args=", "-p", str(process)]
                first, *words = os.fsdecode(
                    subprocess.run(query, capture_output=True).stdout
                ).split()
                process = int(first)
            yield words
