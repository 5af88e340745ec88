"""The reader for anchored edits in JSON."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from gitpatch.anchors import split_lines, to_text
from gitpatch.errors import failure
from gitpatch.patch.cursor import quoted
from gitpatch.patch.hunk_header import OPERATIONS, check_range, operation_hunk, read_anchor
from gitpatch.patch.model import Action, Dialect, Hunk, Patch, Section
from gitpatch.patch.names import read_base

_SHAPE = (
    'write {"path": "f", "base": "…", "edits": '
    '[{"op": "replace", "pos": "42#VKM", "lines": ["text"]}]}'
)
_DOCUMENT = re.compile(r'^[ \t]*+(\{\s*+(?:"|\}|\Z)|\[\s*+(?:[\[\]{]|\Z))', re.MULTILINE)
_NOT_A_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++', re.DOTALL)


def read_json(data: bytes, max_depth: int) -> Patch:
    sections = []
    for document in _documents(to_text(data), max_depth):
        for number, file in enumerate(document if isinstance(document, list) else [document], 1):
            try:
                sections.append(_section(file))
            except ValueError as error:
                raise failure("parse", f"JSON file {number}: {error}", _SHAPE) from None
    return Patch((tuple(sections),) if sections else ())


def _documents(text: str, max_depth: int) -> Iterator[Any]:
    """Each JSON value that starts a line. What lies between them is prose or a fence."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_duplicates)
    found = _DOCUMENT.search(text)
    _check_prose(text[: found.start() if found else None])
    if found:
        _check_depth(text[found.start() :], max_depth)
    while found:
        try:
            document, end = decoder.raw_decode(text, found.start(1))
        except json.JSONDecodeError as error:
            cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
            raise failure(
                "truncated" if cut else "parse",
                f"patch line {error.lineno}, column {error.colno}: "
                + ("the JSON is cut off" if cut else f"bad JSON: {error.msg}"),
                "send the whole patch" if cut else _SHAPE,
                line=error.lineno,
            ) from None
        except (ValueError, RecursionError) as error:
            raise failure("parse", f"bad JSON: {error}", _SHAPE) from None
        yield document
        found = _DOCUMENT.search(text, end)
        _check_prose(text[end : found.start() if found else None])


def _check_prose(text: str) -> None:
    if re.search(r'"edits"\s*:', text):
        hint = "put all the files in one list, on lines of its own"
        raise failure("parse", "edits stand outside the JSON value", hint)


def _check_depth(text: str, max_depth: int) -> None:
    brackets = _NOT_A_BRACKET.sub("", text)
    if any(depth > max_depth for depth in accumulate(1 if b in "[{" else -1 for b in brackets)):
        raise failure(
            "parse", f"the JSON nests deeper than {max_depth} (applyTagged.maxJsonDepth)", _SHAPE
        )


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) != len(pairs):
        raise ValueError("an object has the same key twice")
    return fields


def _section(file: Any) -> Section:
    _check_keys(file, {"path", "base", "edits"})
    path = _string(file, "path")
    base = read_base(_string(file, "base")) if file.get("base") else None
    edits = file.get("edits")
    if not isinstance(edits, list) or not edits:
        raise ValueError('"edits" must be a list with at least one edit')
    hunks = []
    for number, edit in enumerate(edits, 1):
        try:
            hunks.append(_hunk(edit))
        except ValueError as error:
            raise ValueError(f"edit {number}: {error}") from None
    return Section(Dialect.JSON, Action.MODIFY, path, path, tuple(hunks), base)


def _hunk(edit: Any) -> Hunk:
    _check_keys(edit, {"op", "pos", "end", "lines"})
    operation = _string(edit, "op").lower()
    if operation not in OPERATIONS:
        raise ValueError(f"{quoted(operation)} is not one of {', '.join(OPERATIONS)}")
    keys = ("pos",) if edit.get("end") in (None, "") else ("pos", "end")
    anchors = tuple(read_anchor(_string(edit, key).strip()) for key in keys)
    check_range(operation, anchors)
    lines = [] if edit.get("lines") is None else edit["lines"]
    if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
        raise ValueError('"lines" must be a list of strings')
    text = "".join(line.removesuffix("\n") + "\n" for line in lines)
    return operation_hunk(operation, anchors, tuple(split_lines(_encode(text))))


def _check_keys(value: Any, known: set[str]) -> None:
    if not isinstance(value, dict):
        raise ValueError("expected an object")
    # A misspelt "end" or "base" must not quietly turn into a different edit.
    if unknown := sorted(value.keys() - known):
        raise ValueError(f"unknown key {quoted(unknown[0])}")


def _string(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    if not isinstance(value, str) or not value:
        raise ValueError(f'"{key}" must be a string that is not empty')
    _encode(value)
    return value


def _encode(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        raise ValueError("a string holds half of a surrogate pair") from None
