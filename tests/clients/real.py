"""Drive a real client, with the test in the place of its model.

A client only ever runs in a network namespace that has just loopback, with an empty environment, a
scratch HOME and an invented key. The approvals that are written here lie in that HOME.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from support import ROOT

from clients.relay import PORT
from clients.tools import Tools

PACKAGES = ROOT / os.environ.get("APPLY_TAGGED_CLIENTS", "") / "node_modules"
URL = f"http://127.0.0.1:{PORT}"
KEY = "invented-key"


def stream(*events):
    return "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)


def text_of(value):
    if isinstance(value, dict):
        value = [inner for key, inner in value.items() if key != "type"]
    return "\n".join(map(text_of, value)) if isinstance(value, list) else str(value)


class RealClient(Tools):
    resumes = False
    """It goes on with its last conversation."""
    options = ()
    """More arguments for it."""

    def __init__(self, repo, folder=""):
        super().__init__(repo)
        self.home = repo.path.with_name(f"home-{self.name}")
        (self.home / "tmp").mkdir(parents=True, exist_ok=True)
        shutil.copy(os.environ["GIT_CONFIG_GLOBAL"], self.home / ".gitconfig")
        self._folder = repo.path / folder
        self._log = self.home / "client.log"
        self._calls = 0

    def __enter__(self):
        command, variables = self.set_up()
        self._process = self.start(
            [sys.executable, "-I", Path(__file__).with_name("relay.py"), *command], variables
        )
        self.request = self._next_request()
        return self

    def __exit__(self, failure, *_):
        with self._process as process:
            if failure is None:
                self._send(self.answer(None, None))
                assert self._next_request(may_end=True) is None
                assert process.wait() == 0, self._log.read_text()
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def start(self, command, variables):
        folders = [Path(shutil.which(name)).parent for name in ("git-apply-tagged", "git", "node")]
        environment = variables | {
            "HOME": self.home,
            "TMPDIR": self.home / "tmp",
            "PATH": ":".join(map(str, [*folders, "/usr/bin", "/bin"])),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        # A login shell sets PATH anew.
        self.save(".profile", f"PATH={environment['PATH']}")
        alone = ["unshare", "-n"] if os.getuid() == 0 else ["unshare", "-rn"]
        with self._log.open("a") as log:
            return subprocess.Popen(
                [*alone, "env", "-i", *(f"{k}={v}" for k, v in environment.items()), *command],
                cwd=self._folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )

    def call(self, kind, tool, arguments):
        self._calls += 1
        self._send(self.answer(tool, arguments))
        self.request = self._next_request()
        return self.result(self.request)

    def save(self, name, content):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def _send(self, answer):
        print(json.dumps(answer), file=self._process.stdin, flush=True)

    def _next_request(self, may_end=False):
        """Skip the requests without tools, such as for a title."""
        while line := self._process.stdout.readline():
            body = json.loads(line)["body"]
            if self.is_main(body):
                return body
            self._send(self.answer(None, None))
        assert may_end, self._log.read_text()
        return None

    def is_main(self, body):
        return bool(body.get("tools"))


class AnthropicWire(RealClient):
    def answer(self, tool, arguments):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {
            "id": f"msg_{self._calls}_{bool(tool)}",
            "type": "message",
            "role": "assistant",
            "model": "m",
        }
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        if tool:
            block = {"type": "tool_use", "id": f"toolu_{self._calls}", "name": tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        reason = {"stop_reason": "tool_use" if tool else "end_turn"}
        return stream(
            {"type": "message_start", "message": message | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": reason, "usage": usage},
            {"type": "message_stop"},
        )

    def result(self, body):
        messages = body["messages"]
        last = max(at for at, message in enumerate(messages) if message["role"] == "assistant")
        return text_of([message["content"] for message in messages[last + 1 :]])


class Claude(AnthropicWire):
    name = "claude"

    def set_up(self):
        program = PACKAGES / "@anthropic-ai/claude-code-linux-x64/claude"
        off = ("TELEMETRY", "ERROR_REPORTING", "AUTOUPDATER")
        variables = {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": KEY}
        variables |= {f"DISABLE_{name}": 1 for name in off}
        allowed = [
            "--permission-mode",
            "acceptEdits",
            "--allowedTools",
            "Bash",
            "Grep",
            "mcp__apply-tagged",
        ]
        return [
            program,
            "-p",
            "go",
            *["--continue"] * self.resumes,
            *self.options,
            *allowed,
        ], variables | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": 1}


class Opencode(AnthropicWire):
    name = "opencode"

    def set_up(self):
        provider = {"npm": "@ai-sdk/anthropic", "options": {"baseURL": f"{URL}/v1", "apiKey": KEY}}
        config = {"provider": {"fake": provider | {"models": {"m": {}}}}, "model": "fake/m"}
        self.save(
            ".config/opencode/opencode.json", config | {"autoupdate": False, "share": "disabled"}
        )
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")
        variables = {f"OPENCODE_DISABLE_{name}": 1 for name in off} | {"npm_config_offline": "true"}
        return [
            PACKAGES / "opencode-linux-x64/bin/opencode",
            "run",
            *["--continue"] * self.resumes,
            *self.options,
            "--title",
            "t",
            "go",
        ], variables


class Copilot(AnthropicWire):
    """Its tools depend on the model's name. It cannot write over a file, so it runs no races."""

    name = "copilot"
    model = "claude-sonnet-4.5"

    def set_up(self):
        self.save(".copilot/config.json", {"trustedFolders": [str(self.repo.path)]})
        given = {"OFFLINE": "true", "AUTO_UPDATE": "false", "MODEL": self.model}
        given |= {"PROVIDER_BASE_URL": URL, "PROVIDER_TYPE": "anthropic", "PROVIDER_API_KEY": KEY}
        command = [PACKAGES / "@github/copilot-linux-x64/copilot", "-p", "go", "--allow-all-tools"]
        return command, {f"COPILOT_{name}": value for name, value in given.items()}

    def shell(self, command):
        return self.call("shell", "bash", {"command": command, "description": "Run it."})

    def read(self, path):
        return self.call("read", "view", {"path": str(self.repo.path / path)})

    def edit(self, path, old, new):
        given = {"path": str(self.repo.path / path), "old_str": old, "new_str": new}
        return self.call("edit", "edit", given)


class Gemini(RealClient):
    name = "gemini"

    def set_up(self):
        self.save(".gemini/trustedFolders.json", {str(self.repo.path): "TRUST_FOLDER"})
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "telemetry": {"enabled": False},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "model": {"disableLoopDetection": True},
        }
        self.save(".gemini/settings.json", settings)
        program = ["node", PACKAGES / "@google/gemini-cli/bundle/gemini.js", "-m", "gemini-2.5-pro"]
        variables = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": URL}
        program += ["--resume", "latest"] * self.resumes
        return [*program, "--approval-mode", "yolo", "-p", "go"], variables

    def answer(self, tool, arguments):
        part = {"functionCall": {"name": tool, "args": arguments}} if tool else {"text": "Done."}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return f"data: {json.dumps({'candidates': [candidate]})}\n\n"

    def result(self, body):
        return text_of(body["contents"][-1]["parts"])


class Codex(RealClient):
    """It runs in its sandbox, in which `.git` is read-only unless `writes_git` is set."""

    name = "codex"
    program = PACKAGES / "@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex"
    writes_git = True

    def set_up(self):
        config = f"""
model_provider = "fake"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}
projects."{self.repo.path}".trust_level = "trusted"
[model_providers.fake]
name = "fake"
base_url = "{URL}/v1"
env_key = "FAKE_KEY"
wire_api = "responses"
"""
        self.save(".codex/config.toml", config)
        for hook in self.listed_hooks():
            config += f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
        self.save(".codex/config.toml", config)
        options = ["--add-dir", self.repo.path / ".git"] if self.writes_git else []
        if (self.repo.path / ".codex/config.toml").exists():
            for setting in "required=true", 'tools.apply_patch.approval_mode="approve"':
                options += ["-c", f"mcp_servers.apply-tagged.{setting}"]
        options += ["resume", "--last"] * self.resumes + [*self.options]
        return [self.program, "exec", "-s", "workspace-write", *options, "go"], {"FAKE_KEY": KEY}

    def listed_hooks(self):
        greeting = {"clientInfo": {"name": "test", "version": "1"}}
        calls = [("initialize", greeting), ("hooks/list", {"cwds": [str(self._folder)]})]
        with self.start([self.program, "app-server"], {"FAKE_KEY": KEY}) as server:
            for number, (method, params) in enumerate(calls):
                request = {"id": number, "method": method, "params": params}
                print(json.dumps(request), file=server.stdin, flush=True)
                answer = next(a for a in map(json.loads, server.stdout) if a.get("id") == number)
        return answer["result"]["data"][0]["hooks"]

    def is_main(self, body):
        return True

    def answer(self, tool, arguments):
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Done."}],
        }
        if tool:
            code = f"text(await tools.{tool}({json.dumps(arguments)}))"
            item = {
                "type": "custom_tool_call",
                "name": "exec",
                "input": code,
                "call_id": f"call_{self._calls}",
            }
        response = {"id": f"response_{self._calls}"}
        return stream(
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        )

    def result(self, body):
        items = body["input"]
        last = max(at for at, item in enumerate(items) if item.get("type") == "custom_tool_call")
        return text_of(items[last + 1 :]).replace("\\n", "\n")


REAL = {client.name: client for client in (Claude, Codex, Gemini, Opencode)}
