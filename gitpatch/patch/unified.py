"""The reader for unified diffs, with or without git's headers and anchors."""

from gitpatch.errors import Notice
from gitpatch.patch import hunk_body
from gitpatch.patch.cursor import Cursor, quoted
from gitpatch.patch.hunk_header import Header, build_hunk, read_header
from gitpatch.patch.model import Action, Dialect, Diff, Hunk, Patch, Section, is_empty_blob
from gitpatch.patch.names import MAX_HEADER_LENGTH, Label, read_label
from gitpatch.patch.prose import COMMIT_START, SIGN_HINT, Prose, is_structure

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
        self.needs_hunks = False
        self.prose = Prose(cursor)

    def read(self) -> Patch:
        cursor = self.cursor
        while line := cursor.peek():
            if line.startswith(b"@@"):
                self._read_hunk()
            elif line.startswith(b"diff --git "):
                self._read_git_header()
            elif hunk_body.starts_section(cursor, cursor.at):
                self._read_plain_header()
            elif COMMIT_START.match(line):
                self._end_diff()
                self.prose.skip_commit_message()
            else:
                if line.startswith(b"Only in "):
                    message = f"{quoted(line)} has no content in the patch; `diff -N` includes it"
                    self.warnings.append(Notice("not-in-patch", message))
                self.prose.skip_line()
        self._end_diff()
        return Patch(tuple(self.diffs), tuple(self.warnings))

    def _read_git_header(self) -> None:
        from gitpatch.patch import git_header

        cursor = self.cursor
        self._start_section()
        names = self._header_line()[len(b"diff --git ") :]
        fields = git_header.read_fields(cursor)
        labels = self._read_labels() if self._labels_follow(names) else None
        try:
            section = git_header.git_section(names, fields, labels)
        except ValueError as error:
            hint = "write the header as `git diff` does"
            raise cursor.error(str(error), hint, self.section_at) from None
        if cursor.peek().rstrip() == b"GIT binary patch":
            section = section._replace(binary=git_header.read_binary(cursor))
        self.section = section
        self.needs_hunks = self._promises_hunks(section, labels is not None, fields)

    def _labels_follow(self, names: bytes) -> bool:
        """After a header with no hunks, a `---` line may start the section of another file."""
        cursor = self.cursor
        at = cursor.next_filled(cursor.at)
        if not hunk_body.starts_section(cursor, at):
            return False
        label = cursor.line(at + cursor.line(at).startswith(b"--- /dev/null"))[4:]
        name = label.partition(b"\t")[0].partition(b" (base")[0].rpartition(b"/")[2]
        if name.strip(b'" \r\n') not in names:
            return False
        cursor.at = at
        return True

    def _promises_hunks(self, section: Section, labelled: bool, fields: dict[bytes, bytes]) -> bool:
        """Whether the header announces content, so that a section without any was cut short."""
        if section.binary or section.action is Action.DELETE:
            return False
        following = self.cursor.next_filled(self.cursor.at)
        # Models invent `index` lines, which then announce nothing if the patch goes on.
        goes_on = is_structure(self.cursor, following)
        if section.action is Action.CREATE:
            return (
                (labelled or bool(section.new_id))
                and not is_empty_blob(section.new_id)
                and not goes_on
            )
        if section.action is Action.MODIFY and section.old_mode == section.new_mode:
            return True
        if b"similarity index" in fields:
            return fields[b"similarity index"].strip() != b"100%" and (labelled or not goes_on)
        return (labelled or section.old_id != section.new_id) and not goes_on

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
        self.needs_hunks = self._promises_hunks(self.section, True, {})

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
                end = hunk_body.counted_end(
                    cursor, header.counts, under_git_header, self.prose.fenced
                )
            fits = end is not None
            if end is None:
                only_adds = bool(header.operation) or self.section.action is Action.CREATE
                end = hunk_body.uncounted_end(cursor, only_adds)
            signs, texts = hunk_body.read_body(cursor, end, line.endswith(b"\r\n"))
            if self.section.action is Action.CREATE and "-" not in signs:
                header, signs = _as_new_file(header, signs, cursor.lines[header_at + 1 : end])
            if not fits:
                self._check_extent(header, signs, header_at)
            if signs or header.counts != (0, 0) or self.section.action is not Action.CREATE:
                self.hunks.append(build_hunk(header, signs, texts))
                _check_fits_section(self.section, header, self.hunks[-1])
        except ValueError as error:
            raise cursor.error(str(error), _HUNK_FORMS, header_at) from None
        self.needs_hunks = False
        self.prose.enter_patch()

    def _check_extent(self, header: Header, signs: str, header_at: int) -> None:
        """With no counts to vouch for it, make sure that the body is all there."""
        cursor = self.cursor
        old, new = len(signs) - signs.count("+"), len(signs) - signs.count("-")
        short = header.counts is not None and (old < header.counts[0] or new < header.counts[1])
        following = cursor.line(cursor.next_filled(cursor.at))
        if not following and not self.recount and not signs.endswith(" "):
            if short or (self.prose.fenced and header.counts is None):
                raise cursor.error(
                    f"the input ends inside the hunk that starts on line {header_at + 1}",
                    "send the whole patch; if nothing is missing, pass --recount",
                    code="truncated",
                )
        missing = header.counts[1] - new if header.counts else 0
        stray = self.prose.interruption(missing, not signs.endswith(" "))
        if stray is not None:
            raise cursor.error(f"{quoted(cursor.line(stray))} interrupts a hunk", SIGN_HINT, stray)
        if header.counts and header.counts != (old, new):
            message = (
                f"patch line {header_at + 1}: the header counts {header.counts[0]} old and "
                f"{header.counts[1]} new lines, but the hunk has {old} and {new}"
            )
            self.warnings.append(Notice("recounted", message))

    def _start_section(self) -> None:
        self._end_section()
        self.section_at = self.cursor.at
        self.prose.enter_patch()

    def _end_section(self) -> None:
        section, self.section = self.section, None
        if section is None:
            return
        if self.needs_hunks:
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


def _as_new_file(header: Header, signs: str, body: list[bytes]) -> tuple[Header, str]:
    """A new file has no old lines. If the count includes its empty lines, they are added too."""
    counted = header.counts is not None and header.counts[1] == len(signs)
    if counted and not any(line.startswith(b" ") for line in body):
        signs = "+" * len(signs)
    return header._replace(starts=header.starts and (0, 1)), signs


def _check_fits_section(section: Section, header: Header, hunk: Hunk) -> None:
    if section.action is Action.CREATE and (hunk.old_length or hunk.anchors):
        raise ValueError("every line of a new file must start with '+', empty ones too")
    if section.action is Action.DELETE and hunk.new_length:
        raise ValueError("every line of a deleted file must start with '-', empty ones too")
    counts_old_lines = header.counts and header.counts[0] and hunk.start
    if counts_old_lines and not hunk.old_length and (hunk.anchors or section.base):
        raise ValueError("the header counts old lines that the hunk does not quote; use replace")
