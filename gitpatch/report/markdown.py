"""Lay out the outcome of `verify` as a summary for a pull request."""

import html
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from gitpatch.escapes import clipped, safe
from gitpatch.lazy import regex
from gitpatch.ops.verify.verification import CommitReport
from gitpatch.report.problems import headline
from gitpatch.report.style import count
from gitpatch.report.verified import exemption_text, summary_line, uncovered_text

# A comment on GitHub may have 65,536 characters, and a step summary 1 MiB.
_MAX_CHARACTERS = 60_000
_MARKUP = regex(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+#]")
# A forge would turn these into a mention, a reference or a link.
_LINK_START = regex(r"@|[#!](?=\d+\b)|:(?=//)|\bwww(?=\.)")


def verified_markdown(reports: Sequence[CommitReport]) -> list[str]:
    """Return the summary. What needs a look comes first, so that a cut spares it."""
    agents = sum((Counter(report.agents) for report in reports), Counter())
    lines = ["## git apply-tagged", "", f"**{summary_line(reports)}**"]
    lines += ["", f"Changed lines by agent: {_tally(agents)}."] if agents else []
    for report in sorted(reports, key=lambda report: not report.problems):
        if details := list(_details(report)):
            lines += ["", f"### `{report.commit[:12]}` {_text(report.subject)}", "", *details]
    if reports:
        lines += ["", "| Commit | Subject | Result | Coverage | Agents |", "|---|---|---|--:|---|"]
        lines += map(_row, reports)
    sizes = accumulate(len(line) + 1 for line in lines)
    kept = [line for line, size in zip(lines, sizes, strict=True) if size <= _MAX_CHARACTERS]
    rest = len(lines) - len(kept)
    return [*kept, "", f"{count(rest, 'more line')} left out; run `verify`."] if rest else kept


def _details(report: CommitReport) -> Iterator[str]:
    for label, problems in ("Error", report.problems), ("Warning", report.warnings):
        for problem in problems:
            yield f"- **{label}:** {_text(headline(problem))}; {_text(problem.hint or '')}"
            yield from (f"  - {_text(line.replace('|', ' ', 1))}" for line in problem.lines)
    yield from (f"- Uncovered in {_text(line)}" for line in uncovered_text(report))


def _row(report: CommitReport) -> str:
    result = f"**failed**: {report.status}" if report.problems else report.status
    result = exemption_text(report) or result
    share = f"{report.coverage:g}%" if report.records else ""
    cells = [f"`{report.commit[:12]}`", _text(report.subject), result, share]
    return f"| {' | '.join(cells)} | {_tally(Counter(report.agents))} |"


def _tally(agents: Counter[str]) -> str:
    return ", ".join(f"{_text(name)} {lines}" for name, lines in agents.most_common())


def _text(text: str) -> str:
    """Return Markdown that shows the text, and does nothing else."""
    inert = _MARKUP.sub(r"\\\g<0>", html.escape(safe(clipped(text, 400)), quote=False))
    return _LINK_START.sub(r"\g<0>&#8203;", inert)
