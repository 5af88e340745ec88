"""Convert what the released versions stored: the journal, in its formats 1 and 2, and losses."""

import json
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gitpatch.engine.files import blob_id
from gitpatch.lazy import regex
from gitpatch.log import differences
from gitpatch.log.inbox import Waiting, released_guard_state
from gitpatch.log.model import Change, Step, Version, as_version, writer_named
from gitpatch.patch.modes import GITLINK, REGULAR
from gitpatch.repo import disk
from gitpatch.repo.disk import DiskFile
from gitpatch.repo.sources import TreeSource
from gitpatch.repo.workspace import Workspace
from gitpatch.repo.worktree import git_mode

_STATE_FILE = regex(r"(?:journal|saved)/\w[\w.-]*")
_EDIT_FIELDS = "path action before after anchors cited old_path head partly_committed is_unproved"
_REVERT_FIELDS = "path worktree version modes entries owner skipped_worktree"


class ReleasedJournal:
    """Converts entries, oldest first, since a version may be a difference from an earlier one."""

    def __init__(self, workspace: Workspace, state: str) -> None:
        self._repository = workspace.require_repository()
        self._state = state
        self._versions: dict[str, bytes] = {}
        self._floor = ""
        with suppress(FileNotFoundError):
            self._floor = os.fsdecode(disk.read_bytes(os.path.join(state, "undo-floor")))

    def convert(self, entry: Any, name: str) -> Waiting:
        """Raise ValueError, TypeError or LookupError if it is damaged or unknown."""
        if entry["v"] == 1:
            entry = self._as_format_2(entry)
        elif entry["v"] == 2:
            fields = [*_EDIT_FIELDS.split(), "blocks"]
            entry["edits"] = [dict(zip(fields, edit, strict=False)) for edit in entry["edits"]]
        else:
            raise ValueError(entry["v"])
        marker = entry["marker"]
        files = sorted({place[0] for place in entry["versions"].values()} | {marker} - {None})
        if not all(map(_STATE_FILE.fullmatch, files)):
            raise ValueError(files)
        contents = list(self._read_versions(entry["versions"]))
        edits = {edit["path"]: edit for edit in entry["edits"]}
        reverts = {
            r[0]: dict(zip(_REVERT_FIELDS.split(), r, strict=False)) for r in entry["reverts"]
        }
        changes = {p: self._change(p, edits.get(p), reverts.get(p, {})) for p in reverts | edits}
        for change in list(changes.values()):
            if change.old_path in changes:
                changes[change.old_path] = changes[change.old_path]._replace(moved_to=change.path)
        if entry["id"] <= self._floor:
            # A part of it was committed, so `undo` stops there.
            changes = {p: c._replace(state=c.state or "committed") for p, c in changes.items()}
        head = next((edit["head"] for edit in entry["edits"]), None)
        step = Step(
            entry["id"],
            entry["time"],
            writer_named(entry["agent"]),
            entry["source"],
            head,
            entry["agent"],
            ancestors=entry["ancestors"],
            fingerprint=marker and marker.rpartition("-")[2],
        )
        based = [change._replace(base=change.head or head) for change in changes.values()]
        return Waiting(step, based, contents, [*files, name])

    def _read_versions(self, places: dict[str, Any]) -> Iterator[bytes]:
        # A rewritten entry lists the parents that it took over last.
        waiting = dict(places)
        while ready := [n for n, p in waiting.items() if (p[3:] or [None])[0] not in waiting]:
            for name in ready:
                file, offset, length, *parent = waiting.pop(name)
                data = disk.read_part(os.path.join(self._state, file), offset, length)
                if any(parent):
                    earlier = self._versions.get(parent[0]) or self._repository.find_blob(parent[0])
                    data = differences.applied(earlier or b"", data)
                self._versions[name] = data
                yield data

    def _change(self, path: str, edit: Any, revert: Any) -> Change:
        """Join what waited for a commit with what `undo` needed."""
        old, new = (as_version(edit and edit[side]) for side in ("before", "after"))
        is_rename = bool(edit and edit["old_path"])
        before, after = None if is_rename else old, new
        if fingerprints := revert.get("worktree"):
            modes = revert["modes"]
            if (data := self._versions.get(revert["version"])) is not None:
                name = blob_id(data, self._repository.layout.algorithm)
                stored = before or Version(git_mode(modes[0]), name)
                before = stored._replace(disk=name, permissions=modes[0], owner=revert.get("owner"))
            data = self._versions.get(new.id) if new else None
            if new and data is not None and DiskFile(data, modes[1]).fingerprint == fingerprints[1]:
                after = new._replace(disk=new.id, permissions=modes[1])
        change = Change(
            path,
            before,
            after,
            # Of a committed file, the entry no longer says what it became.
            in_worktree=bool(fingerprints and (edit or not fingerprints[1]))
            or not (revert or (new and new.mode == GITLINK)),
            staged=revert.get("entries"),
            skipped_worktree=revert.get("skipped_worktree", False),
        )
        if not edit:
            return change
        kept = ("anchors", "cited", "old_path", "head", "partly_committed", "is_unproved", "blocks")
        return change._replace(
            origin=old if is_rename else None,
            is_copy=edit["action"] == "copy",
            state="pending",
            **{name: edit[name] for name in kept if name in edit},
        )

    def _as_format_2(self, entry: Any) -> Any:
        """Format 1 held a record and whole copies for each file. A backup went by its file."""
        backups = {revert[2]: (revert[2], 0, -1) for revert in entry["reverts"] if revert[2]}
        records = [record for record, _, _ in entry["pending"]]
        return entry | {
            "source": "patch",
            "agent": records[0].get("agent") if records else None,
            "edits": [self._edit_of(record, head) for record, head, _ in entry["pending"]],
            "versions": entry["saved"] | backups,
            "ancestors": [],
            "marker": entry["receipt"],
        }

    def _edit_of(self, record: Any, head: str | None) -> dict[str, Any]:
        action = record["action"]
        old_path = record["from"] if action == "rename" else None
        commit = head if head and self._repository.read(head) else None
        # It named a mode only if that changed, and no base for what a commit had left of a change.
        entry = TreeSource.of_commit(self._repository, commit).entry(old_path or record["path"])
        mode, base = entry or (REGULAR, "")
        is_new = action in ("create", "copy")
        new_mode = int(record["mode"], 8) if "mode" in record else REGULAR if is_new else mode
        return {
            "path": record["path"],
            "action": action,
            "before": None if is_new else (mode, record.get("base") or base),
            "after": (new_mode, record["result"]) if "result" in record else None,
            "anchors": [anchor for change in record["changes"] for anchor in change["anchors"]],
            "old_path": old_path,
            "head": head,
        }


def released_losses(workspace: Workspace) -> Iterator[tuple[Waiting, dict[str, Any]]]:
    """Yield each loss as the step that caused it, and its own fields."""
    for folder in (
        name for name in released_guard_state(workspace.state) if name.startswith("losses")
    ):
        copies = os.path.join(workspace.state, folder.replace("losses", "copies"))
        for name in sorted(os.listdir(os.path.join(workspace.state, folder))):
            with suppress(FileNotFoundError, ValueError, TypeError, LookupError):
                loss = json.loads(disk.read_bytes(os.path.join(workspace.state, folder, name)))
                kept = (loss[key] for key in ("seen", "had", "wrote"))
                texts = [copy and disk.read_bytes(os.path.join(copies, copy[0])) for copy in kept]
                ids = [None if t is None else blob_id(t, workspace.algorithm) for t in texts]
                found = disk.status(os.path.join(workspace.location.top, loss["path"]))
                mode = found.st_mode if found else stat.S_IFREG | 0o600
                had, wrote = (
                    each and Version(git_mode(mode), each, each, mode) for each in ids[1:]
                )
                head = workspace.require_repository().read_ref("HEAD")
                step = Step(loss["id"], int(loss["began"]), writer_named(None), "command", head)
                change = Change(loss["path"], had or None, wrote or None, head)
                contents = [text for text in texts if text is not None]
                fields = {key: loss[key] for key in ("blocks", "is_restored", "is_accepted")}
                versions = dict(zip(("seen", "had", "wrote"), ids, strict=True))
                yield Waiting(step, [change], contents, []), fields | versions | {"is_told": True}


def remove_guard_state(state: str) -> None:
    """Remove it, the losses first, since they name the copies."""
    for name in sorted(released_guard_state(state), key=lambda name: not name.startswith("losses")):
        path = os.path.join(state, name)
        shutil.rmtree(path) if disk.is_folder(path) else disk.remove(path)
