"""`install --client`, `uninstall`, and what `doctor` says of clients."""

import json
import tomllib

import pytest

from gitpatch.clients import NAMES

ALL = [word for name in NAMES for word in ("--client", name)]
HOOK = {"hooks": [{"type": "command", "command": "lint"}]}
THEIRS = {
    ".claude/settings.json": {"model": "\u00e9", "hooks": {"PreToolUse": [HOOK]}},
    ".mcp.json": {"mcpServers": {"other": {"command": "other"}}},
    ".codex/hooks.json": {"hooks": {"Stop": [HOOK]}},
    ".gemini/settings.json": {"ui": {}},
    "opencode.json": {"$schema": "https://opencode.ai/config.json"},
}


def faults(repo):
    return [fault["message"] for fault in repo.tool("doctor", "--json", status=None).json["faults"]]


@pytest.mark.parametrize("has_settings", [False, True])
def test_install_is_idempotent_and_uninstall_restores(hooked, has_settings):
    if has_settings:
        hooked.write(
            {p: json.dumps(v, indent=4, ensure_ascii=False) + "\n" for p, v in THEIRS.items()}
        )
        hooked.write({".codex/config.toml": "# Ours.\nmodel = 'm'\n[tui]\na = 1\n"})
    before = hooked.files()
    written = hooked.tool("install", "--json", *ALL).json["settings"]
    installed = hooked.files()
    assert hooked.tool("install", "--json", *ALL).json["settings"] == []
    assert hooked.files() == installed
    texts = "".join(map(hooked.read, written))
    assert len(written) == 7 and str(hooked.path.parent) not in texts
    assert not any(word in texts for word in ("trust", "approv", "permission", "required"))
    assert "apply-tagged" in tomllib.loads(hooked.read(".codex/config.toml"))["mcp_servers"]
    hooked.tool("uninstall")
    assert hooked.files() == before


def test_uninstall_of_one_client(hooked):
    hooked.tool("install", "--client", "claude", "--client", "codex")
    assert hooked.tool("uninstall", "--json", "--client", "codex").json["settings"] == [
        ".codex/hooks.json",
        ".codex/config.toml",
    ]
    assert faults(hooked) == []


def test_a_server_of_the_users_own_is_kept(hooked):
    theirs = json.dumps({"mcpServers": {"apply-tagged": {"command": "git", "args": ["--strict"]}}})
    hooked.write({".mcp.json": theirs})
    hooked.tool("install", "--client", "claude")
    hooked.tool("uninstall")
    assert hooked.read(".mcp.json") == theirs


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".claude/settings.json", "{"),
        (".claude/settings.json", "[]"),
        (".claude/settings.json", '{"hooks": {"PreToolUse": 1}}'),
        (".gemini/settings.json", "// comment\n{}"),
        (".codex/config.toml", "a ="),
        (".codex/config.toml", "mcp_servers = {}"),
        (".opencode/plugins/apply-tagged.js", "mine"),
    ],
)
def test_settings_that_cannot_be_parsed_stop_everything(repo, path, text):
    repo.write({path: text})
    before = repo.files()
    assert f"error: {path}: cannot be changed" in repo.tool("install", *ALL, status=2).err
    assert repo.files() == before and not (repo.path / ".git/apply-tagged").exists()


def test_a_symlink_does_not_lead_install_out_of_the_worktree(repo):
    repo.write({"../mine.json": "{}", ".claude/settings.json": {"link": "../../mine.json"}})
    assert "outside the worktree" in repo.tool("install", "--client", "claude", status=1).err
    assert repo.read("../mine.json") == "{}"


def test_doctor_names_hooks_that_a_client_would_skip(hooked):
    hooked.tool("install", "--client", "claude")
    hooked.write({".claude/settings.local.json": '{"disableAllHooks": true}'})
    assert "disableAllHooks" in faults(hooked)[0]
    hooked.substitute(".claude/settings.json", "PostToolUseFailure", "Other")
    assert "incomplete" in faults(hooked)[0]
    hooked.write({".claude/settings.local.json": None})
    assert "approve our hooks in /hooks" in hooked.tool("install", *ALL).out
    said = faults(hooked)
    assert [text.split()[0] for text in said] == ["Codex"] * 6 + ["Gemini"]
