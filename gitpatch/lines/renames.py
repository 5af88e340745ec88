"""Find which created files are deleted ones under a new name."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache

# With more files on a side, only those of the same name are compared.
_COMPARED = 20
_FEWEST_PHRASES = 3
_COMPARED_BYTES = 1 << 18


def find_renames(
    deleted: Mapping[str, str], created: Mapping[str, str], read: Callable[[str], bytes | None]
) -> dict[str, str]:
    """Map each created path to the deleted one that it was made from.

    Both sides give each path's blob id. As in git, a pair has the same content, or shares at least
    half of its text. A short file may also have grown around all of its text.
    """
    found: dict[str, str] = {}
    by_content: dict[str, list[str]] = {}
    by_name: dict[str, list[str]] = {}
    for path, blob in deleted.items():
        by_content.setdefault(blob, []).append(path)
        by_name.setdefault(posixpath.basename(path), []).append(path)
    left = dict(deleted)

    @lru_cache(2 * _COMPARED)
    def phrases(blob: str) -> Counter[tuple[bytes, ...]]:
        # Pairs of words, and not lines, so that a formatter makes no difference.
        words = re.findall(rb"[\w\x80-\xff]+", (read(blob) or b"")[:_COMPARED_BYTES])
        return Counter(zip([b"", *words], [*words, b""], strict=True)) if words else Counter()

    def pair(path: str, candidates: list[str]) -> None:
        if source := next((each for each in candidates if each in left), None):
            found[path] = source
            del left[source]

    for path, blob in created.items():
        namesakes = by_name.get(posixpath.basename(path), [])[:_COMPARED]
        pair(path, [each for each in namesakes if deleted[each] == blob])
    for path in sorted(created.keys() - found.keys()):
        pair(path, by_content.get(created[path], [])[:_COMPARED])
    rest = sorted(created.keys() - found.keys()) if left else []
    is_few = max(len(rest), len(left)) <= _COMPARED
    for path in rest:
        others = list(left) if is_few else by_name.get(posixpath.basename(path), [])[:_COMPARED]
        new = phrases(created[path]) if others else Counter()
        shares = {each: _shared(phrases(deleted[each]), new) for each in others}
        pair(
            path, sorted((each for each in shares if shares[each] >= 0.5), key=lambda p: -shares[p])
        )
    return found


def _shared(old: Counter[tuple[bytes, ...]], new: Counter[tuple[bytes, ...]]) -> float:
    inner = Counter({pair: times for pair, times in old.items() if all(pair)})
    has_grown = inner.total() >= _FEWEST_PHRASES and inner <= new
    return max((old & new).total() / max(old.total(), new.total(), 1), 0.5 * has_grown)
