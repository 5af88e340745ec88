"""Lay out the result of `stats`."""

from typing import Any

from gitpatch.escapes import clipped, safe
from gitpatch.ops.stats import Totals


def totals_json(totals: Totals) -> dict[str, Any]:
    return vars(totals) | {"agents": {name: vars(own) for name, own in totals.agents.items()}}


def totals_text(totals: Totals) -> list[str]:
    rows: list[tuple[int | str, int | str, str]] = [("commits", "added", "")]
    for name, own in totals.agents.items():
        rows.append((own.commits, own.added, name))
        rows += (("", added, f"  {model}") for model, added in own.models.most_common())
    rest = totals.added - sum(own.added for own in totals.agents.values())
    rows += [("", rest, "(no record)"), (totals.commits, totals.added, "(all)")]
    return [f"{n:>7} {added:>8}  {safe(clipped(name))}".rstrip() for n, added, name in rows]
