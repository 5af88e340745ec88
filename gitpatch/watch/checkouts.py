"""Tell what git checked out during a command from what the command itself wrote."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby

from gitpatch.engine.files import File
from gitpatch.repo import history
from gitpatch.repo.git import nul_split
from gitpatch.repo.history import HeadMove
from gitpatch.repo.interface import Repository
from gitpatch.repo.sources import TreeSource
from gitpatch.repo.status import WorktreeStatus
from gitpatch.watch.running import RunningCommand

_REFLOG_ENTRIES = 1000
_OWN = re.compile(r"(?:commit(?: \((?:amend|initial)\))?|[^:]* \(continue\)):")
_CHECKING_OUT = {"--hard", "--keep", "--merge", "--abort", "stash", "checkout", "restore"}


def is_merging(repository: Repository) -> bool:
    """Whether git has put another commit's changes in the index, and waits for a commit."""
    return repository.is_in_progress("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "SQUASH_MSG")


class Checkouts:
    """What git has done to the worktree since a command began."""

    def __init__(
        self, repository: Repository, command: RunningCommand, now: WorktreeStatus
    ) -> None:
        self._repository = repository
        self._command = command
        self._now = now
        self.committed: set[str] = set()
        """The paths that the command's own commits changed."""
        self.moved: set[str] = set()
        """The paths that changed as HEAD moved in any other way."""
        self.start = command.head
        """The commit that the command's own changes build on."""
        self._was_reset = False
        self.reflog = self._read_reflog()
        """HEAD's moves during the command, oldest first."""
        moves = list(self._moves())
        foreign = [reason for is_own, _, _, reasons in moves if not is_own for reason in reasons]
        words = set(command.git_words or ())
        is_reset = "reset" in words and all(r.startswith("reset: moving") for r in foreign)
        if is_reset and not words & _CHECKING_OUT:
            # Such a reset leaves the files as they are.
            moves = [move for move in moves if move[0]]
        for is_own, old, new, reasons in moves:
            deltas = history.tree_deltas(repository, old, new, finds_renames=False)
            (self.committed if is_own else self.moved).update(delta.new_path for delta in deltas)
            self.start = self.start if is_own else new
            self._was_reset |= any(reason.startswith("reset:") for reason in reasons)

    def hides_earlier_version(self, path: str) -> bool:
        """Whether git changed the file in a way that leaves no version to compare with."""
        # A reset may or may not touch the file, and a dirty one went through a merge.
        is_unknown = path in self.moved and (self._was_reset or path in self._command.files)
        return is_unknown or path in self._merged_in

    @cached_property
    def new_stash(self) -> str | None:
        """The stash in which the command has put changes aside, which loses nothing."""
        if "stash" not in (self._command.git_words or ()):
            return None
        newest = self._repository.read_ref("refs/stash")
        return None if newest in self._command.stashes else newest

    def explains(self, path: str, file: File | None) -> bool:
        """Whether the file is a version that git had, and that the command may have asked for."""
        if self._command.git_words is None:
            return False
        if file and file.id in self._command.unmerged.get(path, ()):
            return True
        if path in self.committed:
            return False
        if file and file.id == self._command.staged.get(path):
            return True
        entries = (tree.entry(path) for tree in self._named_trees)
        blobs = [entry and entry.id for entry in entries]
        # A file that some other revision lacks was not removed by naming that revision.
        return file.id in blobs if file else blobs[0] is None

    def _moves(self) -> Iterable[tuple[bool, str | None, str, list[str]]]:
        """Yield each run of HEAD's moves: whether by commits, from where, to where, and why."""
        for is_own, group in groupby(self.reflog, lambda step: bool(_OWN.match(step.reason))):
            run = list(group)
            yield is_own, run[0].old, run[-1].new, [step.reason for step in run]

    def _read_reflog(self) -> list[HeadMove]:
        begin, end = self._command.head, self._now.head
        if end is None or begin == end:
            return []
        steps: list[HeadMove] = []
        for move in history.head_moves(self._repository, _REFLOG_ENTRIES):
            steps.insert(0, move)
            if move.old == begin:
                return steps
        return [HeadMove(begin, end, "reset: the reflog does not say")]

    @cached_property
    def _merged_in(self) -> set[str]:
        """The paths that a stash, or a merge that is not committed, has brought."""
        command, now = self._command, self._now
        paths = set(now.unmerged).difference(command.unmerged)
        words = set(command.git_words or ())
        without_commit = "cherry-pick" in words and words & {"-n", "--no-commit"}
        if paths or without_commit or (is_merging(self._repository) and not command.was_merging):
            paths.update(path for path, _ in now.staged.items() - command.staged.items())
        stashes = {*command.stashes, *command.own_stashes} - {self.new_stash}
        for stash in stashes if words & {"pop", "apply", "branch"} else ():
            listing = ("stash", "show", "--include-untracked", "--name-only", "--no-renames", "-z")
            paths.update(nul_split(self._repository.git.attempt(*listing, stash).stdout))
        return paths

    @cached_property
    def _named_trees(self) -> list[TreeSource]:
        """HEAD's tree, and then those of the revisions on the command line."""
        repository = self._repository
        words = [word for word in self._command.git_words or () if not word.startswith("-")]
        names = "".join(f"{word}^{{tree}}\n" for word in words).encode()
        found = repository.git.attempt("cat-file", "--batch-check", stdin=names).stdout.decode()
        trees = [line.split()[0] for line in found.splitlines() if line.split()[1] == "tree"]
        head = TreeSource.of_commit(repository, self._now.head)
        return [head, *(TreeSource(repository, tree) for tree in trees)]
