"""The outcome of `verify`, for a terminal, a program or GitHub Actions."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from gitpatch.ops.verify import CommitReport
from gitpatch.report.problems import headline, problem_json, problems_text
from gitpatch.report.style import Paint, clipped, count, safe


def verified_json(reports: Sequence[CommitReport], with_anchors: bool) -> dict[str, Any]:
    commits = []
    for report in reports:
        fields: dict[str, Any] = {
            "commit": report.commit,
            "status": report.status,
            "coverage": report.coverage,
            "problems": [problem_json(problem) for problem in report.problems],
        }
        if with_anchors:
            fields["records"] = [
                {"id": r.id, "path": r.path, "agent": r.agent, "anchors": r.anchors}
                for r in report.records
            ]
        commits.append(fields)
    return {"ok": not any(report.problems for report in reports), "commits": commits}


def verified_text(reports: Sequence[CommitReport], with_anchors: bool, paint: Paint) -> list[str]:
    lines = []
    for report in reports:
        role = "error" if report.problems else "good" if report.records else "warning"
        share = f"{report.coverage:g}%" if report.records else ""
        status = paint(role, f"{report.status:10}")
        lines.append(f"{report.commit[:12]} {status} {share:>5} {safe(clipped(report.subject))}")
        for record in report.records if with_anchors else ():
            agent = f" ({record.agent})" if record.agent else ""
            lines.append(safe(f"  {record.action} {record.path}{agent} {' '.join(record.anchors)}"))
        lines += ["  " + line for line in problems_text(report.problems, paint)]
    return [*lines, _summary(reports)]


def verified_github(reports: Sequence[CommitReport]) -> list[str]:
    """Workflow commands. No line starts with text from the repository, so none can forge one."""
    lines = []
    for report in reports:
        for problem in report.problems:
            properties = {"file": problem.path, "line": problem.path and problem.line}
            where = "".join(f"{key}={_property(str(v))}," for key, v in properties.items() if v)
            title = _property(f"{report.status} commit {report.commit[:12]}")
            message = _data(f"{headline(problem)}; {problem.hint}")
            lines.append(f"::error {where}title={title}::{message}")
    return [*lines, _summary(reports)]


def _summary(reports: Sequence[CommitReport]) -> str:
    statuses = Counter(report.status for report in reports)
    tally = ", ".join(f"{number} {status}" for status, number in statuses.items())
    failed = sum(bool(report.problems) for report in reports)
    outcome = f"{failed} failed" if failed else "OK"
    return f"{count(len(reports), 'commit')}{tally and ': ' + tally}. {outcome}."


def _data(text: str) -> str:
    return safe(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
