"""Find the reasons for which an agent's client would skip our hooks. Its files are only read."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from gitpatch import clients
from gitpatch.anchors import to_text
from gitpatch.clients.settings import our_hooks
from gitpatch.ops.clients import files_of
from gitpatch.ops.hooks.dispatcher import DISPATCHER, has_current_dispatcher, read_script
from gitpatch.repo.workspace import Workspace


class SkippedHooks(NamedTuple):
    reason: str
    fix: str


def skipped_hooks(workspace: Workspace) -> Iterator[SkippedHooks]:
    """Check each client whose settings in this worktree name our hooks."""
    for client in clients.NAMES:
        file = files_of(client)[0]
        text = to_text(read_script(os.path.join(workspace.location.top, file.path)))
        if DISPATCHER not in text:
            continue
        install = f"git apply-tagged install --client {client}"
        try:
            is_complete = file.edit(text, True) == text
        except ValueError as error:
            yield SkippedHooks(f"{file.path} cannot be read: {error}", f"$EDITOR {file.path}")
            continue
        if not is_complete:
            yield SkippedHooks(f"our hooks in {file.path} are incomplete or outdated", install)
        elif not has_current_dispatcher(workspace):
            yield SkippedHooks(f"the hooks in {file.path} do nothing in this clone", install)
        elif client in _CHECKS:
            yield from _CHECKS[client](workspace)


def _claude(workspace: Workspace) -> Iterator[SkippedHooks]:
    home = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    project = os.path.join(workspace.location.top, ".claude", "settings")
    for path in f"{project}.local.json", f"{project}.json", os.path.join(home, "settings.json"):
        if (is_off := _setting(path, "disableAllHooks")) is not None:
            yield from [_turned_off("Claude Code", "disableAllHooks", path)] if is_off else ()
            return


def _codex(workspace: Workspace) -> Iterator[SkippedHooks]:
    top = workspace.location.top
    home = os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")
    config = os.path.join(home, "config.toml")
    for path in os.path.join(top, ".codex", "config.toml"), config:
        if _setting(path, "features", "hooks") is False:
            yield _turned_off("Codex", "features.hooks", path)
    # A linked worktree shares the trust of the main one.
    tops = (top, os.path.dirname(workspace.require_repository().layout.common_dir))
    if not any(_setting(config, "projects", each, "trust_level") == "trusted" for each in tops):
        yield SkippedHooks(
            "Codex does not trust this project, so it skips its hooks",
            "codex  # and trust the folder",
        )
    for event, places in our_hooks(_setting(os.path.join(top, ".codex", "hooks.json"))).items():
        name = re.sub("(?<=.)(?=[A-Z])", "_", event).lower()
        for group, at in places:
            keys = (f"{each}/.codex/hooks.json:{name}:{group}:{at}" for each in tops)
            states = (_setting(config, "hooks", "state", key) for key in keys)
            if not any(s and s.get("trusted_hash") and s.get("enabled", True) for s in states):
                reason = f"Codex skips our {event} hook until you approve it"
                yield SkippedHooks(reason, "codex  # and review it in /hooks")


def _gemini(workspace: Workspace) -> Iterator[SkippedHooks]:
    top = workspace.location.top
    home = os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")
    user = os.path.join(home, "settings.json")
    for path in os.path.join(top, ".gemini", "settings.json"), user:
        if _setting(path, "hooksConfig", "enabled") is False:
            yield _turned_off("Gemini CLI", "hooksConfig.enabled", path)
        if DISPATCHER in str(_setting(path, "hooksConfig", "disabled")):
            yield _turned_off("Gemini CLI", "hooksConfig.disabled", path)
    rules = _setting(os.path.join(home, "trustedFolders.json")) or {}
    applying = sorted(
        (len(folder), rule != "DO_NOT_TRUST")
        for folder, rule in rules.items()
        if f"{top}/".startswith(
            os.path.join(os.path.dirname(folder) if rule == "TRUST_PARENT" else folder, "")
        )
    )
    is_trusted = bool(applying) and applying[-1][1]
    if not is_trusted and _setting(user, "security", "folderTrust", "enabled") is not False:
        yield SkippedHooks(
            "Gemini CLI does not trust this folder, so it skips its hooks",
            "gemini  # and trust the folder",
        )


def _turned_off(client: str, key: str, path: str) -> SkippedHooks:
    return SkippedHooks(
        f"{key} in {path} turns off our hooks in {client}", f"$EDITOR {shlex.quote(path)}"
    )


def _setting(path: str, *keys: str) -> Any:
    """Return a nested value of a JSON or TOML file. None if it has none, or cannot be parsed."""
    text = to_text(read_script(path))
    try:
        value = tomllib.loads(text) if path.endswith(".toml") else json.loads(text)
        for key in keys:
            value = value[key]
    except (ValueError, LookupError, TypeError):
        return None
    return value


_CHECKS: dict[str, Callable[[Workspace], Iterator[SkippedHooks]]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
}
