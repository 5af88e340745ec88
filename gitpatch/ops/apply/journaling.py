"""Build the journal entry of an apply."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from xxhash import xxh3_128

from gitpatch.anchors import to_bytes
from gitpatch.engine.files import File
from gitpatch.engine.plan import FileChange, Plan
from gitpatch.engine.step import Step
from gitpatch.journal.draft import Draft
from gitpatch.journal.entry import FileEdit, JournalEntry
from gitpatch.journal.store import Journal
from gitpatch.journal.versions import Spliced
from gitpatch.ops.apply.batch import Input
from gitpatch.ops.apply.options import Options, agent_of
from gitpatch.ops.apply.target import Target
from gitpatch.ops.hooks.dispatcher import has_hooks
from gitpatch.patch.model import Action
from gitpatch.repo import history
from gitpatch.repo.disk import DiskFile
from gitpatch.repo.intent import SAVED
from gitpatch.repo.transaction import WriteSet
from gitpatch.repo.workspace import Workspace

_ANCHORS_PER_FILE = 1000


class RepeatMarker:
    """An empty file, named by a hash of the patch and its result, that detects a repeated apply.

    Some patches fit their own result, and some leave no trace of themselves in it.
    """

    def __init__(
        self, workspace: Workspace, inputs: Sequence[Input], options: Options, paths: list[str]
    ) -> None:
        self._workspace = workspace
        self._paths = paths
        self._digest = xxh3_128(bytes([options.reverse, options.cached]))
        for data, _ in inputs:
            self._digest.update(data)

    def is_set_for(self, files: Mapping[str, File | None]) -> bool:
        """Whether a pending apply of the same input left the files like this."""
        return self._workspace.has_state(self._name(files))

    def name_after(self, plan: Plan) -> str:
        """Return the marker's name for the files that the plan leaves."""
        return self._name(plan.files)

    def _name(self, files: Mapping[str, File | None]) -> str:
        versions = [
            (path, (file := files.get(path)) and (file.id, file.mode)) for path in self._paths
        ]
        digest = self._digest.copy()
        digest.update(to_bytes(repr(versions)))
        return f"{SAVED}/applied-{digest.hexdigest()}"


def journal_entry(
    plan: Plan, writes: WriteSet, target: Target, options: Options, marker: str
) -> tuple[JournalEntry, dict[str, DiskFile]]:
    """Return the apply's journal entry, and the state files that hold it."""
    workspace = target.workspace
    journal = _without_committed_edits(target.journal)
    head = workspace.require_repository().read_ref("HEAD")
    draft = Draft(journal, "patch", agent_of(options.agent, workspace), head)
    unproved = unproved_paths(plan, target)
    steps = {c.path: c.lineage.steps[-1] for c in plan.changes if c.lineage}
    for edit, before, after in _edits(plan):
        known = _known_splices(steps.get(edit.path), before, after)
        marked = edit._replace(is_unproved=True) if edit.path in unproved else edit
        draft.add_edit(marked, before, after, known)
    for write in writes.writes:
        draft.add_worktree_revert(*write)
    if target.index:
        for path, staged in writes.index_changes.items():
            draft.add_index_revert(path, target.index, staged)
    # An earlier run of this patch, since restored or stashed, may own the marker.
    return draft.finish(None if workspace.has_state(marker) else marker)


def unproved_paths(plan: Plan, target: Target) -> set[str]:
    """Return the files that are deleted with no proof of their content, or written after that."""
    steps = [step for lineage in plan.lineages for step in lineage.steps]
    paths = {step.path for step in steps if step.is_unproved}
    created = {change.path for change in plan.changes if change.old is None}
    if created and target.workspace.repository:
        for entry in islice(target.journal.newest_first(), 1):
            paths |= created & {e.path for e in entry.edits if e.is_unproved and not e.after}
    return paths


def _without_committed_edits(journal: Journal) -> Journal:
    """Drop what was committed where no hook ran. That is checked once after HEAD has moved."""
    workspace = journal.workspace
    repository = workspace.require_repository()
    newest = next(journal.newest_first(), None)
    head = newest and repository.read_ref("HEAD")
    if not newest or not head or newest.edits[0].head == head:
        return journal
    from gitpatch.records.pending import committed_edits, drop_edits

    if has_hooks(workspace):
        # If `post-commit` failed, running it again must still find the last commit's edits.
        head = history.read_commit(repository, head).first_parent
    drop_edits(journal, committed_edits(journal, head))
    return Journal(workspace)


def _edits(plan: Plan) -> Iterator[tuple[FileEdit, File | None, File | None]]:
    """Yield each file's net edit, and its versions before and after."""
    vacated = {change.path: change.old for change in plan.changes if change.new is None}
    for change in plan.changes:
        lineage = change.lineage
        if change.new and not change.old and lineage and lineage.origin:
            source = lineage.origin[0]
            if lineage.steps[0].action is not Action.COPY and source in vacated:
                yield (
                    _edit(change, "rename")._replace(old_path=source),
                    vacated.pop(source),
                    change.new,
                )
            else:
                yield FileEdit(change.path, "copy"), None, change.new
        elif change.new:
            yield _edit(change, "modify" if change.old else "create"), change.old, change.new
    for change in plan.changes:
        if change.path in vacated:
            yield _edit(change, "delete"), change.old, None


def _known_splices(step: Step | None, before: File | None, after: File | None) -> Spliced | None:
    """Return a step's splices, if they alone turn the one stored version into the other."""
    if not (step and step.splices and before and after) or step.old is not before:
        return None
    # A filtered file's lines are not those that are stored.
    is_filtered = before.content is not None or after.content is not None
    return None if is_filtered else (step.old_lines, step.splices)


def _edit(change: FileChange, action: str) -> FileEdit:
    steps = change.lineage.steps if change.lineage else []
    # A filtered file's lines are not those that the commit will hold.
    if not steps or any(file and file.content is not None for file in (change.old, change.new)):
        return FileEdit(change.path, action)
    anchors = (anchor for step in steps for anchor in step.anchors())
    kept = (
        index
        for splice in steps[0].splices or ()
        for index, _ in splice.cited
        if not splice.start <= index < splice.end
    )
    blocks = change.lineage.blocks if change.lineage else []
    listed = tuple(islice(anchors, _ANCHORS_PER_FILE))
    return FileEdit(change.path, action, anchors=listed, cited=tuple(kept), blocks=blocks)
