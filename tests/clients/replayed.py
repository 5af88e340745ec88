"""Stand in for a client, with the payloads that the real one sent.

`data/payloads/` holds them, from the versions in `package.json`. Only their paths were changed.
"""

import json
import re
from itertools import count

from support import DATA

from clients.tools import Tools
from gitpatch.clients.settings import hook_command

SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
numbers = count()


class Replayed(Tools):
    skips_the_shell = False
    """Start the command without the scripts in front of it, which is quicker."""

    def __init__(self, name, repo, session="one", **more):
        super().__init__(repo)
        self.name, self.session = name, session
        self.more = more
        """Fields for each payload."""
        self.faults = []
        """What the person was told."""
        self.captured = json.loads((DATA / "payloads" / f"{name}.json").read_text())

    def __enter__(self):
        self.hook("start")
        return self

    def __exit__(self, *_):
        pass

    def call(self, kind, tool, arguments):
        call = self.begin(kind, tool, arguments)
        if call.denial:
            return call.denial
        output = call.run()
        return f"{output}\n{call.end()}"

    def begin(self, kind, tool, arguments):
        return Call(self, kind, tool, arguments)

    def only_begin(self, step, *args):
        """Return a call that has been announced, and has not run."""
        self.call = self.begin
        try:
            return getattr(self, step)(*args)
        finally:
            del self.call

    @property
    def writer(self):
        """Its name in the log."""
        return json.loads(self.shell("git apply-tagged status --json").split("\n")[0])["me"]

    def hook(self, moment, fields=None):
        """Run the commands that the settings give, and return what the model is told."""
        if moment not in self.captured:
            return ""
        session = "sessionID" if self.name == "opencode" else "session_id"
        payload = self.captured[moment] | {"cwd": str(self.repo.path), session: self.session}
        payload |= (fields or {}) | self.more
        said = []
        for command in self._commands(payload):
            variables = {"CLAUDE_PROJECT_DIR": str(self.repo.path)}
            given = {"stdin": json.dumps(payload), "env": variables}
            if self.skips_the_shell:
                done = self.repo.tool("hook", self.name, **given)
            else:
                done = self.repo.run("sh", "-c", command, **given)
            assert done.err == ""
            answer = done.json if done.out else {}
            answer |= answer.pop("hookSpecificOutput", {})
            assert {answer.get("permissionDecision"), answer.get("decision")} <= {"deny", None}
            keys = ("permissionDecisionReason", "reason", "denial", "additionalContext", "context")
            self.faults += [answer[key] for key in ("systemMessage", "fault") if key in answer]
            said += [answer[key] for key in keys if key in answer]
        return "\n".join(said)

    def _commands(self, payload):
        if self.name == "opencode":
            return [hook_command(self.name)]
        groups = json.loads(self.repo.read(SETTINGS[self.name]))["hooks"][
            payload["hook_event_name"]
        ]
        matching = (
            g for g in groups if re.fullmatch(g.get("matcher", ""), payload.get("tool_name", ""))
        )
        return [hook["command"] for group in matching for hook in group["hooks"]]


class Call:
    def __init__(self, agent, kind, tool, arguments):
        self._agent, self._kind, self._tool = agent, kind, tool
        self._id = f"call-{next(numbers)}"
        if agent.name == "codex" and kind != "mcp":
            tool = "Bash" if kind == "shell" else tool
            arguments = {"command": arguments["cmd"] if kind == "shell" else arguments}
        self._given = arguments
        self._fields = {
            "opencode": {"tool": tool, "args": arguments, "callID": self._id},
            "gemini": {"tool_name": tool, "tool_input": arguments},
        }.get(agent.name, {"tool_name": tool, "tool_input": arguments, "tool_use_id": self._id})
        self.output, self.status = "", 0
        self.denial = agent.hook(f"{kind} before", self._fields)

    def run(self):
        self.output = getattr(self, f"_{self._kind}")(*self._given.values()) or ""
        return self.output

    def end(self, **response):
        name, output = self._agent.name, self.output
        if name == "claude" and self.status:
            return self._agent.hook("shell failed", self._fields | {"error": output})
        key = "result" if name == "opencode" else "tool_response"
        lines = output.count("\n")
        filled = {
            ("claude", "read"): {"file": {"startLine": 1, "numLines": lines}},
            ("claude", "shell"): {"stdout": output},
            ("opencode", "read"): {"metadata": {"display": {"lineStart": 1, "lineEnd": lines}}},
            ("opencode", "shell"): {"output": output},
        }.get((name, self._kind), {"llmContent": output} if name == "gemini" else {})
        captured = self._agent.captured[f"{self._kind} after"][key]
        if self._kind == "mcp":
            answer = json.dumps(output)[1:-1]
            filled = json.loads(re.sub(r"--- a/g .*?\|x", lambda _: answer, json.dumps(captured)))
        else:
            filled = captured | filled | response if isinstance(captured, dict) else output
        return self._agent.hook(f"{self._kind} after", self._fields | {key: filled})

    def _read(self, path):
        return self._agent.repo.read(path)

    def _write(self, path, content):
        (file := self._agent.repo.path / path).parent.mkdir(exist_ok=True)
        file.write_text(content)

    def _edit(self, path, old, new, *_):
        if (text := self._read(path)).count(old) == 1:
            self._write(path, text.replace(old, new))

    def _patch(self, text):
        _, header, *body, _ = text.split("\n")
        action, path = re.fullmatch(r"\*\*\* (\w+) File: (.*)", header).groups()
        old, new = ("".join(f"{s[1:]}\n" for s in body if s[0] in signs) for signs in (" -", " +"))
        if action == "Update":
            self._write(path, f"\n{self._read(path)}".replace(f"\n{old}", f"\n{new}", 1)[1:])
        else:
            self._agent.repo.write({path: new if action == "Add" else None})

    def _shell(self, command):
        variables = {
            "claude": {"CLAUDE_CODE_SESSION_ID": self._agent.session},
            "codex": {"CODEX_SESSION_ID": self._agent.session},
            "gemini": {"GEMINI_CLI": "1", "GIT_CONFIG_PARAMETERS": "'core.hooksPath='"},
            "opencode": {"GIT_APPLY_TAGGED_CALL": self._id},
        }[self._agent.name]
        done = self._agent.repo.run("sh", "-c", command, env=variables, status=None)
        self.status = done.status
        return done.out + done.err

    def _mcp(self, value):
        if self._tool.endswith("apply_patch"):
            return self._agent.repo.tool("--agent", self._agent.name, stdin=value).out
        return self._agent.repo.tool("show", value).out
