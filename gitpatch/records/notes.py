"""The notes under `refs/notes/apply-tagged`.

The trees are written here, because parallel `git notes add` and libgit2's `create_note` lose
notes while reporting success, and the latter never fans out.
"""

import os
from collections.abc import Iterator, Mapping

from gitpatch.patch.model import REGULAR
from gitpatch.repo import history, lock
from gitpatch.repo.git import git_failure
from gitpatch.repo.index import Entry
from gitpatch.repo.interface import Repository
from gitpatch.repo.trees import FOLDER, Trees

REF = "refs/notes/apply-tagged"

_PATIENCE = 30


class Notes:
    """The notes as one commit of the ref holds them."""

    def __init__(self, repository: Repository, tip: str | None) -> None:
        self.tip = tip
        self._repository = repository
        self._trees = Trees(repository)
        self._root = self._trees.of_commit(tip)

    @classmethod
    def current(cls, repository: Repository) -> "Notes":
        return cls(repository, repository.read_ref(REF))

    def read(self, commit: str) -> bytes | None:
        """Git lets a note lie at any depth, and at several."""
        found = []
        tree, rest = self._root, commit
        while tree:
            if note := self._trees.peek(tree, rest, REGULAR):
                found.append(self._repository.require(note))
            tree, rest = self._trees.peek(tree, rest[:2], FOLDER), rest[2:]
        return b"\n".join(found) if found else None

    def blobs(self) -> Iterator[tuple[str, str]]:
        """Each annotated commit, with the id of its note."""
        length = len(self.tip or "")
        for path, entry in self._trees.walk(self._root):
            if len(commit := path.replace("/", "")) == length:
                yield commit, entry.id

    def tree_with(self, additions: Mapping[str, bytes]) -> str | None:
        """A tree in which each note also has the given lines. None if all had them."""
        merged = {}
        for commit, addition in additions.items():
            known = dict.fromkeys(_lines(self.read(commit) or b""))
            lines = known | dict.fromkeys(_lines(addition))
            if len(lines) > len(known):
                note = self._repository.store("blob", b"\n".join(lines) + b"\n")
                merged[commit] = Entry(REGULAR, note)
        return self._insert(self._root, merged, is_root=True) if merged else None

    def _insert(self, tree: str | None, notes: dict[str, Entry], is_root: bool = False) -> str:
        children = self._trees.children(tree)
        if is_root:
            # Fan out, also what git left flat: a note then rewrites two small trees.
            length = len(next(iter(notes)))
            notes = {name: note for name, note in children.items() if len(name) == length} | notes
        deeper: dict[str, dict[str, Entry]] = {}
        for name, note in notes.items():
            if is_root or name[:2] in children:
                children.pop(name, None)
                deeper.setdefault(name[:2], {})[name[2:]] = note
            else:
                children[name] = note
        for name, inner in deeper.items():
            folder = children.get(name)
            subtree = folder.id if folder and folder.mode == FOLDER else None
            children[name] = Entry(FOLDER, self._insert(subtree, inner))
        return self._trees.store(children)


def add(repository: Repository, additions: Mapping[str, bytes], message: str) -> None:
    """Add lines to notes. Lines that a note has are not repeated."""
    _update(repository, additions, message, None)


def merge(repository: Repository, theirs: str) -> None:
    """Bring in another history of notes, by the union of each note's lines."""
    ours = Notes.current(repository)
    if ours.tip and history.is_ancestor(repository, theirs, ours.tip):
        return
    if ours.tip is None or history.is_ancestor(repository, ours.tip, theirs):
        if repository.git.attempt("update-ref", REF, theirs, ours.tip or "").status == 0:
            return
    known = set(ours.blobs())
    additions: dict[str, bytes] = {}
    for commit, blob in Notes(repository, theirs).blobs():
        if (commit, blob) not in known:
            additions[commit] = additions.get(commit, b"") + b"\n" + repository.require(blob)
    _update(repository, additions, "Merge notes", theirs)


def _update(
    repository: Repository, additions: Mapping[str, bytes], message: str, merged: str | None
) -> None:
    # The lock makes our own writers queue. Comparing the ref guards against all others.
    with lock.hold(os.path.join(repository.layout.common_dir, "apply-tagged-notes"), _PATIENCE):
        for _ in lock.waiting(_PATIENCE / 6):
            notes = Notes.current(repository)
            tree = notes.tree_with(additions)
            if tree is None and merged is None:
                return
            parents = [parent for parent in (notes.tip, merged) if parent]
            commit = _commit(repository, tree or f"{parents[0]}^{{tree}}", parents, message)
            args = ("update-ref", "-m", message, REF, commit, notes.tip or "")
            outcome = repository.git.attempt(*args)
            if outcome.status == 0:
                return
        raise git_failure(args, outcome)


def _commit(repository: Repository, tree: str, parents: list[str], message: str) -> str:
    args = (
        "commit-tree",
        *(arg for parent in parents for arg in ("-p", parent)),
        "-m",
        message,
        tree,
    )
    outcome = repository.git.attempt(*args)
    if outcome.status == 0:
        return outcome.output.decode().strip()
    # CI often has no identity, and servers reject a made-up one.
    last = repository.read_ref("HEAD") or next(iter(parents), None)
    if last is None:
        raise git_failure(args, outcome)
    committer = history.read_commit(repository, last).committer
    return history.with_identity(repository.git, committer).line(*args)


def _lines(note: bytes) -> list[bytes]:
    return [line for line in note.split(b"\n") if line.strip()]
