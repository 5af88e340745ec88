"""The tools themselves. They answer in text, and never raise on bad input."""

import copy
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gitpatch.agent import specs
from gitpatch.agent.specs import ToolSpec
from gitpatch.anchors import to_bytes
from gitpatch.errors import GitPatchError, failure
from gitpatch.ops.apply import apply_patches
from gitpatch.ops.batch import Input
from gitpatch.ops.options import Options, Pattern, compile_pattern
from gitpatch.ops.show import Query, Shown, show
from gitpatch.repo.transaction import recover
from gitpatch.repo.workspace import Workspace, open_workspace
from gitpatch.report.applied import applied_text
from gitpatch.report.files import shown_text
from gitpatch.report.problems import NOTHING_WRITTEN, error_text, warning_text
from gitpatch.report.style import clipped, count, plain

_PAGE_LINES = 1000
_PAGE_CHARACTERS = 40_000
_TYPES: dict[str, type | tuple[type, ...]] = {
    "string": (str, bytes),
    "boolean": bool,
    "integer": int,
    "array": list,
}

_Handler = Callable[[Workspace, dict[str, Any], Options], list[str]]


class ToolResult(NamedTuple):
    content: str
    is_error: bool


class Tool:
    """One tool, working in the current directory."""

    def __init__(self, spec: ToolSpec = specs.APPLY_PATCH, options: Options | None = None) -> None:
        self._spec = spec
        self._options = options or Options()

    def spec(self) -> ToolSpec:
        return copy.deepcopy(self._spec)

    def run(self, arguments: Mapping[str, Any]) -> ToolResult:
        try:
            given = _checked(arguments, self._spec)
            with open_workspace() as workspace:
                lines = _HANDLERS[self._spec.name](workspace, given, self._options)
        except GitPatchError as error:
            codes = ", ".join(dict.fromkeys(problem.code for problem in error.problems))
            lines = error_text(error, closing=f"Failed: {codes}. {NOTHING_WRITTEN}")
            return ToolResult("\n".join(map(_for_a_model, lines)), True)
        return ToolResult("\n".join(lines), False)


def new() -> Tool:
    """Return the `apply_patch` tool."""
    return Tool()


def new_with_filter(allow: Pattern | None) -> Tool:
    """Return the `apply_patch` tool, confined to the paths in which `allow` is found."""
    patterns = [] if allow is None else [compile_pattern(allow, "the path filter")]
    return Tool(options=Options(allow=patterns))


def _checked(arguments: object, spec: ToolSpec) -> dict[str, Any]:
    properties = spec.schema["properties"]
    hint = f"{spec.name} takes {', '.join(properties)}"
    if not isinstance(arguments, Mapping):
        raise failure("usage", "the arguments are not an object", hint)
    given = {name: value for name, value in arguments.items() if value is not None}
    for name in spec.schema["required"]:
        if name not in given:
            raise failure("usage", f"the argument '{name}' is missing", hint)
    for name, value in given.items():
        # Ignoring a misspelt `dry_run` would write what was meant as a check.
        if name not in properties:
            raise failure("usage", f"there is no argument '{name}'", hint)
        kind, least = properties[name]["type"], properties[name].get("minimum")
        if not isinstance(value, _TYPES[kind]) or (isinstance(value, bytes) and name != "patch"):
            raise failure("usage", f"the argument '{name}' must be of type {kind}", hint)
        if least is not None and given[name] < least:
            raise failure("usage", f"the argument '{name}' must be {least} or more", hint)
    return given


def _for_a_model(line: str) -> str:
    """Refusals name the command's flag, and a model has the tool's argument instead."""
    if line.startswith("hint:"):
        return line.replace("pass --relocate", "set relocate to true (--relocate)")
    return line


def _apply_patch(workspace: Workspace, given: dict[str, Any], options: Options) -> list[str]:
    options = options._replace(
        check=given.get("dry_run", False), relocate=given.get("relocate", options.relocate)
    )
    result = apply_patches(workspace, [Input(to_bytes(given["patch"]))], options)
    return warning_text(result.warnings, plain) + applied_text(result)


def _apply_edits(workspace: Workspace, given: dict[str, Any], options: Options) -> list[str]:
    try:
        patch = json.dumps({key: given.get(key) for key in ("path", "base", "edits")})
    except (TypeError, ValueError, RecursionError):
        raise failure("parse", "the edits are not JSON", "send a list of objects") from None
    return _apply_patch(workspace, given | {"patch": patch}, options)


def _read(workspace: Workspace, given: dict[str, Any], options: Options) -> list[str]:
    first, last = given.get("start_line", 1), given.get("end_line")
    if last is not None and last < first:
        raise failure("usage", "end_line is before start_line", "swap them")
    notices = recover(workspace)
    page = (first, min(last or first + _PAGE_LINES, first + _PAGE_LINES - 1))
    (file,) = show(workspace, [given["path"]], Query([page], files_only=True))
    lines, shown = _page([file])
    if first + shown <= min(last or file.total, file.total):
        lines.append(f"[{file.total} lines in all; continue with start_line={first + shown}]")
    return warning_text(notices, plain) + lines


def _search(workspace: Workspace, given: dict[str, Any], options: Options) -> list[str]:
    notices = recover(workspace)
    query = Query(patterns=[given["pattern"]], context=given.get("context", 0))
    files = show(workspace, [given["path"]] if given.get("path") else [], query)
    lines, shown = _page(files)
    if more := sum(len(file.lines) for file in files) - shown:
        lines.append(f"[{count(more, 'more line')}; narrow the pattern or the path]")
    return warning_text(notices, plain) + (lines or ["No line matches."])


def _page(files: list[Shown]) -> tuple[list[str], int]:
    """As much as fits on a page, and how many of the files' lines that is."""
    page: list[str] = []
    size = shown = 0
    for file in files:
        header, *lines = shown_text(file._replace(lines=file.lines[:_PAGE_LINES]), plain)
        page.append(header)
        for line in map(clipped, lines):
            page.append(line)
            size += len(line)
            shown += 1
            if shown == _PAGE_LINES or size > _PAGE_CHARACTERS:
                return page, shown
    return page, shown


_HANDLERS: dict[str, _Handler] = {
    specs.APPLY_PATCH.name: _apply_patch,
    specs.APPLY_EDITS.name: _apply_edits,
    specs.READ_ANCHORED.name: _read,
    specs.SEARCH_ANCHORED.name: _search,
}
