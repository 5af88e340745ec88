"""The reader for unified diffs, with or without git's headers and anchors."""

import re

from gitpatch.errors import Notice
from gitpatch.patch import git_header, hunk_body
from gitpatch.patch.cursor import EMPTY_LINES, FENCE, Cursor, quoted
from gitpatch.patch.hunk_header import Header, build_hunk, read_header
from gitpatch.patch.model import Action, Dialect, Diff, Hunk, Patch, Section, is_empty_blob
from gitpatch.patch.names import MAX_HEADER_LENGTH, Label, read_label

_MAIL = re.compile(rb"From \S+ +\w{3} \w{3} [ \d]\d |commit [0-9a-f]{40}")
_DIFF_FENCE = re.compile(rb"[`~]+\s*(?:diff|patch|udiff)\b")
_PROSE_DASH = re.compile(rb"- \S|-{3,}\s*$")
_BETWEEN_FILES = (b"diff ", b"Index: ", b"Only in ", b"Common subdirectories: ", b"====")
_UNAPPLIABLE = {
    re.compile(rb"Binary files .* differ\s*$"): "write it with `git diff --binary`",
    re.compile(rb"diff --(?:cc|combined) "): "diff the merge against one parent",
    re.compile(rb"\*{15}\s*$"): "write a unified diff, with `diff -u`",
    re.compile(rb"\*\*\* (?:Begin Patch|\w+ File:)"): "send each dialect as a patch of its own",
    re.compile(rb'\[?\s*\{\s*"(?:path|edits)"'): "send each dialect as a patch of its own",
    re.compile(rb"Submodule \S+ [0-9a-f]+\.\.+[0-9a-f]+"): "write it with --submodule=short",
    re.compile(rb"File \S+ is a .* while file |Symbolic links .* differ"): "use `git diff`",
}
_HUNK_FORMS = "see the hunk forms in `git apply-tagged apply -h`"


def read_unified(cursor: Cursor, recount: bool) -> Patch:
    return _Reader(cursor, recount).read()


class _Reader:
    def __init__(self, cursor: Cursor, recount: bool) -> None:
        self.cursor = cursor
        self.recount = recount
        self.diffs: list[Diff] = []
        self.sections: list[Section] = []
        self.warnings: list[Notice] = []
        # The section that hunks are added to, and the line it started on.
        self.section: Section | None = None
        self.section_at = 0
        self.hunks: list[Hunk] = []
        self.fenced = False
        # Whether a `+` or `-` line out here would be part of a hunk that was cut in two.
        self.expects_no_changes = False

    def read(self) -> Patch:
        cursor = self.cursor
        while line := cursor.peek():
            if line.startswith(b"@@"):
                self._read_hunk()
            elif line.startswith(b"diff --git "):
                self._read_git_header()
            elif hunk_body.starts_section(cursor, cursor.at):
                self._read_plain_header()
            elif _MAIL.match(line):
                self._skip_commit_message()
            else:
                self._skip_prose(line)
        self._end_diff()
        return Patch(tuple(self.diffs), tuple(self.warnings))

    def _read_git_header(self) -> None:
        cursor = self.cursor
        self._start_section()
        names = self._header_line()[len(b"diff --git ") :]
        fields = git_header.read_fields(cursor)
        labels = self._read_labels() if self._labels_follow(fields) else None
        try:
            section = git_header.git_section(names, fields, labels)
        except ValueError as error:
            hint = "write the header as `git diff` does"
            raise cursor.error(str(error), hint, self.section_at) from None
        if cursor.peek().rstrip() == b"GIT binary patch":
            section = section._replace(binary=git_header.read_binary(cursor))
        self.section = section

    def _labels_follow(self, fields: dict[bytes, bytes]) -> bool:
        cursor = self.cursor
        if not hunk_body.starts_section(cursor, cursor.at):
            return False
        # After a pure rename, a `(base …)` header for another file may start the next section.
        moved = fields.get(b"rename from") or fields.get(b"copy from")
        return not moved or moved.strip(b'"') in cursor.peek() or b"index" in fields

    def _read_plain_header(self) -> None:
        self._start_section()
        old, new = self._read_labels()
        if old.name is None and new.name is None:
            raise self.cursor.error("both names are /dev/null", "name the file", self.section_at)
        action = Action.MODIFY
        if old.name is None or (old.absent and not new.absent):
            action = Action.CREATE
        elif new.name is None or (new.absent and not old.absent):
            action = Action.DELETE
        self.section = Section(Dialect.PLAIN, action, old.name, new.name, base=old.base)

    def _read_labels(self) -> tuple[Label, Label]:
        cursor = self.cursor
        try:
            old = read_label(self._header_line()[4:])
            new = read_label(self._header_line()[4:]) if cursor.peek().startswith(b"+++ ") else old
            if new.base not in (None, old.base):
                raise ValueError("the base belongs on the '---' line")
        except ValueError as error:
            hint = "copy the '---' line that `git apply-tagged show` prints"
            raise cursor.error(str(error), hint, cursor.at - 1) from None
        return old, new

    def _header_line(self) -> bytes:
        if len(self.cursor.peek()) > MAX_HEADER_LENGTH:
            raise self.cursor.error("the file header is too long", "check the file's name")
        return self.cursor.take()

    def _read_hunk(self) -> None:
        cursor = self.cursor
        header_at = cursor.at
        line = cursor.peek()
        if self.section is None or self.section.binary:
            raise cursor.error(
                "a hunk has no file header", "put '--- a/PATH' and '+++ b/PATH' above it"
            )
        try:
            header = read_header(cursor.take())
            end = None
            if header.counts:
                under_git_header = self.section.dialect is Dialect.GIT
                end = hunk_body.counted_end(cursor, header.counts, under_git_header)
            fits = end is not None
            if end is None:
                only_adds = bool(header.operation) or self.section.action is Action.CREATE
                end = hunk_body.uncounted_end(cursor, only_adds)
            signs, texts = hunk_body.read_body(cursor, end, line.endswith(b"\r\n"))
            if not fits:
                self._check_extent(header, signs, header_at)
            hunk = build_hunk(header, signs, texts)
            self._check_fits_action(self.section, hunk)
        except ValueError as error:
            raise cursor.error(str(error), _HUNK_FORMS, header_at) from None
        self.hunks.append(hunk)
        self.expects_no_changes = True

    def _check_extent(self, header: Header, signs: str, header_at: int) -> None:
        """With no counts to vouch for it, make sure that the body is all there."""
        cursor = self.cursor
        old, new = len(signs) - signs.count("+"), len(signs) - signs.count("-")
        short = header.counts is not None and (old < header.counts[0] or new < header.counts[1])
        following = cursor.line(cursor.next_filled(cursor.at))
        if not following and not self.recount and not signs.endswith(" "):
            if short or (self.fenced and header.counts is None):
                raise cursor.error(
                    f"the input ends inside the hunk that starts on line {header_at + 1}",
                    "send the whole patch; if nothing is missing, pass --recount",
                    code="truncated",
                )
        elif self._is_unprefixed_line(short):
            raise cursor.error(
                f"{quoted(following)} interrupts a hunk",
                "start each hunk line with ' ', '-' or '+'",
                cursor.next_filled(cursor.at),
            )
        if header.counts and header.counts != (old, new):
            message = (
                f"patch line {header_at + 1}: the header counts {header.counts[0]} old and "
                f"{header.counts[1]} new lines, but the hunk has {old} and {new}"
            )
            self.warnings.append(Notice("recounted", message))

    def _is_unprefixed_line(self, short: bool) -> bool:
        """Whether what ended the body is a hunk line that lost its sign, rather than prose."""
        cursor = self.cursor
        first = at = cursor.next_filled(cursor.at)
        while (line := cursor.line(at)) and not self._is_structure(at):
            if line in EMPTY_LINES and not self.fenced:
                return False
            if line.startswith((b" ", b"-", b"+")) and (self.fenced or first == cursor.at):
                return True
            at += 1
        return self.fenced and short and at > first

    def _is_structure(self, at: int) -> bool:
        line = self.cursor.line(at)
        return bool(
            line.startswith((b"@@", b"*** End Patch", *_BETWEEN_FILES))
            or FENCE.match(line)
            or _MAIL.match(line)
            or hunk_body.starts_section(self.cursor, at)
            or hunk_body.is_signature(self.cursor, at)
        )

    @staticmethod
    def _check_fits_action(section: Section, hunk: Hunk) -> None:
        if section.action is Action.CREATE and (hunk.old_length or hunk.anchors):
            raise ValueError("every line of a new file must start with '+', empty ones too")
        if section.action is Action.DELETE and hunk.new_length:
            raise ValueError("every line of a deleted file must start with '-', empty ones too")

    def _skip_commit_message(self) -> None:
        """A commit message may quote a diff, which is not part of the patch."""
        cursor = self.cursor
        self._end_diff()
        self.expects_no_changes = False
        is_mail = cursor.take().startswith(b"From ")
        at = cursor.at
        while is_mail and (line := cursor.line(at)) and not _MAIL.match(line):
            if line.rstrip() == b"---":
                cursor.at = at + 1
                return
            if line.startswith(b"diff --git ") and not self._separator_follows(at):
                return
            at += 1

    def _separator_follows(self, at: int) -> bool:
        """Whether this mail has a `---` line and a diffstat further down."""
        cursor = self.cursor
        while (line := cursor.line(at)) and not _MAIL.match(line):
            if line.rstrip() == b"---" and re.match(rb" \S.* \| +(\d|Bin)", cursor.line(at + 1)):
                return True
            at += 1
        return False

    def _skip_prose(self, line: bytes) -> None:
        cursor = self.cursor
        if FENCE.match(line):
            self.fenced = not self.fenced
            self.expects_no_changes = self.fenced and _DIFF_FENCE.match(line) is not None
        elif hunk_body.is_signature(cursor, cursor.at):
            self.expects_no_changes = False
        elif line.startswith(b"Only in "):
            message = f"{quoted(line)} has no content in the patch; `diff -N` includes it"
            self.warnings.append(Notice("not-in-patch", message))
        elif line.startswith(b"--- ") and cursor.peek(1).startswith(b"@@"):
            raise cursor.error("the '---' line has no '+++' line", "add '+++ b/PATH' below it")
        elif (
            self.expects_no_changes
            and line.startswith((b"+", b"-"))
            and (self.fenced or not _PROSE_DASH.match(line))
        ):
            raise cursor.error(
                f"{quoted(line)} looks like a change, but stands outside any hunk",
                "start each hunk with '@@' and each of its lines with ' ', '-' or '+'; "
                "put the patch in a fence if this is prose",
            )
        for pattern, hint in _UNAPPLIABLE.items():
            if pattern.match(line[:1000]):
                raise cursor.error(f"{quoted(line)} cannot be applied", hint)
        cursor.at += 1

    def _start_section(self) -> None:
        self._end_section()
        self.section_at = self.cursor.at
        self.expects_no_changes = True

    def _end_section(self) -> None:
        section, self.section = self.section, None
        if section is None:
            return
        if not self.hunks and _needs_hunks(section):
            raise self.cursor.error(
                f"the section for {quoted(section.path)} has no hunks",
                "send the whole patch, with an '@@' line above each hunk",
                self.section_at,
                "parse" if self.cursor.peek() else "truncated",
            )
        self.sections.append(section._replace(hunks=tuple(self.hunks)))
        self.hunks = []

    def _end_diff(self) -> None:
        self._end_section()
        if self.sections:
            self.diffs.append(tuple(self.sections))
            self.sections = []


def _needs_hunks(section: Section) -> bool:
    """Whether the header promises content, so that a section without any was cut off."""
    if section.binary or section.action is Action.DELETE:
        return False
    if section.dialect is not Dialect.GIT:
        return True
    if section.action is Action.CREATE:
        return section.blob_ids is not None and not is_empty_blob(section.blob_ids[1])
    if section.blob_ids and section.blob_ids[0] != section.blob_ids[1]:
        return True
    return section.action is Action.MODIFY and section.old_mode == section.new_mode
