"""Between a file's bytes in the worktree and those that git stores.

Patches, anchors and bases all speak of the stored form. Git runs the filters, because libgit2
ignores external ones and `working-tree-encoding`.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from gitpatch.anchors import split_lines
from gitpatch.engine.files import blob_id, parents
from gitpatch.engine.linemap import diff_blocks
from gitpatch.engine.splices import ending_near
from gitpatch.errors import failure
from gitpatch.repo import disk
from gitpatch.repo.config import as_boolean
from gitpatch.repo.git import Git, git_failure, nul_joined, nul_split
from gitpatch.repo.index import Index
from gitpatch.repo.interface import Repository

_REWRITING = ("filter", "ident", "working-tree-encoding")
_ENDINGS = ("text", "eol", "crlf")
_UNSET = ("unspecified", "unset")
# Where one of these occurs, git may take the file for binary.
_NOT_PLAIN_TEXT = re.compile(rb"[\x00-\x07\x0b\x0e-\x1a\x1c-\x1f\x7f]|\r(?!\n)")


class Converter:
    def __init__(self, repository: Repository, top: str, index: Index) -> None:
        self._repository = repository
        self._top = top
        self._index = index
        self._expected: set[str] = set()
        self._attributes: dict[str, dict[str, str]] = {}
        self._rules: dict[str, bytes] = {}
        autocrlf = repository.config.get("core.autocrlf") or "false"
        self._autocrlf = as_boolean(autocrlf) is not False

    def expect(self, paths: Iterable[str]) -> None:
        """Name the paths to come, so that one git process can answer for all of them."""
        self._expected.update(paths)

    def to_git(self, path: str, raw: bytes) -> tuple[bytes, tuple[str, ...]]:
        """The stored form, and other ids that a patch may know this content by."""
        if self._is_rewritten(path):
            return self._clean(path, raw), ()
        if b"\r" not in raw or not self._converts_endings(path):
            return raw, ()
        data = (
            self._clean(path, raw) if _NOT_PLAIN_TEXT.search(raw) else raw.replace(b"\r\n", b"\n")
        )
        algorithm = self._repository.layout.algorithm
        if self._keeps_committed_crlf(path):
            return raw, (blob_id(data, algorithm),)
        return data, (blob_id(raw, algorithm),)

    def to_worktree(self, path: str, data: bytes, old: tuple[bytes, bytes] | None) -> bytes:
        """`old` is the file that `data` was made from: in the worktree, then as stored."""
        rewritten = self._is_rewritten(path)
        if old and b"\n" in old[0] and not rewritten:
            # A checkout would also change the endings of lines that no hunk touched.
            return data if old[0] == old[1] else _with_endings_of(*old, data)
        if rewritten or (b"\n" in data and self._may_add_carriage_returns(path)):
            raw = self._smudge(path, data)
            return self._in_byte_order_of(old[0], raw) if old else raw
        return data

    def _is_rewritten(self, path: str) -> bool:
        if not self._may_set(path, _REWRITING):
            return False
        attributes = self._attributes_of(path)
        return any(attributes[name] not in _UNSET for name in _REWRITING)

    def _converts_endings(self, path: str) -> bool:
        if not self._may_set(path, (*_ENDINGS, "binary")):
            return self._autocrlf
        attributes = self._attributes_of(path)
        if "unset" in (attributes["text"], attributes["crlf"]):
            return False
        return self._autocrlf or any(attributes[name] not in _UNSET for name in _ENDINGS)

    def _may_add_carriage_returns(self, path: str) -> bool:
        if not self._converts_endings(path):
            return False
        native = self._repository.config.get("core.eol") == "crlf" or os.linesep != "\n"
        return self._autocrlf or native or self._attributes_of(path)["eol"] == "crlf"

    def _keeps_committed_crlf(self, path: str) -> bool:
        """Where git only guesses that a file is text, it leaves alone one stored with CRLF."""
        if self._may_set(path, _ENDINGS):
            attributes = self._attributes_of(path)
            if attributes["text"] != "auto" and any(attributes[n] not in _UNSET for n in _ENDINGS):
                return False
        entry = self._index.get(path)
        return entry is not None and b"\r\n" in (self._repository.read(entry.id) or b"")

    def _may_set(self, path: str, names: tuple[str, ...]) -> bool:
        """False if no attributes file mentions the names. That spares git reading the index."""
        if self._repository.config.has_key_starting("core.sparsecheckout", "attr.tree"):
            return True
        rules = self._rules_in(path.rpartition("/")[0])
        return bool(rules) and any(name.encode() in rules for name in names)

    def _rules_in(self, folder: str) -> bytes:
        if folder not in self._rules:
            folders = ["", *parents(folder + "/")] if folder else [""]
            files = [os.path.join(self._top, above, ".gitattributes") for above in folders]
            self._rules[folder] = self._general_rules + _read_all(files)
        return self._rules[folder]

    @cached_property
    def _general_rules(self) -> bytes:
        home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
        own = self._repository.config.get("core.attributesFile") or f"{home}/git/attributes"
        return _read_all(
            [
                os.path.join(self._repository.layout.common_dir, "info", "attributes"),
                os.path.join(self._top, os.path.expanduser(own)),
                "/etc/gitattributes",
            ]
        )

    def _attributes_of(self, path: str) -> dict[str, str]:
        if path not in self._attributes:
            stdin = nul_joined(self._expected | {path})
            self._expected = set()
            query = ("check-attr", "-z", "--stdin", *_REWRITING, *_ENDINGS)
            fields = iter(nul_split(self._repository.git.run(*query, stdin=stdin)))
            for named, attribute, value in zip(fields, fields, fields, strict=True):
                self._attributes.setdefault(named, {})[attribute] = value
        return self._attributes[path]

    def _clean(self, path: str, raw: bytes) -> bytes:
        with self._scratch_objects() as git:
            store = ("-c", "core.safecrlf=false", "hash-object", "-w", "--stdin", f"--path={path}")
            return git.run("cat-file", "blob", _filtered(git, store, path, raw).decode().strip())

    def _smudge(self, path: str, data: bytes) -> bytes:
        with self._scratch_objects() as git:
            stored = git.line("hash-object", "-w", "--no-filters", "--stdin", stdin=data)
            return _filtered(git, ("cat-file", "--filters", f"--path={path}", stored), path)

    @contextmanager
    def _scratch_objects(self) -> Iterator[Git]:
        """Git filters only what it stores, and this may be a check or an ignored file."""
        import tempfile

        with tempfile.TemporaryDirectory(prefix="apply-tagged-") as folder:
            objects = os.path.join(self._repository.layout.common_dir, "objects")
            yield self._repository.git.having(
                GIT_OBJECT_DIRECTORY=folder, GIT_ALTERNATE_OBJECT_DIRECTORIES=objects
            )

    @staticmethod
    def _in_byte_order_of(old: bytes, new: bytes) -> bytes:
        """For plain `UTF-16`, git writes this machine's byte order, whatever the file had."""
        marks = {b"\xff\xfe", b"\xfe\xff"}
        if {old[:2], new[:2]} != marks or len(new) % 2:
            return new
        swapped = bytearray(new)
        swapped[0::2], swapped[1::2] = new[1::2], new[0::2]
        return bytes(swapped)


def _filtered(git: Git, args: tuple[str, ...], path: str, stdin: bytes = b"") -> bytes:
    outcome = git.attempt(*args, stdin=stdin)
    if outcome.status:
        raise git_failure(args, outcome)
    # When a filter or an encoding fails, git complains and passes the bytes through unchanged.
    if re.search(r"^error: (?:failed to encode|external filter|BOM)", outcome.complaint, re.M):
        hint = "mend the file's filter or encoding, which .gitattributes names"
        raise failure("io", f"git cannot convert it: {outcome.complaint.strip()}", hint, path=path)
    return outcome.output


def _read_all(files: list[str]) -> bytes:
    found = b""
    for file in files:
        if os.access(file, os.R_OK):
            with suppress(OSError):
                found += disk.read_bytes(file)
    return found


def _with_endings_of(old_raw: bytes, old: bytes, new: bytes) -> bytes:
    raw_lines, new_lines = split_lines(old_raw), split_lines(new)
    result: list[bytes] = []
    done = 0
    for block in diff_blocks(old, new):
        ending = ending_near(raw_lines, min(block.old_start, max(block.old_end - 1, 0)))
        result += raw_lines[done : block.old_start]
        result += (
            line[:-1] + ending if line.endswith(b"\n") and not line.endswith(b"\r\n") else line
            for line in new_lines[block.new_start : block.new_end]
        )
        done = block.old_end
    return b"".join(result + raw_lines[done:])
