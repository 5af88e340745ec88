"""Run one search in a process of its own, since only a kill stops a regular expression."""

import json
import os
import signal
import sys

from gitpatch.agent.specs import SEARCH_ANCHORED
from gitpatch.agent.tools import WorktreeOptions, answer
from gitpatch.ops.apply.options import Options

SECONDS = 10

if __name__ == "__main__":
    if hasattr(signal, "alarm"):
        # The server may be killed before it can stop us.
        signal.alarm(2 * SECONDS)
    os.environ["GIT_APPLY_TAGGED_BACKEND"] = "git"
    print(json.dumps(answer(SEARCH_ANCHORED, json.load(sys.stdin), WorktreeOptions(Options()))))
