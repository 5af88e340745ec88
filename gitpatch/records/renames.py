"""Match recorded changes to the files of a commit. A record moves only through a rename."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, Protocol, TypeVar

from gitpatch.repo.history import Delta


class Recorded(Protocol):
    """A change to one file. Those of one apply or commit share their `order`."""

    @property
    def path(self) -> str: ...
    @property
    def old_path(self) -> str | None: ...
    @property
    def order(self) -> str: ...
    @property
    def creates(self) -> bool: ...


Item = TypeVar("Item", bound=Recorded)


class Histories(Generic[Item]):
    """The recorded changes of each file. `items` come oldest first."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._by_path: dict[str, list[Item]] = {}
        for item in items:
            self._by_path.setdefault(item.path, []).append(item)

    def match(
        self, deltas: Iterable[Delta], renamed_since: Mapping[str, str] = {}
    ) -> Iterator[tuple[Delta, list[Item]]]:
        """Yield each changed file with its history.

        `renamed_since` gives the recorded path of a file that the commit's parent has renamed.
        """
        for delta in self._paired(list(deltas)):
            start, items = self.leading_to(delta.new_path)
            if start != delta.old_path and delta.old:
                items = self.leading_to(delta.old_path)[1] + items
            if delta.old_path in renamed_since:
                items = self.leading_to(renamed_since[delta.old_path])[1] + items
            yield delta, sorted(items, key=lambda item: item.order)

    def leading_to(self, path: str, before: str | None = None) -> tuple[str, list[Item]]:
        """Return a file's first recorded name, and its changes under all of its names."""
        items = [
            item for item in self._by_path.get(path, ()) if before is None or item.order < before
        ]
        renames = [item for item in items if item.old_path]
        if not renames:
            return path, items
        # An amended commit and its original both have the rename.
        first = next(item for item in renames if item.old_path == renames[-1].old_path)
        start, earlier = self.leading_to(first.old_path or path, first.order)
        return start, earlier + [later for later in items if later.order >= first.order]

    def _paired(self, deltas: list[Delta]) -> list[Delta]:
        """Pair old and new files: by the recorded renames first, then by those that git found."""
        old = {delta.old_path: delta.old for delta in deltas if delta.old}
        new = {delta.new_path: delta.new for delta in deltas if delta.new}
        recorded = [(self.leading_to(path)[0], path) for path in new.keys() - old.keys()]
        paired = []
        for source, target in [*sorted(recorded), *(delta[:2] for delta in deltas)]:
            is_vacated = source == target or source not in new or self._is_created(source)
            if source in old and target in new and is_vacated:
                paired.append(Delta(source, target, old.pop(source), new.pop(target)))
        paired += [Delta(path, path, entry, None) for path, entry in old.items()]
        paired += [Delta(path, path, None, entry) for path, entry in new.items()]
        return sorted(paired, key=lambda delta: delta.new_path)

    def _is_created(self, path: str) -> bool:
        return any(item.creates for item in self._by_path.get(path, ()))
