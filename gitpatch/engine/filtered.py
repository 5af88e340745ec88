"""Patch a file that an external filter converts, such as Git LFS or git-crypt.

Invariant: the worktree gets content and git gets the stored form, whichever of the two the patch
was written against. People and models read the content. Git's own diffs hold the stored form.
"""

from contextlib import suppress

from gitpatch.engine.files import ExternalFilter, File, FindVersion, Source, blob_id, is_regular
from gitpatch.engine.index_line import IndexLine
from gitpatch.engine.step import SectionStep, take_step
from gitpatch.errors import RefusedError, failure
from gitpatch.patch.model import Policy, Section
from gitpatch.patch.modes import REGULAR

_NO_FILTER = ExternalFilter(bytes, bytes)
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def take_filtered_step(
    section: Section, old: File | None, source: Source, find_version: FindVersion, policy: Policy
) -> SectionStep:
    """Do what `take_step` does, through the filters of the section's paths if they have any."""
    reader = source.filter_of(section.old) if section.old else None
    writer = source.filter_of(section.new) if section.new else None
    modes = (old.mode if old else REGULAR, section.new_mode or REGULAR)
    if not (reader or writer) or not all(map(is_regular, modes)):
        return take_step(section, old, source, find_version, policy)
    filters = (reader or _NO_FILTER, writer or _NO_FILTER)
    return _FilteredSection(section, old, source, find_version, policy, filters).take_step()


def smudged(
    file: File, external: ExternalFilter, find_version: FindVersion, algorithm: str
) -> tuple[File, FindVersion]:
    """Return a file after its smudge filter, and a finder that smudges earlier versions too."""

    def find_content(abbreviation: str) -> bytes | None:
        data = find_version(abbreviation)
        return None if data is None else external.smudge(data)

    content = external.smudge(file.data) if file.content is None else file.content
    return File(
        content, file.mode, file.id, (blob_id(content, algorithm), *file.aliases)
    ), find_content


class _FilteredSection:
    def __init__(
        self,
        section: Section,
        old: File | None,
        source: Source,
        find_version: FindVersion,
        policy: Policy,
        filters: tuple[ExternalFilter, ExternalFilter],
    ) -> None:
        self._section = section
        self._old = old
        self._source = source
        self._find_version = find_version
        self._policy = policy
        self._reader, self._writer = filters

    def take_step(self) -> SectionStep:
        section = self._section
        stored = self._old or File(b"", REGULAR, "")
        from_git = bool(section.binary) or (
            bool(section.hunks) and IndexLine(section, stored, self._find_version).is_true
        )
        if from_git and not self._source.has_worktree:
            return take_step(section, self._old, self._source, self._find_version, self._policy)
        if from_git and self._is_lossless():
            return self._on_stored_form()
        try:
            return self._on_content()
        except RefusedError:
            if section.needs_content:
                raise
            with suppress(RefusedError):
                # Such a patch may be a git diff that was edited, or has lost its `index` line.
                step = self._on_stored_form()
                new = step.new
                if self._is_lossless() and (not new or self._writer.clean(new.shown) == new.data):
                    return step
            raise

    def _is_lossless(self) -> bool:
        """Whether the worktree holds nothing that the stored form lacks, such as cell outputs."""
        old = self._old
        return not old or old.shown == old.data or self._reader.smudge(old.data) == old.shown

    def _on_stored_form(self) -> SectionStep:
        step = take_step(self._section, self._old, self._source, self._find_version, self._policy)
        if step.new is None:
            return step._replace(splices=None)
        content = self._writer.smudge(step.new.data)
        # A filter passes through what it does not know, and then that was content after all.
        new = self._stored(step.new) if content == step.new.data else step.new
        return step._replace(new=new._replace(content=content), splices=None)

    def _on_content(self) -> SectionStep:
        old = self._old
        seen, find_content = None, self._find_version
        if old:
            seen, find_content = smudged(old, self._reader, find_content, self._source.algorithm)
            old = old._replace(content=seen.data)
        step = take_step(self._section, seen, self._source, find_content, self._policy)
        if step.new is None:
            return step._replace(old=old)
        if old and step.new.data == old.shown and step.old_path == step.new_path:
            # An encrypting filter may give new bytes each time.
            return step._replace(old=old, new=old._replace(mode=step.new.mode))
        new = self._stored(step.new)
        # This also fails early if nobody could check the stored form out again.
        checked_out = self._writer.smudge(new.data)
        if old is None and new.data == new.content != checked_out:
            # The new file was given in its stored form.
            return step._replace(new=new._replace(content=checked_out), splices=None)
        return step._replace(old=old, new=new)

    def _stored(self, file: File) -> File:
        """Return the file whose content is `file.data`."""
        data = self._writer.clean(file.data)
        if file.data.startswith(_LFS_POINTER) and data.startswith(_LFS_POINTER):
            if data != file.data:
                message = "is a Git LFS pointer here, and the patch would store that as its content"
                hint = "run `git lfs pull`, and read the file again"
                raise failure("context-mismatch", message, hint, path=self._section.path)
        return File(data, file.mode, self._id_of(data), content=file.data)

    def _id_of(self, data: bytes) -> str:
        return blob_id(data, self._source.algorithm)
