"""Read the hook payloads of Claude Code."""

import os
from typing import Any

from gitpatch.clients import events
from gitpatch.clients.events import Client, Event, Happening, Payload, Reply

_TURNS = ("SessionStart", "UserPromptSubmit", "Stop")
_WRITERS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


def read_event(payload: Payload) -> Event | None:
    moment = payload.get("hook_event_name")
    what: Happening | None = None
    if moment in _TURNS:
        what = events.turn(payload)
    elif moment == "PreToolUse":
        what = _before(payload["tool_name"], payload["tool_input"], payload["session_id"])
    elif moment in ("PostToolUse", "PostToolUseFailure"):
        has_failed = moment == "PostToolUseFailure"
        response = payload.get("error" if has_failed else "tool_response")
        what = _after(payload["tool_name"], payload["tool_input"], response, has_failed)
    return None if what is None else event_of(payload, what)


def event_of(payload: Payload, what: Happening) -> Event:
    """Return the event for a payload. A subagent is a conversation of its own."""
    session, subagent = payload["session_id"], payload.get("agent_id") or ""
    return Event(session, subagent, payload.get("tool_use_id", ""), payload["cwd"], what)


def answer(payload: Payload, reply: Reply) -> dict[str, Any]:
    output = {"hookEventName": payload.get("hook_event_name")}
    if reply.denial:
        output |= {"permissionDecision": "deny", "permissionDecisionReason": reply.denial}
    if reply.context:
        output |= {"additionalContext": reply.context}
    said = {"hookSpecificOutput": output} if reply.denial or reply.context else {}
    return said | ({"systemMessage": reply.fault} if reply.fault else {})


def _before(tool: str, given: Payload, session: str) -> Happening | None:
    if tool == "Bash":
        return events.Running(given["command"], {"CLAUDE_CODE_SESSION_ID": session})
    if tool not in _WRITERS:
        return None
    from gitpatch.clients import edits

    path = _path(given)
    if tool == "Write":
        return events.Writing([edits.whole_file(path, given["content"])])
    if tool == "NotebookEdit":
        return events.Writing([edits.OpaqueEdit(path)])
    return events.Writing(
        [
            edits.string_replace(path, e["old_string"], e["new_string"], e.get("replace_all"))
            for e in given.get("edits", [given])
        ]
    )


def _after(tool: str, given: Payload, response: Any, has_failed: bool) -> Happening | None:
    if tool == "Bash":
        project = os.environ.get("CLAUDE_PROJECT_DIR", ".")
        return events.Finished(given["command"], events.text_in(response), project)
    if tool in _WRITERS:
        return events.Wrote([_path(given)], has_failed)
    # The client goes by a file's time when it answers that nothing changed.
    if tool == "Read" and isinstance(response, dict) and response.get("type") != "file_unchanged":
        file = response.get("file", {})
        first = max(file.get("startLine", 1) - 1, 0)
        shown = range(first, first + file["numLines"]) if "numLines" in file else None
        return events.Reading(_path(given), shown)
    return events.own_tool(tool, events.text_in(response))


def _path(given: Payload) -> str:
    path: str = given.get("notebook_path") or given["file_path"]
    return path


CLIENT = Client(read_event, answer)
