"""The tool definitions. A model must be able to work from these alone."""

from typing import Any, NamedTuple


class ToolSpec(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]


def _object(required: list[str], **properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def _field(kind: str, description: str, **more: Any) -> dict[str, Any]:
    return {"type": kind, "description": description, **more}


_PATH = _field("string", "File path, from the working directory.")
_DRY_RUN = _field("boolean", "Check only; write nothing.")
_RELOCATE = _field("boolean", "Let a hunk follow its lines if they only moved.")

APPLY_PATCH = ToolSpec(
    "apply_patch",
    """Change files with a patch: exactly, all or nothing. Takes unified diffs (/dev/null creates \
or deletes a file) and *** Begin Patch envelopes. Safest: copy the --- line and the LINE#ID \
anchors from an anchored read, and write @@ replace|delete A[..B] @@ or @@ prepend|append A @@, \
then + lines without anchors. Anchors refer to the file before the patch. Example:
--- a/app.py (base 2d397df276bf)
@@ replace 2#NVY @@
+limit = 500
Success returns fresh anchors and the new base; a refusal returns the live lines. Use them for \
the next patch, without reading again.""",
    _object(
        ["patch"], patch=_field("string", "The patch text."), dry_run=_DRY_RUN, relocate=_RELOCATE
    ),
)

APPLY_EDITS = ToolSpec(
    "apply_edits",
    """Edit one file by the LINE#ID anchors of an anchored read: exactly, all or nothing. Every \
anchor refers to the file before the call. Example:
{"path": "app.py", "base": "2d397df276bf", "edits": [{"op": "replace", "pos": "2#NVY", \
"lines": ["limit = 500"]}]}
Success returns fresh anchors and the new base; a refusal returns the live lines.""",
    _object(
        ["path", "edits"],
        path=_PATH,
        base=_field("string", "The base of the version read. A range needs it."),
        edits=_field(
            "array",
            "The edits, in any order.",
            items=_object(
                ["op", "pos"],
                op=_field("string", "What to do.", enum=["replace", "delete", "prepend", "append"]),
                pos=_field("string", "The anchor of the (first) line."),
                end=_field("string", "The anchor of a range's last line."),
                lines=_field("array", "The new lines, without anchors.", items={"type": "string"}),
            ),
        ),
        dry_run=_DRY_RUN,
        relocate=_RELOCATE,
    ),
)

READ_ANCHORED = ToolSpec(
    "read_anchored",
    """Read a file as LINE#ID|text lines, under the --- line that a patch to it should start with. \
Long files come in pages. Example: {"path": "app.py", "start_line": 1, "end_line": 2} gives
--- a/app.py (base 2d397df276bf)
1#HPB|import os
2#NVY|limit = 100""",
    _object(
        ["path"],
        path=_PATH,
        start_line=_field("integer", "First line, from 1.", minimum=1),
        end_line=_field("integer", "Last line.", minimum=1),
    ),
)

SEARCH_ANCHORED = ToolSpec(
    "search_anchored",
    """Search tracked files for a regular expression. Matches come with anchors and a base, ready \
to patch. Example: {"pattern": "limit ="} gives
--- a/app.py (base 2d397df276bf)
2#NVY|limit = 100""",
    _object(
        ["pattern"],
        pattern=_field("string", "A Python regular expression, matched against each line."),
        path=_field("string", "Search only this file or folder."),
        context=_field("integer", "Lines to show around each match.", minimum=0),
    ),
)

SPECS = (APPLY_PATCH, READ_ANCHORED, SEARCH_ANCHORED, APPLY_EDITS)


def definitions(form: str) -> list[dict[str, Any]]:
    """The tools as the `mcp`, `anthropic` or `openai` (Chat Completions) API takes them."""
    key = {"mcp": "inputSchema", "anthropic": "input_schema", "openai": "parameters"}[form]
    tools = [{"name": name, "description": text, key: schema} for name, text, schema in SPECS]
    return [{"type": "function", "function": tool} for tool in tools] if form == "openai" else tools
