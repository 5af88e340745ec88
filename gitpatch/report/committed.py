"""Lay out the result of `commit`."""

from collections.abc import Callable

from gitpatch.ops.commit.own import Committed
from gitpatch.report.style import listed

_LISTED_PATHS = 20


def committed_text(done: Committed, spell: Callable[[str], str]) -> list[str]:
    groups = {
        f"Committed {done.commit[:12]}": done.paths,
        "Other lines stay uncommitted in": done.shared,
        "Left out": done.left,
    }
    return [
        f"{label}: {listed([*map(spell, paths)], _LISTED_PATHS)}"
        for label, paths in groups.items()
        if paths
    ]
