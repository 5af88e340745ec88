"""The `git-apply-tagged` command."""

import gc
import os
import signal
import sys
from typing import NoReturn

from gitpatch import clients, process

_INTERNAL_ERROR = 70
_INTERRUPTED = "Interrupted. A patch is applied whole or not at all; `git status` shows which."


def main() -> NoReturn:
    """Run the command with the process's arguments, and exit with its status."""
    # Imports and big patches make many objects and little garbage.
    gc.set_threshold(1_000_000, 50, 50)
    process.is_ours = True
    signal.signal(signal.SIGTERM, _terminate)
    try:
        status = _run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        status = 141
    except KeyboardInterrupt as interrupt:
        print(_INTERRUPTED, file=sys.stderr)
        status = 128 + (interrupt.args[0] if interrupt.args else signal.SIGINT)
    except Exception:
        # A bug must not pass for a refusal, which is what Python's own status 1 means here.
        sys.excepthook(*sys.exc_info())
        status = _INTERNAL_ERROR
    # Everything is written and closed. Tearing down the interpreter would take a tenth of the run.
    sys.stderr.flush()
    os._exit(status)


def _run(arguments: list[str]) -> int:
    if len(arguments) == 2 and arguments[0] == "hook" and arguments[1] in clients.NAMES:
        from gitpatch.cli.client_hook import answer_hook

        return answer_hook(arguments[1])
    from gitpatch.cli.root import run

    return run(arguments)


def _terminate(number: int, frame: object) -> NoReturn:
    """Unwind as on Ctrl-C, so that locks are released."""
    raise KeyboardInterrupt(number)
