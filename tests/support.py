"""Real repositories, and the real command."""

import json
import os
import pty
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

import gitpatch

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
LOG = ".git/apply-tagged/log.sqlite"
LINES = "".join(f"line {number}\n" for number in range(1, 21))
"""The file `f` of the fixture `hooked`."""
FIVE = "one\ntwo\nthree\nfour\nfive\n"
THREE_TO_3 = "--- a/f\n+++ b/f\n@@ -2,3 +2,3 @@\n two\n-three\n+3\n four\n"
FIVE_WITH_3 = FIVE.replace("three", "3")


def printed_command(text):
    """The first of our commands that a message names."""
    return re.search("`(git apply-tagged [^`]*)`", text)[1]


def as_bytes(text):
    return text.encode(errors="surrogateescape") if isinstance(text, str) else text


def git_marks(*version):
    printed = subprocess.run(["git", "version"], capture_output=True, text=True, check=True).stdout
    found = tuple(map(int, re.findall(r"\d+", printed)[:2]))
    wanted = ".".join(map(str, version))
    skip = pytest.mark.skipif(
        found < version, reason=f"needs git {wanted}; this is {printed.strip()}"
    )
    return pytest.mark.git_version, skip


def needs_git(*version):
    chosen, skip = git_marks(*version)
    return lambda test: chosen(skip(test))


def modify(path, old, new, line=1):
    return f"--- a/{path}\n+++ b/{path}\n@@ -{line} +{line} @@\n-{old}\n+{new}\n"


def create(path, text="new"):
    return f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{text}\n"


def delete(path, text):
    return f"--- a/{path}\n+++ /dev/null\n@@ -1 +0,0 @@\n-{text}\n"


def outcome(repo, before, patch, **options):
    """The new content of `f`, or the first error's code."""
    repo.write({"f": before})
    files = repo.files()
    try:
        gitpatch.apply(patch, repo.path, **options)
    except gitpatch.GitPatchError as error:
        assert repo.files() == files
        return error.code
    return repo.read("f")


def upstream(repo, old, new, name="f"):
    """Someone else's commit, on the branch `upstream`."""
    repo.git("checkout", "-qb", "upstream")
    repo.substitute(name, old, new)
    repo.commit("theirs")
    repo.git("checkout", "-q", "-")


def rejection(repo, *args):
    head = repo.git("rev-parse", "HEAD")
    said = repo.run("git", "commit", "-qm", "x", *(args or ["-a"]), status=1).err
    assert repo.git("rev-parse", "HEAD") == head
    return said


def use_pre_commit_framework(repo, more=""):
    """The framework reads our manifest. Only `language` differs, so that nothing is downloaded."""
    manifest = (ROOT / ".pre-commit-hooks.yaml").read_text().replace(": python", ": system")
    source = Repo.init(repo.path.with_name("source"))
    revision = source.commit_files({".pre-commit-hooks.yaml": manifest})
    hooks = ", ".join(f"{{id: {name}}}" for name in re.findall(r"- id: (.*)", manifest))
    config = (
        "default_install_hook_types: [pre-commit, post-commit, commit-msg, post-rewrite]\n"
        f"repos:\n{more}- repo: {source.path}\n  rev: {revision}\n  hooks: [{hooks}]\n"
    )
    repo.commit_files({".pre-commit-config.yaml": config})
    repo.run("pre-commit", "install")


def script(text):
    return {"text": f"#!/bin/sh\n{text}\n", "mode": "755"}


def needs_program(name):
    return pytest.mark.skipif(not shutil.which(name), reason=f"needs {name}")


class Run:
    def __init__(self, done):
        self.status = done.returncode
        self.raw = done.stdout
        self.out = done.stdout.decode(errors="surrogateescape")
        self.err = done.stderr.decode(errors="surrogateescape")

    @property
    def json(self):
        return json.loads(self.raw)


class Repo:
    """A folder, which need not be a repository."""

    warm = None
    """The server that runs the command, unless the test is marked `installed`."""

    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def init(cls, path, *options):
        path.mkdir(parents=True)
        repo = cls(path)
        repo.git("init", "-q", *options)
        return repo

    def __truediv__(self, name):
        return Repo(self.path / name)

    def run(self, *command, stdin=b"", status=0, env=None, through=None):
        """`status` is the exit status to insist on; None accepts any."""
        words, environment = [str(word) for word in command], os.environ | (env or {})
        if through:
            done = Run(through.run(words, self.path, as_bytes(stdin), environment))
        else:
            options = {"cwd": self.path, "env": environment, "capture_output": True, "timeout": 300}
            done = Run(subprocess.run(words, input=as_bytes(stdin), **options))
        assert "Traceback" not in done.err, done.err
        assert status in (None, done.status), f"exit {done.status}\n{done.out}{done.err}"
        return done

    def git(self, *args, **options):
        return self.run("git", *args, **options).out.strip()

    def tool(self, *args, **options):
        if self.warm:
            return self.run(*args, through=self.warm, **options)
        return self.run("git", "apply-tagged", *args, **options)

    def on_terminal(self, *command, env=None):
        """Everything that the command prints to a terminal."""
        ours, theirs = pty.openpty()
        environment = os.environ | {"TERM": "xterm", "GIT_PAGER": "cat"} | (env or {})
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        with subprocess.Popen(command, cwd=self.path, env=environment, **streams):
            os.close(theirs)
            printed = b""
            # Linux reports the closed terminal as an error.
            with suppress(OSError):
                while chunk := os.read(ours, 65536):
                    printed += chunk
        os.close(ours)
        return printed.decode(errors="replace").replace("\r\n", "\n")

    def apply(self, patch, *args, **options):
        return self.tool("--json", *args, stdin=patch, **options).json

    def refuse(self, patch, *args, status=1, **options):
        """The errors of an apply that must fail and change nothing."""
        before = self.snapshot()
        done = self.tool("--json", *args, stdin=patch, status=status, **options)
        assert self.snapshot() == before
        assert done.err.endswith("Nothing was written.\n")
        assert done.json["ok"] is False
        return done.json["errors"]

    def codes(self, patch, *args, **options):
        return [error["code"] for error in self.refuse(patch, *args, **options)]

    def write(self, files):
        """A file is text, `{"text", "mode"}`, `{"link"}`, or None to remove it."""
        for name, content in files.items():
            path = self.path / name
            if path.is_symlink() or content is None:
                path.unlink()
            if content is None:
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            spec = content if isinstance(content, dict) else {"text": content}
            if "link" in spec:
                path.symlink_to(spec["link"])
            else:
                path.write_bytes(as_bytes(spec["text"]))
            if "mode" in spec:
                path.chmod(int(spec["mode"], 8))

    def read(self, name):
        return (self.path / name).read_bytes().decode(errors="surrogateescape")

    def substitute(self, name, old, new):
        """An edit made by hand."""
        assert old in self.read(name)
        self.write({name: self.read(name).replace(old, new, 1)})

    def commit(self, message="change", *args):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message, *args)
        return self.git("rev-parse", "HEAD")

    def commit_files(self, files, message="files"):
        self.write(files)
        return self.commit(message)

    def files(self):
        """The worktree: each file's bytes and permissions, each link's target, each folder."""
        found = {}
        for folder, folders, names in os.walk(self.path):
            folders[:] = [name for name in folders if name != ".git"]
            for path in (Path(folder, name) for name in folders + names if name != ".git"):
                name = str(path.relative_to(self.path))
                if path.is_symlink():
                    found[name] = os.readlink(path)
                else:
                    found[name] = (path.is_file() and path.read_bytes(), path.stat().st_mode)
        return found

    def snapshot(self):
        return self.files(), self.git("ls-files", "-sv", status=None)

    def base(self, name):
        return self.git("hash-object", "--", name)[:12]

    def anchor(self, name, line):
        return gitpatch.ref(self.read(name).split("\n")[line - 1], line)

    def edit(self, name, line, *new, op="replace", base=False):
        """An anchored patch against the file as it is now."""
        header = f"--- a/{name} (base {self.base(name)})" if base else f"--- a/{name}\n+++ b/{name}"
        body = "".join(f"+{text}\n" for text in new)
        return f"{header}\n@@ {op} {self.anchor(name, line)} @@\n{body}"

    def patch_line(self, line, *new, name="f", op="replace"):
        return self.apply(self.edit(name, line, *new, op=op))

    def pending(self):
        return self.tool("status", "--json").json["pending"]

    def writers(self):
        """Each changed file's lines by writer."""
        return {
            file["path"]: file["writers"] for file in self.tool("status", "--json").json["files"]
        }

    def steps(self, *args):
        return self.tool("log", "--json", *args).json["steps"]

    def sql(self, statement, *values):
        """Look into the log, or harm it."""
        with closing(sqlite3.connect(self.path / LOG, isolation_level=None)) as connection:
            return connection.execute(statement, values).fetchall()

    def open_calls(self):
        return self.sql("SELECT * FROM calls")

    def note(self, revision="HEAD"):
        text = self.git("notes", "--ref", "apply-tagged", "show", revision, status=None)
        return [json.loads(line) for line in text.split("\n") if line]

    def verify(self, *args):
        """Each commit's status and coverage, oldest first."""
        done = self.tool("verify", "--json", *args, status=None)
        assert done.status == (0 if done.json["ok"] else 1), done.err
        return [(commit["status"], commit["coverage"]) for commit in done.json["commits"]]

    def clone(self, name, *options):
        target = self.path.parent / name
        self.git("clone", "-q", *options, self.path.as_uri(), target)
        return Repo(target)

    def fresh_clone(self):
        """Return a new repository with only what a clone gets: HEAD's history, and the notes."""
        shutil.rmtree(self.path.parent / "ci", ignore_errors=True)
        clone = Repo.init(self.path.parent / "ci", "--bare", "--template=", self._object_format())
        clone.git("fetch", "-q", self.path, "HEAD:refs/heads/main", "refs/notes/*:refs/notes/*")
        return clone

    def verify_published(self, *args):
        return self.fresh_clone().verify(*args)

    def _object_format(self):
        return "--object-format=" + ("sha256" if "sha256" in self.read(".git/config") else "sha1")
