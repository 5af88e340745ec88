"""`--whitespace=warn|error`: ask git for the whitespace errors in the added lines."""

import os
import re
import tempfile
from collections.abc import Iterator

from gitpatch.engine.files import File, is_regular
from gitpatch.engine.plan import Plan
from gitpatch.errors import Notice, Problem, RefusedError
from gitpatch.lazy import regex
from gitpatch.repo import disk
from gitpatch.repo.conversion import Converter
from gitpatch.repo.git import Git
from gitpatch.repo.index import Index
from gitpatch.repo.workspace import Workspace

_FINDING = regex(rb"^new:(\d+): (.*)\.$", re.MULTILINE)
_ALL_RULES = "trailing-space,space-before-tab,indent-with-non-tab"


def check_whitespace(workspace: Workspace, plan: Plan, action: str) -> list[Notice]:
    """Return a warning for each error. Unless `action` is `warn`, refuse the batch for them."""
    problems = list(_problems(workspace, plan))
    if problems and action != "warn":
        raise RefusedError(*problems)
    return [Notice(problem.code, f"{problem.path}: {problem.message}") for problem in problems]


def _problems(workspace: Workspace, plan: Plan) -> Iterator[Problem]:
    repository = workspace.repository
    converter = repository and Converter(repository, Index(repository))
    if converter:
        converter.expect(change.path for change in plan.changes)
    for path, _, new, lineage in plan.changes:
        attribute = converter.attribute(path, "whitespace") if converter else "unspecified"
        if not new or not is_regular(new.mode) or attribute == "unset":
            continue
        old = lineage.origin[1] if lineage and lineage.origin else None
        configured = workspace.config.get("core.whitespace") or ""
        rules = {"unspecified": configured, "set": _ALL_RULES}.get(attribute, attribute)
        for line, finding in _findings(old, new, rules):
            hint = "mend the line, or pass --whitespace=nowarn"
            yield Problem("whitespace", f"line {line}: {finding}", hint, path, line=line)


def _findings(old: File | None, new: File, rules: str) -> list[tuple[int, str]]:
    before = old.shown if old else b""
    # As in `git apply`, a file that has CRLF endings may gain more of them.
    rules += ",cr-at-eol" if b"\r\n" in before else ""
    with tempfile.TemporaryDirectory(prefix="apply-tagged-") as folder:
        for name, data in ("old", before), ("new", new.shown):
            disk.create(os.path.join(folder, name), disk.private(data))
        config = ("-c", f"core.whitespace={rules}", "-c", "core.autocrlf=false")
        check = ("diff", "--no-index", "--no-color", "--check", "old", "new")
        output = Git(folder).attempt(*config, *check).stdout
    return [(int(line), finding.decode()) for line, finding in _FINDING.findall(output)]
