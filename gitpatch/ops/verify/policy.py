"""Define what a team may demand of a commit, beyond that it overwrites nothing."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gitpatch.errors import Problem, compile_pattern
from gitpatch.records.coverage import Uncovered
from gitpatch.repo.config import Config
from gitpatch.repo.history import Commit

FETCH_NOTES = "git apply-tagged sync --fetch-only"

_CO_AUTHOR = re.compile(r"^[ \t*>-]*Co-authored-by:[ \t]*(.*\S)", re.MULTILINE | re.IGNORECASE)
# People are called Claude, Devin and Jules too, so agents go by address or by their app's name.
_AGENT_ADDRESSES = (
    "noreply@anthropic.com",
    "noreply@openai.com",
    "codex@openai.com",
    "cursoragent@cursor.com",
    "copilot@github.com",
    "noreply@aider.chat",
    "aider@aider.chat",
    "noreply@opencode.ai",
    "openhands@all-hands.dev",
    "amp@ampcode.com",
)
_AGENT_ACCOUNTS = ("copilot", "codex", "cursoragent", "gemini-cli")
_AGENT_APPS = (
    "amazon-q-developer",
    "chatgpt-codex-connector",
    "claude",
    "codex",
    "copilot",
    "copilot-swe-agent",
    "cursor",
    "devin-ai-integration",
    "factory-droid",
    "gemini-cli",
    "gemini-code-assist",
    "google-labs-jules",
    "opencode-agent",
)
_KNOWN_AGENT = "|".join(
    (
        f"<(?:{'|'.join(map(re.escape, _AGENT_ADDRESSES))})>",
        rf"<(?:\d+\+)?(?:{'|'.join(_AGENT_ACCOUNTS)})@users\.noreply\.github\.com>",
        rf"(?:^|[<+])(?:{'|'.join(_AGENT_APPS)})\[bot\]",
        r"^(?:Claude Code|Codex|Cursor Agent|Gemini CLI|GitHub Copilot|opencode) <",
        r" \(aider\) <",
    )
)


class Demands(NamedTuple):
    """The policy flags of `verify`."""

    require: bool = False
    require_author: Sequence[str] = ()
    min_coverage: float = 0
    require_agents: bool = False
    max_uncovered: int | None = None


class Requirements:
    """Judges commits by the demands."""

    def __init__(self, demands: Demands, config: Config) -> None:
        self._demands = demands
        self._people = [compile_pattern(p, "--require-author") for p in demands.require_author]
        if demands.require_agents:
            key = "applyTagged.agentPattern"
            self._people += [re.compile(_KNOWN_AGENT, re.IGNORECASE)]
            self._people += [compile_pattern(pattern, key) for pattern in config.all(key)]

    def missing_record(self, commit: Commit) -> list[Problem]:
        """Return a problem if this commit, which has no record, needs one."""
        people = [commit.author, commit.committer, *_CO_AUTHOR.findall(commit.message)]
        named = [person for person in people if any(p.search(person) for p in self._people)]
        if not named and not self._demands.require:
            return []
        reason = "" if self._demands.require else f" of {named[0]}"
        hint = (
            "have its author run `git apply-tagged sync`, and fetch that with "
            f"`{FETCH_NOTES}`; if it was changed while it was squashed or picked, `adopt` it"
        )
        return [Problem("unrecorded", f"it has no record, and one is required{reason}", hint)]

    def missing_coverage(self, share: float, uncovered: Sequence[Uncovered]) -> list[Problem]:
        """Return a problem for each limit that a recorded commit does not meet."""
        least, most = self._demands.min_coverage, self._demands.max_uncovered
        lines = sum(run.size for run in uncovered)
        messages = []
        if share < least:
            messages.append(f"records cover {share:g}% of it, and {least:g}% is required")
        if most is not None and lines > most:
            messages.append(f"{lines} of its changed lines have no record, and the limit is {most}")
        hint = (
            "make its changes through git apply-tagged, run programs with `git apply-tagged run`, "
            "and commit other edits apart"
        )
        return [Problem("coverage", message, hint) for message in messages]
