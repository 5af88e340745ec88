"""Choose files by globs, as search tools do."""

import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import translate


def glob_filter(globs: Sequence[str], folder: str) -> Callable[[str], bool]:
    """Return a test for paths from the top. A glob that starts with `!` leaves files out.

    One with no `/` fits a name at any depth. Any other starts at the top, or at `folder`.
    """
    wanted, unwanted = (
        [
            re.compile(translate(p))
            for g in globs
            if g.startswith("!") == leaves_out
            for p in _patterns(g.removeprefix("!"), folder)
        ]
        for leaves_out in (False, True)
    )

    def fits(path: str, patterns: list[re.Pattern[str]]) -> bool:
        return any(pattern.match(f"/{path}") for pattern in patterns)

    return lambda path: (not wanted or fits(path, wanted)) and not fits(path, unwanted)


def _patterns(glob: str, folder: str) -> Iterator[str]:
    """Yield the `fnmatch` patterns for `/PATH`. As in git's pathspecs, `*` also matches a `/`."""
    if choice := re.search(r"\{([^{}]*,[^{}]*)\}", glob):
        for each in choice[1].split(","):
            yield from _patterns(glob[: choice.start()] + each + glob[choice.end() :], folder)
        return
    glob = glob.removeprefix("./").rstrip("/")
    starts = {"/", f"/{folder}/".replace("//", "/")} if "/" in glob else {"*/"}
    for start in starts:
        for spelled in {glob, glob.replace("**/", "")}:
            yield from (start + spelled.lstrip("/") + end for end in ("", "/*"))
