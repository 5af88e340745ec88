"""What stands between the hunks: harmless prose, or part of a patch that must not be dropped."""

import re

from gitpatch.patch.cursor import EMPTY_LINES, FENCE, Cursor, quoted
from gitpatch.patch.hunk_body import BULLET, is_signature, starts_section

COMMIT_START = re.compile(rb"From \S+ +\w{3} \w{3} [ \d]\d |commit [0-9a-f]{40}")
SIGN_HINT = "start each hunk with '@@' and each of its lines with ' ', '-' or '+'"

_BETWEEN_FILES = (b"diff ", b"Index: ", b"Only in ", b"Common subdirectories: ", b"====")
_DIFF_FENCE = re.compile(rb"[`~]+\s*(?:diff|patch|udiff)\b")
_CLOSING_FENCE = re.compile(rb"[`~]+\s*$")
_RULE = re.compile(rb"-{3,}\s*$")
_TERMINATOR = re.compile(rb"(?:EOF|PATCH|END|</\w+>|\*\*\* End Patch)\s*$")
_SENTENCE = re.compile(
    rb"(?:\*\*|#+ |\d+\. |\()?(?:[A-Z][a-z']*(?:[,:]? |[.!:,]|\s*$)|[\x80-\xff])"
)
_OTHER_DIALECT = "send each dialect as a patch of its own"
_UNAPPLIABLE = (
    (rb"Binary files .* differ\s*$", "write it with `git diff --binary`"),
    (rb"diff --(?:cc|combined) ", "diff the merge against one parent"),
    (rb"\*{15}\s*$", "write a unified diff, with `diff -u`"),
    (rb"\s*\*\*\* (?:Begin Patch|\w+ File:)", _OTHER_DIALECT),
    (rb'.*"edits"\s*:', _OTHER_DIALECT),
    (rb"Submodule \S+ [0-9a-f]+\.\.+[0-9a-f]+", "write it with --submodule=short"),
    (rb"File \S+ is a .* while file |Symbolic links .* differ", "use `git diff`"),
    (rb"[ \t]+(?:diff --git |\+\+\+ b/|--- a/|@@ -\d)", "indent all of the patch alike, or none"),
)


def refuse_unappliable(cursor: Cursor) -> None:
    line = cursor.peek()
    for pattern, hint in _UNAPPLIABLE if line not in EMPTY_LINES else ():
        if re.match(pattern, line[:1000]):
            raise cursor.error(f"{quoted(line)} cannot be applied", hint)


def looks_like_change(line: bytes) -> bool:
    return line.startswith((b"+", b"-")) and not BULLET.match(line) and not _RULE.match(line)


def is_structure(cursor: Cursor, at: int) -> bool:
    line = cursor.line(at)
    return bool(
        line.startswith((b"@@", *_BETWEEN_FILES))
        or _TERMINATOR.match(line)
        or FENCE.match(line)
        or COMMIT_START.match(line)
        or starts_section(cursor, at)
        or is_signature(cursor, at)
    )


class Prose:
    """Follows the fences, and knows where a `+` or `-` line cannot be prose."""

    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self.fenced = False
        self._in_diff_fence = False
        self._guarded = False
        self._in_commit_message = False
        self._seen_patch = False

    def enter_patch(self) -> None:
        self._guarded = self._seen_patch = True
        self._in_diff_fence = self.fenced
        self._in_commit_message = False

    def skip_line(self) -> None:
        cursor = self._cursor
        line = cursor.peek()
        if self._in_commit_message and line.startswith(b"    "):
            pass
        elif FENCE.match(line):
            self.fenced = not self.fenced
            self._in_diff_fence = self.fenced and _DIFF_FENCE.match(line) is not None
            self._guarded = self._in_diff_fence or (self.fenced and self._seen_patch)
        elif is_signature(cursor, cursor.at):
            self._guarded = False
        elif line.startswith(b"--- ") and cursor.peek(1).startswith(b"@@"):
            raise cursor.error("the '---' line has no '+++' line", "add '+++ b/PATH' below it")
        elif self._guarded and (
            looks_like_change(line) or (self._in_diff_fence and line[:1] == b"-")
        ):
            raise cursor.error(
                f"{quoted(line)} looks like a change, but stands outside any hunk",
                f"{SIGN_HINT}; if this is prose, put the patch in a fence",
            )
        else:
            refuse_unappliable(cursor)
        cursor.at += 1

    def skip_commit_message(self) -> None:
        """A commit message may quote a diff, which is not part of the patch."""
        cursor = self._cursor
        self._guarded = self._seen_patch = False
        self._in_commit_message = not cursor.take().startswith(b"From ")
        at = cursor.at
        quotes_diff = False
        while not self._in_commit_message and (line := cursor.line(at)):
            if COMMIT_START.match(line):
                return
            quotes_diff |= line.startswith((b"diff --git ", b"@@"))
            # Only a diffstat below proves that a diff above belongs to the message.
            if line.rstrip() == b"---" and (
                not quotes_diff or re.match(rb" \S.* \| +(?:\d|Bin)", cursor.line(at + 1))
            ):
                cursor.at = at + 1
                return
            at += 1

    def interruption(self, missing: int, ends_on_change: bool) -> int | None:
        """After a body that no count vouches for: the index of a hunk line that lost its sign.

        `missing` is how many new lines the header promises beyond the body.
        """
        cursor = self._cursor
        first = at = cursor.next_filled(cursor.at)
        line = cursor.line(first)
        adjoins = first == cursor.at
        if FENCE.match(line):
            # A fence that belongs to the file, rather than to the chat around the patch.
            opens_inside = self.fenced and not _CLOSING_FENCE.match(line)
            return first if opens_inside or looks_like_change(cursor.line(first + 1)) else None
        while cursor.line(at) and not is_structure(cursor, at):
            at += 1
        between = cursor.lines[first:at]
        if not between or [text.strip() for text in between if text.strip()] == [b"..."]:
            return first if between and missing > 0 and ends_on_change else None
        paragraph = between[
            : next((n for n, text in enumerate(between) if text in EMPTY_LINES), None)
        ]
        if self.fenced or (
            adjoins and any(text.startswith((b" ", b"-", b"+")) for text in paragraph)
        ):
            return first
        is_code = ends_on_change and not _SENTENCE.match(line)
        counted = at - cursor.at == missing
        before_hunk = adjoins and paragraph == between and cursor.line(at).startswith(b"@@")
        return first if before_hunk or (is_code and (adjoins or counted)) else None
