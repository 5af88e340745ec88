"""The `git-apply-tagged` command."""

import gc
import os
import signal
import sys
from typing import NoReturn

_INTERRUPTED = "Interrupted. A patch is applied whole or not at all; `git status` shows which."


def main() -> NoReturn:
    # Imports and big patches make many objects and little garbage.
    gc.set_threshold(200_000, 50, 50)
    signal.signal(signal.SIGTERM, _terminate)
    try:
        from gitpatch.cli.root import run

        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone. Python would complain again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    except KeyboardInterrupt as interrupt:
        print(_INTERRUPTED, file=sys.stderr)
        status = 128 + (interrupt.args[0] if interrupt.args else signal.SIGINT)
    # Spares the collection of every object on exit.
    gc.freeze()
    sys.exit(status)


def _terminate(number: int, frame: object) -> NoReturn:
    """Unwind as on Ctrl-C, so that locks are released."""
    raise KeyboardInterrupt(number)
