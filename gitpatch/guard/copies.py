"""Follow the uncommitted files through a command line's copies, moves and deletions."""

import posixpath
from bisect import bisect_left, insort
from collections.abc import Iterable


class Copies:
    """The places that have each file's content. At first that is its own path."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._originals = {path: {path} for path in paths}
        self._places = sorted(self._originals)

    def within(self, place: str) -> list[str]:
        """Return the places that have had a content: this one, or those in this folder."""
        if place == ".":
            return list(self._places)
        # In sorted order, `0` follows `/`.
        start, end = (bisect_left(self._places, place + sign) for sign in "/0")
        return [place] * (place in self._originals) + self._places[start:end]

    def originals_at(self, place: str) -> set[str]:
        return set().union(*map(self._originals.__getitem__, self.within(place)))

    def copy(self, source: str, target: str, moves: bool) -> list[str]:
        """Copy or move a file or a folder. Return the new places."""
        new = {
            posixpath.normpath(f"{target}/{posixpath.relpath(place, source)}"): (
                self.delete(place) if moves else self._originals[place]
            )
            for place in self.within(source)
        }
        for place, originals in new.items():
            if place not in self._originals:
                insort(self._places, place)
            self._originals[place] = self._originals.get(place, set()) | originals
        return list(new)

    def delete(self, place: str) -> set[str]:
        """Delete one file. Return those whose content it had."""
        originals = self._originals.get(place, set())
        if originals:
            self._originals[place] = set()
        return originals

    def surviving(self) -> set[str]:
        return set().union(*self._originals.values())
