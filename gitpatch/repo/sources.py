"""Read files from the index or from a tree."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from gitpatch.engine.files import GITLINK_PREFIX, ExternalFilter, File, parents
from gitpatch.patch.modes import GITLINK
from gitpatch.repo.conversion import Converter
from gitpatch.repo.index import Index, TreeEntry
from gitpatch.repo.interface import Repository
from gitpatch.repo.trees import FOLDER, Trees


def load(repository: Repository, entry: TreeEntry) -> File:
    """Read the file that an entry names."""
    if entry.mode == GITLINK:
        return File(GITLINK_PREFIX + entry.id.encode() + b"\n", GITLINK, entry.id)
    return File(repository.require(entry.id), entry.mode, entry.id)


class StoredSource(ABC):
    """Files that git's object store holds."""

    holds_submodules = True
    has_worktree = False

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.algorithm = repository.layout.algorithm

    @abstractmethod
    def entry(self, path: str) -> TreeEntry | None: ...

    @abstractmethod
    def contents(self, path: str) -> Iterable[str]:
        """Return the files beneath a folder. `.` is the top."""

    def read(self, path: str) -> File | None:
        entry = self.entry(path)
        return entry and load(self.repository, entry)

    def is_taken(self, path: str) -> bool:
        return False

    def is_intent_to_add(self, path: str) -> bool:
        return False

    def filter_of(self, path: str) -> ExternalFilter | None:
        return None

    def obstacles(self, path: str) -> Iterable[tuple[str, int]]:
        return [(parent, entry.mode) for parent in parents(path) if (entry := self.entry(parent))]


class IndexSource(StoredSource):
    """The files in the index."""

    def __init__(self, repository: Repository, index: Index) -> None:
        super().__init__(repository)
        self.index = index
        self.converter = Converter(repository, index)

    def is_intent_to_add(self, path: str) -> bool:
        return self.index.is_intent_to_add(path)

    def filter_of(self, path: str) -> ExternalFilter | None:
        return self.converter.filter_of(path)

    def entry(self, path: str) -> TreeEntry | None:
        self.index.require_merged(path)
        return self.index.get(path)

    def contents(self, path: str) -> Iterable[str]:
        return self.index.paths if path == "." else self.index.beneath(path)


class TreeSource(StoredSource):
    """The files in one tree."""

    def __init__(self, repository: Repository, tree: str | None) -> None:
        """Open a tree. None stands for the empty one."""
        super().__init__(repository)
        self.tree = tree
        self._trees = Trees(repository)
        self._entries: dict[str, TreeEntry | None] = {}

    @classmethod
    def of_commit(cls, repository: Repository, commit: str | None) -> "TreeSource":
        return cls(repository, Trees(repository).of_commit(commit))

    def entry(self, path: str) -> TreeEntry | None:
        if path not in self._entries:
            entry = self._trees.find(self.tree, path)
            self._entries[path] = None if entry is None or entry.mode == FOLDER else entry
        return self._entries[path]

    def has_folder(self, path: str) -> bool:
        entry = self._trees.find(self.tree, path)
        return entry is not None and entry.mode == FOLDER

    def contents(self, path: str) -> Iterable[str]:
        if path == ".":
            return (name for name, _ in self._trees.walk(self.tree))
        entry = self._trees.find(self.tree, path)
        if entry is None or entry.mode != FOLDER:
            return ()
        return (name for name, _ in self._trees.walk(entry.id, path + "/"))
