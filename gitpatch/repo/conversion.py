"""Convert between a file's bytes in the worktree and those that git stores.

Git looks up the attributes and runs the filters. libgit2 reads other attributes files than git, and
ignores external filters and `working-tree-encoding`.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from gitpatch.anchors import ending_near, split_lines
from gitpatch.engine.files import ExternalFilter, blob_id, parents
from gitpatch.engine.linemap import diff_blocks
from gitpatch.errors import failure
from gitpatch.lazy import regex
from gitpatch.repo import disk
from gitpatch.repo.config import as_boolean
from gitpatch.repo.git import Git, git_failure, nul_joined, nul_split
from gitpatch.repo.index import Index
from gitpatch.repo.interface import Repository
from gitpatch.repo.remembered import remembered, system_files, user_file

_REWRITING = ("filter", "ident", "working-tree-encoding")
_ENDINGS = ("text", "eol", "crlf")
_NO_ATTRIBUTES = dict.fromkeys((*_REWRITING, *_ENDINGS, "whitespace"), "unspecified")
_REMEMBERED_PATHS = 16
_UNSET = ("unspecified", "unset")
# Where one of these occurs, git may take the file for binary.
_NOT_PLAIN_TEXT = regex(rb"[\x00-\x07\x0b\x0e-\x1a\x1c-\x1f\x7f]|\r(?!\n)")


class Converter:
    """Applies line endings, encodings and filters to the files of one worktree."""

    def __init__(self, repository: Repository, index: Index) -> None:
        self._repository = repository
        self._index = index
        self._expected: set[str] = set()
        self._attributes: dict[str, dict[str, str]] = {}
        autocrlf = repository.config.get("core.autocrlf") or "false"
        self._autocrlf = as_boolean(autocrlf) is not False
        self._has_filters = repository.config.has_key_starting("filter.")

    def expect(self, paths: Iterable[str]) -> None:
        """Name the paths to come, so that one git process can answer for all of them."""
        self._expected.update(paths)

    def to_git(self, path: str, raw: bytes) -> tuple[bytes, tuple[str, ...]]:
        """Return the stored form, and other ids that a patch may know this content by."""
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
        """Return the bytes to write for `data`. `old` is its source: on disk, and as stored."""
        rewritten = self._is_rewritten(path)
        if old and b"\n" in old[0] and not rewritten:
            # A checkout would also change the endings of lines that no hunk touched.
            return data if old[0] == old[1] else _with_endings_of(*old, data)
        if rewritten or (b"\n" in data and self._may_add_carriage_returns(path)):
            raw = self._smudge(path, data)
            return self._in_byte_order_of(old[0], raw) if old else raw
        return data

    def filter_of(self, path: str) -> ExternalFilter | None:
        """Return the program that `.gitattributes` and the config put between the two forms."""
        driver = self.attribute(path, "filter") if self._has_filters else "unspecified"
        if driver in _UNSET:
            return None
        config = self._repository.config
        if any(config.get(f"filter.{driver}.{job}") for job in ("clean", "smudge", "process")):
            return ExternalFilter(partial(self._clean, path), partial(self._smudge, path))
        return None

    def attribute(self, path: str, name: str) -> str:
        """Return `set`, `unset`, `unspecified` or the value of an attribute that we ask for."""
        return self._attributes_of(path)[name]

    def _is_rewritten(self, path: str) -> bool:
        attributes = self._attributes_of(path)
        return attributes is not _NO_ATTRIBUTES and any(
            attributes[name] not in _UNSET for name in _REWRITING
        )

    def _converts_endings(self, path: str) -> bool:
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
        """Whether git leaves CRLF alone: the file was stored with it, and is text only by guess."""
        attributes = self._attributes_of(path)
        if attributes["text"] != "auto" and any(attributes[n] not in _UNSET for n in _ENDINGS):
            return False
        entry = self._index.get(path)
        return entry is not None and b"\r\n" in (self._repository.read(entry.id) or b"")

    def _attributes_of(self, path: str) -> dict[str, str]:
        if path not in self._attributes:
            paths, self._expected = frozenset(self._expected | {path}), set()
            self._attributes |= (
                self._look_up(paths) if len(paths) > _REMEMBERED_PATHS else self._recall(paths)
            )
        return self._attributes[path]

    def _look_up(self, paths: Iterable[str]) -> dict[str, dict[str, str]]:
        # Asked for all, git names only the attributes that are specified.
        fields = iter(
            nul_split(
                self._repository.git.run(
                    "check-attr", "-z", "--stdin", "--all", stdin=nul_joined(paths)
                )
            )
        )
        found = dict.fromkeys(paths, _NO_ATTRIBUTES)
        for named, attribute, value in zip(fields, fields, fields, strict=True):
            found[named] = found.get(named, _NO_ATTRIBUTES) | {attribute: value}
        return found

    def _recall(self, paths: frozenset[str]) -> dict[str, dict[str, str]]:
        layout, config = self._repository.layout, self._repository.config

        def sources(answer: object) -> list[str]:
            folders = {folder for path in paths for folder in ("", *parents(path))}
            chosen = config.get("core.attributesFile")
            users = (
                os.path.join(layout.top or "", os.path.expanduser(chosen))
                if chosen
                else user_file("attributes")
            )
            files = [os.path.join(layout.top or "", folder, ".gitattributes") for folder in folders]
            return [
                *files,
                f"{layout.common_dir}/info/attributes",
                users,
                *system_files("gitattributes"),
            ]

        # Git falls back on the index, and on a tree if the config names one. A config that was read
        # anew is another object.
        index = disk.status(layout.index_file)
        question = (paths, config, index and (index.st_ino, index.st_size, disk.changed_ns(index)))
        if config.get("attr.tree") or "GIT_ATTR_SOURCE" in os.environ:
            return self._look_up(paths)
        return remembered(question, sources, partial(self._look_up, paths))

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
        """Yield a git with a temporary object store. Git filters only what it stores."""
        import tempfile

        with tempfile.TemporaryDirectory(prefix="apply-tagged-") as folder:
            objects = os.path.join(self._repository.layout.common_dir, "objects")
            yield self._repository.git.with_env(
                GIT_OBJECT_DIRECTORY=folder, GIT_ALTERNATE_OBJECT_DIRECTORIES=objects
            )

    @staticmethod
    def _in_byte_order_of(old: bytes, new: bytes) -> bytes:
        """Give UTF-16 text the byte order of the old file. Git writes this machine's."""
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
    if re.search(r"^error: (?:failed to encode|external filter|BOM)", outcome.stderr, re.M):
        hint = "mend the file's filter or encoding, which .gitattributes names"
        raise failure("io", f"git cannot convert it: {outcome.stderr.strip()}", hint, path=path)
    return outcome.stdout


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
