"""Each client's own tools, as a model would call them."""


def envelope(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def signed(sign, text):
    return [sign + line for line in text.splitlines()]


class Tools:
    """The steps of a task. A subclass says, in `call`, who carries out a tool call."""

    name = ""

    def __init__(self, repo):
        self.repo = repo

    def call(self, kind, tool, arguments):
        """Return what the model is told."""
        raise NotImplementedError

    def shell(self, command):
        tool, key = {
            "claude": ("Bash", "command"),
            "codex": ("exec_command", "cmd"),
            "gemini": ("run_shell_command", "command"),
            "opencode": ("bash", "command"),
        }[self.name]
        return self.call("shell", tool, {key: command})

    def unforeseen(self, command):
        """Run a command that discards `f`. The guard takes that for safe once it is copied."""
        return self.shell(f"cp f /dev/null; {command}")

    def read(self, path):
        if self.name == "codex":
            return self.shell(f"cat {path}")
        tool = {"claude": "Read", "gemini": "read_file", "opencode": "read"}[self.name]
        return self.call("read", tool, self._file(path))

    def write(self, path, content):
        if self.name == "codex":
            return self.patch(f"*** Add File: {path}", *signed("+", content))
        tool = {"claude": "Write", "gemini": "write_file", "opencode": "write"}[self.name]
        return self.call("write", tool, self._file(path) | {"content": content})

    def edit(self, path, old, new):
        if self.name == "codex":
            return self.patch(
                f"*** Update File: {path}", "@@", *signed("-", old), *signed("+", new)
            )
        if self.name == "opencode":
            return self.call(
                "edit", "edit", self._file(path) | {"oldString": old, "newString": new}
            )
        given = self._file(path) | {"old_string": old, "new_string": new}
        if self.name == "gemini":
            return self.call("edit", "replace", given | {"instruction": "Change it."})
        return self.call("edit", "Edit", given)

    def delete(self, path):
        if self.name == "codex":
            return self.patch(f"*** Delete File: {path}")
        return self.shell(f"rm {path}")

    def patch(self, *lines):
        return self.call("patch", "apply_patch", envelope(*lines))

    def own_tool(self, tool, **arguments):
        prefix = {
            "claude": "mcp__apply-tagged__",
            "codex": "mcp__apply_tagged__",
            "gemini": "mcp_apply-tagged_",
            "opencode": "apply-tagged_",
        }[self.name]
        return self.call("mcp", prefix + tool, arguments)

    def _file(self, path):
        return {"filePath" if self.name == "opencode" else "file_path": str(self.repo.path / path)}
