"""Say what each client's settings need, and edit their text. Nothing here touches a file."""

import json
import re
import shlex
import tomllib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from gitpatch.lazy import regex

SERVER = "apply-tagged"
_MARK = "apply-tagged/hook"
_ALIAS = "apply-tagged-guard"
_OUR_TOOLS = "mcp__apply.tagged__.*"
_CLAUDE_WRITERS = "Edit|MultiEdit|Write|NotebookEdit|Bash"
_GEMINI_READERS = "read_file|read_many_files|grep_search"
_GEMINI_WRITERS = "replace|write_file|run_shell_command"
_WRITERS = {"claude": _CLAUDE_WRITERS, "codex": "apply_patch|Bash", "gemini": _GEMINI_WRITERS}
_TOML_TABLE = regex(
    r"(?m)^\n?\[mcp_servers\.apply-tagged\]\ncommand = .*\nargs = .*\n(?=\s*(?:\[|\Z))"
)

HOOKS: dict[str, dict[str, str | None]] = {
    "claude": {
        "SessionStart": None,
        "UserPromptSubmit": None,
        "PreToolUse": _CLAUDE_WRITERS,
        "PostToolUse": f"^(Read|Grep|{_CLAUDE_WRITERS}|{_OUR_TOOLS})$",
        "PostToolUseFailure": _CLAUDE_WRITERS,
        "Stop": None,
        "SessionEnd": None,
    },
    "codex": {
        "SessionStart": None,
        "PreToolUse": "^(apply_patch|Bash)$",
        "PostToolUse": f"^(apply_patch|Bash|{_OUR_TOOLS})$",
        "Stop": None,
        "SessionEnd": None,
    },
    "gemini": {
        "SessionStart": None,
        "BeforeAgent": None,
        "BeforeTool": f"^({_GEMINI_WRITERS}|invoke_agent)$",
        "AfterTool": f"^({_GEMINI_READERS}|{_GEMINI_WRITERS}|invoke_agent|mcp_apply-tagged_.*)$",
        "AfterAgent": None,
        "SessionEnd": None,
    },
    "copilot": {
        "SessionStart": None,
        "PreToolUse": "Edit|Write|Bash",
        "PostToolUse": None,
        "PostToolUseFailure": None,
        "Stop": None,
        "SessionEnd": None,
    },
}
"""For each client, its events, and the tools that each is for."""


class SettingsFile(NamedTuple):
    """One file of a client, from the top of the worktree."""

    path: str
    edit: Callable[[str, bool], str]
    """Returns the text with our settings, or without them. "" stands for no file.

    It raises ValueError if the text cannot be parsed.
    """


def hook_words(client: str) -> list[str]:
    """Return the command of a hook. It does nothing in a clone that is not set up.

    Git runs an alias with its own `sh`, whatever the client's shell. The script has no quotes,
    since PowerShell may drop them, and no named variable of ours, since Gemini CLI fills those in.
    """
    # Claude Code runs a hook wherever its shell has gone.
    git = "git -C ${CLAUDE_PROJECT_DIR:-.}" if client == "claude" else "git"
    script = (
        # Git sets GIT_DIR in a linked worktree, and the guard may be asked about another one.
        "unset GIT_DIR; IFS=; set -f; "
        f"set -- $({git} rev-parse --path-format=absolute --git-common-dir 2>/dev/null)/{_MARK}; "
        f"test ! -f $1 || exec sh $1 {client}"
    )
    return ["git", "-c", f"alias.{_ALIAS}=!{script}", _ALIAS]


def hook_command(client: str) -> str:
    """Return that command as sh, bash, zsh, fish and PowerShell all read it."""
    return shlex.join(hook_words(client))


def posix_hook_command(client: str) -> str:
    """Return the command that earlier versions wrote. It works, but not under every shell."""
    git = 'git -C "$CLAUDE_PROJECT_DIR"' if client == "claude" else "git"
    folder = f"$({git} rev-parse --path-format=absolute --git-common-dir 2>/dev/null)"
    return f'set -- "{folder}/{_MARK}"; [ ! -f "$1" ] || exec sh "$1" {client}'


def has_posix_hooks(client: str, text: str) -> bool:
    return client != "copilot" and json.dumps(posix_hook_command(client)) in text


def settings_files(client: str, plugin: str) -> list[SettingsFile]:
    """Return a client's files, the one with its hooks first. `plugin` is opencode's template."""
    arguments = ["apply-tagged", "mcp", "--follow", "--agent", client]
    server = {"command": "git", "args": arguments}
    hooks = partial(_set_hooks, client)
    if client == "claude":
        servers = partial(_set_server, "mcpServers", {"type": "stdio", **server})
        return [_json_file(".claude/settings.json", hooks), _json_file(".mcp.json", servers)]
    if client == "codex":
        config = SettingsFile(".codex/config.toml", partial(_edit_toml, arguments))
        return [_json_file(".codex/hooks.json", hooks), config]
    if client == "gemini":
        servers = partial(_set_server, "mcpServers", server)
        return [_json_file(".gemini/settings.json", hooks, servers)]
    if client == "copilot":
        whole = partial(_edit_own_file, _copilot_hooks())
        return [SettingsFile(".github/hooks/apply-tagged.json", whole)]
    code = plugin.replace("@COMMAND@", json.dumps(hook_words(client)))
    servers = partial(_set_server, "mcp", {"type": "local", "command": ["git", *arguments]})
    return [
        SettingsFile(".opencode/plugins/apply-tagged.js", partial(_edit_own_file, code)),
        _json_file("opencode.json", partial(_set_opencode_server, servers)),
    ]


def watches_writes(client: str, settings: Any) -> bool:
    """Whether our hooks run before and after each of a client's tools that write."""
    ours = our_hooks(settings)
    events = ("BeforeTool", "AfterTool") if client == "gemini" else ("PreToolUse", "PostToolUse")

    def watches(event: str, tool: str) -> bool:
        groups = (settings["hooks"][event][number] for number, _ in ours.get(event, ()))
        return any(tool in str(group.get("matcher", tool)) for group in groups)

    return all(watches(event, tool) for event in events for tool in _WRITERS[client].split("|"))


def our_hooks(settings: Any) -> dict[str, list[tuple[int, int]]]:
    """Return, for each event, the positions of our hooks: the group, and the hook within it."""
    return {
        event: [
            (number, at)
            for number, group in enumerate(groups)
            for at, hook in enumerate(group.get("hooks", ()))
            if _is_ours(hook)
        ]
        for event, groups in settings.get("hooks", {}).items()
        if isinstance(groups, list)
    }


def _is_ours(hook: Any) -> bool:
    return _MARK in str(hook.get("command"))


def _json_file(path: str, *changes: Callable[[Any, bool], None]) -> SettingsFile:
    def edit(text: str, wanted: bool) -> str:
        before, settings = (json.loads(text if text.strip() else "{}") for _ in range(2))
        try:
            for change in changes:
                change(settings, wanted)
        except (AttributeError, TypeError):
            raise ValueError("it does not have the shape that the client documents") from None
        if settings == before:
            return text
        indent = re.search(r"\n([ \t]+)", text)
        dumped = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
        return dumped.replace("\n", "\r\n" if "\r\n" in text else "\n") if settings else ""

    return SettingsFile(path, edit)


def _set_hooks(client: str, settings: Any, wanted: bool) -> None:
    """Add or remove our hooks. Others keep their positions, by which Codex trusts them."""
    found = our_hooks(settings)
    hooks = settings.get("hooks", {})
    command = {"type": "command", "command": hook_command(client)}
    for event in {**found, **HOOKS[client]}:
        groups = hooks.get(event, [])
        is_wanted = wanted and event in HOOKS[client]
        matcher = {"matcher": HOOKS[client][event]} if HOOKS[client].get(event) else {}
        ours = {**matcher, "hooks": [command]}
        if is_wanted and ours in groups:
            continue
        places = found.get(event, [])
        if is_wanted and len(places) == 1 and len(groups[places[0][0]]["hooks"]) == 1:
            ((number, _),) = places
            # A team may have set a timeout.
            timeout = {k: v for k, v in groups[number]["hooks"][0].items() if k == "timeout"}
            groups[number] = ours | {"hooks": [command | timeout]}
            continue
        for number, at in reversed(places):
            del groups[number]["hooks"][at]
            if not groups[number]["hooks"]:
                del groups[number]
        if is_wanted:
            groups.append(ours)
            settings["hooks"] = hooks = hooks | {event: groups}
        elif found.get(event) and not groups:
            del hooks[event]
            if not hooks:
                del settings["hooks"]


def _set_server(key: str, server: dict[str, Any], settings: Any, wanted: bool) -> None:
    """Add or remove our server. One of that name that is set up otherwise is left alone."""
    if wanted:
        settings.setdefault(key, {}).setdefault(SERVER, server)
    elif settings.get(key, {}).get(SERVER) == server:
        del settings[key][SERVER]
        if not settings[key]:
            del settings[key]


def _set_opencode_server(
    set_server: Callable[[Any, bool], None], settings: Any, wanted: bool
) -> None:
    """Add or remove our server, and the `$schema` that opencode would add to our file itself."""
    is_ours_alone = list(settings) in ([], ["mcp", "$schema"])
    set_server(settings, wanted)
    if is_ours_alone and wanted:
        settings.setdefault("$schema", "https://opencode.ai/config.json")
    elif is_ours_alone and list(settings) == ["$schema"]:
        settings.clear()


def _edit_toml(arguments: list[str], text: str, wanted: bool) -> str:
    servers = tomllib.loads(text).get("mcp_servers", {})
    present = servers.get(SERVER) if isinstance(servers, dict) else None
    if wanted and present is None:
        table = f'[mcp_servers.{SERVER}]\ncommand = "git"\nargs = {json.dumps(arguments)}\n'
        text = text.removesuffix("\n") + "\n\n" + table if text else table
    elif not wanted and present == {"command": "git", "args": arguments}:
        text = _TOML_TABLE.sub("", text)
    # A table cannot be added to one that was written inline.
    tomllib.loads(text)
    return text


def _copilot_hooks() -> str:
    command = {"type": "command"} | dict.fromkeys(("bash", "powershell"), hook_command("copilot"))
    hooks = {
        event: [command | ({"matcher": matcher} if matcher else {})]
        for event, matcher in HOOKS["copilot"].items()
    }
    return json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"


def _edit_own_file(content: str, text: str, wanted: bool) -> str:
    if text and _MARK not in text:
        raise ValueError("it is not the file that `install` writes")
    # Git may have checked it out with CRLF.
    return "" if not wanted else text if text.replace("\r\n", "\n") == content else content
