"""`hook CLIENT`: answer one hook of an agent's client.

Each use of a tool waits for this. So it loads neither click nor, unless files have changed, pygit2.
"""

import json
import sys

from gitpatch.clients import PROBE, client
from gitpatch.clients.events import Reply


def answer_hook(name: str) -> int:
    """Read the payload, and print the answer. The status is 0: clients take 2 for a denial."""
    adapter = client(name)
    payload = {}
    try:
        payload = dict(json.loads(sys.stdin.buffer.read()))
        if payload.get("hook_event_name") == PROBE:
            from gitpatch.ops.hooks.client import can_guard

            print(json.dumps({PROBE: can_guard(payload["cwd"])}))
            return 0
        if (event := adapter.read(payload)) is None:
            return 0
        from gitpatch.ops.hooks.client import judge

        if (verdict := judge(name, event)) is None:
            return 0
        from gitpatch.report.guard.reply import reply_for

        reply = reply_for(verdict)
    except Exception as error:
        # Whatever is wrong with us, the agent must be able to go on.
        from gitpatch.report.guard.reply import fault_text

        reply = Reply(fault=fault_text(error))
        print(reply.fault, file=sys.stderr)
    if any(reply):
        print(json.dumps(adapter.answer(payload, reply)))
    return 0
