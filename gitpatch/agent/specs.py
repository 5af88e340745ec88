"""Define the tools. A model must be able to work from these definitions alone."""

from typing import Any, NamedTuple


class ToolSpec(NamedTuple):
    """A tool's name, description and JSON schema."""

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
_BASE = _field("string", "Default: the version in which the lines were shown.")
_DRY_RUN = _field("boolean", "Check only; write nothing.")
_RELOCATE = _field("boolean", "Also move a diff's hunk to the one place of its text.")
_FOLLOW = _field("boolean", "Follow lines that only moved. Default: the server's.")
_LITERAL = _field("boolean", "Allow new lines that look like anchored output.")
_FLAGS = {
    "dry_run": _DRY_RUN,
    "relocate": _RELOCATE,
    "follow": _FOLLOW,
    "literal": _LITERAL,
    "keep_empty": _field("boolean", "Keep a file that loses every line."),
}

APPLY_PATCH = ToolSpec(
    "apply_patch",
    """Change files with a patch: exactly, all or nothing. Under the --- line of each file, as a \
read shows it, cite LINE#ID anchors (A, B, C) of that read, in any order: @@ replace|delete \
A[..B] @@ or @@ prepend|append A @@, then + lines; @@ substitute A[..B] [all] @@, then -old and \
+new, for a part of a line; @@ indent A..B +4|-4 @@; @@ move|copy A[..B] before|after C [in PATH] \
@@. $ is the end of a file. Example:
--- a/app.py (base 2d397df276bf)
@@ replace 2#NVY @@
+limit = 500
To create a file, also one to move lines to, write --- /dev/null, +++ b/PATH and + lines. It also \
takes unified diffs, SEARCH/REPLACE blocks and *** Begin Patch. A refusal shows the live lines.""",
    _object(
        ["patch"],
        patch=_field("string", "The patch text."),
        **_FLAGS,
        recount=_field("boolean", "Accept a diff that looks cut off."),
    ),
)

_STRING_REPLACE = {
    "old_string": _field("string", "In place of anchors: exact text that occurs once."),
    "new_string": _field("string", "Its replacement."),
    "replace_all": _field("boolean", "Replace each match."),
}
_OPERATIONS = ["replace", "delete", "prepend", "append", "substitute", "indent", "move", "copy"]
_EDITS = _field(
    "array",
    "The edits, in any order.",
    items=_object(
        [],
        op=_field("string", "What to do.", enum=_OPERATIONS),
        pos=_field("string", "The anchor of the (first) line; $ to append at the end."),
        end=_field("string", "The anchor of a range's last line."),
        lines=_field("array", "The new lines, without anchors.", items={"type": "string"}),
        old=_field("string", "substitute: literal text in the lines."),
        new=_field("string", "substitute: its replacement."),
        all=_field("boolean", "substitute: every match."),
        by=_field("integer", "indent: characters to add, or negative."),
        before=_field("string", "move, copy: an anchor."),
        after=_field("string", "move, copy: an anchor, or $."),
        to=_field("string", "move, copy: another file, also one that the call creates."),
        **_STRING_REPLACE,
    ),
)

APPLY_EDITS = ToolSpec(
    "apply_edits",
    """Edit one file, or several under files: exactly, all or nothing. Every LINE#ID anchor \
refers to its file before the call. Example:
{"path": "app.py", "edits": [{"op": "substitute", "pos": "2#NVY", "old": "100", "new": "500"}]}
A refusal returns the live lines.""",
    _object(
        [],
        path=_PATH,
        base=_BASE,
        edits=_EDITS,
        **_STRING_REPLACE,
        files=_field(
            "array",
            "Several files, each as above, or with content to write it whole.",
            items=_object(
                ["path"],
                path={"type": "string"},
                base={"type": "string"},
                edits={"type": "array", "items": {"type": "object"}},
                content={"type": "string"},
                **{name: {"type": field["type"]} for name, field in _STRING_REPLACE.items()},
            ),
        ),
        **_FLAGS,
    ),
)

WRITE_FILE = ToolSpec(
    "write_file",
    "Create a file, or write a whole one that you have read. Refused if it has changed since.",
    _object(
        ["path", "content"],
        path=_PATH,
        content=_field("string", "The whole text."),
        base=_BASE,
        dry_run=_DRY_RUN,
        literal=_LITERAL,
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
    """Search the files that git does not ignore. Matches come with anchors and a base, ready \
to patch. Example: {"pattern": "limit ="} gives
--- a/app.py (base 2d397df276bf)
2#NVY|limit = 100""",
    _object(
        ["pattern"],
        pattern=_field("string", "A Python regular expression, matched against each line."),
        path=_field("string", "Search only this file or folder."),
        context=_field("integer", "Lines to show around each match.", minimum=0),
        glob=_field("string", "Only these files, such as: *.py !tests"),
        literal=_field("boolean", "The pattern is plain text."),
        ignore_case=_field("boolean", "Ignore case."),
        files_only=_field("boolean", "List only the files."),
        limit=_field("integer", "At most this many matches.", minimum=1),
        offset=_field("integer", "Skip this many, for the next page.", minimum=0),
    ),
)

SPECS = (APPLY_PATCH, READ_ANCHORED, SEARCH_ANCHORED, APPLY_EDITS, WRITE_FILE)


def instructions(follows: bool) -> str:
    """Return what the server tells a model of its tools as a whole."""
    how = "its old base, or none" + ("" if follows else ", and follow set to true")
    return (
        "Prefer these tools for reading and editing files: an edit lands exactly where you meant, "
        "or nothing is written. Reads and searches give each line an anchor, such as 42#VKM. Cite "
        "anchors instead of retyping old text: a move, a re-indent or one word of a long line is "
        "one short edit. You need not read again after an edit. Anchors from an older read work "
        f"with {how}; those that an edit returns work with its new base. Do not mix the two for "
        "one file in one call."
    )


def definitions(form: str) -> list[dict[str, Any]]:
    """Return the tools as the `mcp`, `anthropic` or `openai` (Chat Completions) API takes them."""
    key = {"mcp": "inputSchema", "anthropic": "input_schema", "openai": "parameters"}[form]
    tools = [{"name": name, "description": text, key: schema} for name, text, schema in SPECS]
    return [{"type": "function", "function": tool} for tool in tools] if form == "openai" else tools
