"""Usage: faulty.py fail|SIGNAL|edit STEP ARGUMENT...

Runs the real command, and disturbs it just before its STEP-th write. Python's audit events
report each write, so the product needs no seam for this. It prints `disturbed` if it did.
"""

import errno
import os
import signal
import sys

from gitpatch.cli import main

EVENTS = {"os.rename", "os.link", "os.remove", "os.mkdir", "os.rmdir", "os.symlink", "os.chmod"}
fault, steps_left = sys.argv[1], int(sys.argv[2])
del sys.argv[1:3]
top = os.getcwd()
real_write = os.write


def step():
    global steps_left
    steps_left -= 1
    if steps_left == 0:
        real_write(2, b"disturbed\n")
        if fault == "fail":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if fault == "edit":
            with open("f", "a") as file:
                file.write("meanwhile\n")
        else:
            os.kill(os.getpid(), signal.Signals[fault])


def on_event(event, args):
    if event == "subprocess.Popen":
        if "update-index" in args[1]:
            step()
    elif event in EVENTS or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)):
        if any(isinstance(arg, str | bytes) and os.fsdecode(arg).startswith(top) for arg in args):
            step()


def write(descriptor, data):
    if os.path.realpath(f"/dev/fd/{descriptor}").startswith(top):
        step()
    return real_write(descriptor, data)


# A background job inherits an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.write = write
sys.addaudithook(on_event)
main()
