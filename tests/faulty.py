"""Disturb the real command just before one of its writes.

Python's audit events report each write, so the product needs no seam for this.
"""

import errno
import os
import signal
import sys

EVENTS = {"os.rename", "os.link", "os.remove", "os.mkdir", "os.rmdir", "os.symlink", "os.chmod"}


def disturb(fault, step):
    """Cause `fault` before the `step`-th write of this process, and print `disturbed`."""
    steps_left = int(step)
    top = os.getcwd()
    real_write = os.write

    def count_step():
        nonlocal steps_left
        steps_left -= 1
        if steps_left == 0:
            real_write(2, b"disturbed\n")
            cause(fault)

    def on_event(event, args):
        if event == "subprocess.Popen":
            if "update-index" in args[1]:
                count_step()
        elif event in EVENTS or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)):
            if any(
                isinstance(arg, str | bytes) and os.fsdecode(arg).startswith(top) for arg in args
            ):
                count_step()

    def write(descriptor, data):
        if os.path.realpath(f"/dev/fd/{descriptor}").startswith(top):
            count_step()
        return real_write(descriptor, data)

    # A background job inherits an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.write = write
    sys.addaudithook(on_event)


def cause(fault):
    """`fault` is `fail`, `edit`, `save` or the name of a signal."""
    if fault == "fail":
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if fault == "edit":
        with open("f", "a") as file:
            file.write("meanwhile\n")
    elif fault == "save":
        # As editors do: write a new file, and rename it over the old one.
        with open("f") as old, open("f.saving", "w") as new:
            new.write(old.read() + "meanwhile\n")
        os.replace("f.saving", "f")
    else:
        os.kill(os.getpid(), signal.Signals[fault])
