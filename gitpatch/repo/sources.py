"""The index and trees, as sources for the engine to read."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from gitpatch.engine.files import GITLINK_PREFIX, File, parents
from gitpatch.patch.model import GITLINK
from gitpatch.repo.index import Entry, Index
from gitpatch.repo.interface import Repository
from gitpatch.repo.trees import FOLDER, Trees


def load(repository: Repository, entry: Entry) -> File:
    if entry.mode == GITLINK:
        return File(GITLINK_PREFIX + entry.id.encode() + b"\n", GITLINK, entry.id)
    return File(repository.require(entry.id), entry.mode, entry.id)


class StoredSource(ABC):
    """Files that git's object store holds."""

    holds_submodules = True

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.algorithm = repository.layout.algorithm

    @abstractmethod
    def entry(self, path: str) -> Entry | None: ...

    @abstractmethod
    def contents(self, path: str) -> Iterable[str]:
        """The files beneath a folder. `.` is the top."""

    def read(self, path: str) -> File | None:
        entry = self.entry(path)
        return entry and load(self.repository, entry)

    def is_taken(self, path: str) -> bool:
        return False

    def obstacles(self, path: str) -> Iterable[tuple[str, int]]:
        return [(parent, entry.mode) for parent in parents(path) if (entry := self.entry(parent))]


class IndexSource(StoredSource):
    def __init__(self, repository: Repository, index: Index) -> None:
        super().__init__(repository)
        self.index = index

    def entry(self, path: str) -> Entry | None:
        self.index.require_merged(path)
        return self.index.get(path)

    def contents(self, path: str) -> Iterable[str]:
        return self.index.paths if path == "." else self.index.beneath(path)


class TreeSource(StoredSource):
    def __init__(self, repository: Repository, tree: str | None) -> None:
        """None stands for the empty tree."""
        super().__init__(repository)
        self.tree = tree
        self._trees = Trees(repository)

    @classmethod
    def of_commit(cls, repository: Repository, commit: str | None) -> "TreeSource":
        return cls(repository, Trees(repository).of_commit(commit))

    def entry(self, path: str) -> Entry | None:
        entry = self._trees.find(self.tree, path)
        return None if entry is None or entry.mode == FOLDER else entry

    def contents(self, path: str) -> Iterable[str]:
        if path == ".":
            return (name for name, _ in self._trees.walk(self.tree))
        entry = self._trees.find(self.tree, path)
        if entry is None or entry.mode != FOLDER:
            return ()
        return (name for name, _ in self._trees.walk(entry.id, path + "/"))
