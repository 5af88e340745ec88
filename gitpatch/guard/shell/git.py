"""Read one git command as actions."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gitpatch.guard.shell import actions
from gitpatch.guard.shell.actions import Action, Scope
from gitpatch.guard.shell.arguments import Arguments, Word, path_from, paths_from
from gitpatch.repo.git import Git, worktree_tops

_GLOBAL_VALUES = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_VALUES = {
    "checkout": "-b -B --orphan",
    "clean": "-e --exclude",
    "commit": "-m -F -C -c -t --message --file --author --date --fixup --squash --trailer",
    "restore": "-s --source",
    "stash": "-m --message",
    "switch": "-c -C --create --force-create --orphan",
}
"""The options that take a value."""
_ASKS_OR_READS = "-h --help -p --patch --dry-run --interactive --pathspec-from-file"


class GitCommand(NamedTuple):
    verb: Word
    words: list[Word]
    """Those after the verb."""
    folder: str | None

    @property
    def arguments(self) -> Arguments:
        return Arguments(self.words, _VALUES.get(self.verb or "", ""))


def git_command(words: list[Word], folder: str | None) -> GitCommand:
    """Skip git's own options. The folder is unknown if they name another repository."""
    words = list(words)
    while words and (option := words[0] or "").startswith("-"):
        del words[0]
        value = words.pop(0) if option in _GLOBAL_VALUES and words else None
        folder = path_from(folder, value) if option == "-C" else folder
        folder = None if re.match("--git-dir|--work-tree", option) else folder
    verb, *rest = words or [""]
    return GitCommand(verb, rest, folder)


def git_actions(command: GitCommand) -> list[Action]:
    """Return what a command does. One that asks first, or that cannot be resolved, does nothing."""
    reader, given = _READERS.get(command.verb), command.arguments
    if reader is None or command.folder is None or given.has(_ASKS_OR_READS):
        return []
    return list(reader(given, command.folder))


def _named(folder: str, words: list[Word]) -> Iterator[Scope]:
    """Yield the scope of the pathspecs that are known, if there are any."""
    if known := [word for word in words if word and "\0" not in word]:
        yield Scope(folder, known)


def _at_most(folder: str, words: list[Word]) -> Scope:
    """Return a scope that holds all that the pathspecs may cover."""
    return Scope(folder) if None in words else next(_named(folder, words), Scope(folder))


def _revision(words: list[Word]) -> str:
    """Return the first word. Any revision discards what HEAD would, so that stands in for it."""
    word = next(iter(words), None)
    return "@{-1}" if word == "-" else word if word and "\0" not in word else "HEAD"


def _add(given: Arguments, folder: str) -> Iterator[Action]:
    is_given = given.operands or given.has("-A --all -u --update")
    if is_given and not given.has("-n -N --intent-to-add -i"):
        yield actions.Stage(_at_most(folder, given.operands), not given.has("-u --update"))


def _commit(given: Arguments, folder: str) -> Iterator[Action]:
    scope = _at_most(folder, given.operands)
    if given.operands or given.has("-a --all"):
        yield actions.Stage(scope, takes_untracked=False)
    yield actions.MakeCommit(Scope(folder) if given.has("-i --include") else scope)


def _stash(given: Arguments, folder: str) -> Iterator[Action]:
    has_verb = bool(given.operands) and given.dashes != 0
    verb, *rest = given.operands if has_verb else ["push", *given.operands]
    if verb in ("pop", "apply", "branch", "drop", "clear"):
        applies = verb not in ("drop", "clear")
        is_newest = verb == "branch" or rest in ([], ["stash@{0}"], ["0"])
        yield from [actions.Unstash(Scope(folder), applies)] * is_newest
    elif verb == "push" and None in rest:
        yield actions.Copy(folder)
    elif verb in ("push", "save"):
        yield actions.Stash(
            _at_most(folder, rest if verb == "push" else []),
            takes_untracked=given.has("-u --include-untracked -a --all"),
            keeps_staged=given.has("-k --keep-index"),
            only_staged=given.has("-S --staged"),
        )


def _checkout(given: Arguments, folder: str) -> Iterator[Action]:
    operands, is_forced = given.operands, given.has("-f --force")
    before = operands[: given.dashes]
    after = operands[len(before) :]
    if after:
        for scope in _named(folder, after):
            source = _revision(before) if before else None
            yield actions.Checkout(scope, source, deletes_missing=given.has("--no-overlay"))
    elif given.dashes is not None or given.has("-b -B --orphan --detach") or before in ([], ["-"]):
        yield from [actions.HardReset(Scope(folder), _revision(before))] * is_forced
    elif before[0] is not None:
        for scope in _named(folder, before):
            yield actions.Checkout(scope, None, may_name_revision=True, is_forced=is_forced)


def _switch(given: Arguments, folder: str) -> Iterator[Action]:
    if given.has("-f --force --discard-changes"):
        yield actions.HardReset(Scope(folder), _revision(given.operands))


def _restore(given: Arguments, folder: str) -> Iterator[Action]:
    is_staged, sources = given.has("-S --staged"), given.values("-s --source")
    for scope in _named(folder, given.operands):
        if given.has("-W --worktree") or not is_staged:
            source = _revision(sources) if sources or is_staged else None
            yield actions.Checkout(scope, source, not given.has("--overlay"), not is_staged)
        else:
            yield actions.Unstage(scope)


def _reset(given: Arguments, folder: str) -> Iterator[Action]:
    if given.has("--hard"):
        yield actions.HardReset(Scope(folder), _revision(given.operands))
    elif not given.has("--soft --keep --merge") and None not in given.operands:
        words = given.operands[given.dashes :]
        is_path = not words or os.path.lexists(path_from(folder, words[0]) or "")
        has_revision = given.dashes is None and not is_path
        yield actions.Unstage(_at_most(folder, words[has_revision:]))


def _remove(given: Arguments, folder: str) -> Iterator[Action]:
    for scope in () if given.has("-n") else _named(folder, given.operands):
        if given.has("--cached"):
            yield actions.Unstage(scope, untracks=True)
            continue
        yield from [actions.Untrack(scope)] * given.has("-f --force")
        yield from map(actions.Delete, paths_from(folder, given.operands))


def _clean(given: Arguments, folder: str) -> Iterator[Action]:
    excluded = given.values("-e --exclude")
    if not given.has("-n -i") and None not in excluded:
        for scope in _named(folder, given.operands or ["."]):
            yield actions.Clean(
                scope,
                enters_folders=given.has("-d") or bool(given.operands),
                takes_ignored=given.has("-x -X"),
                only_ignored=given.has("-X"),
                excluded=list(map(str, excluded)),
                is_forced=given.has("-f --force"),
            )


def _worktree(given: Arguments, folder: str) -> Iterator[Action]:
    if given.operands[:1] == ["remove"] and given.has("-f --force"):
        for name in filter(None, given.operands[1:]):
            # Git first takes the name for the end of a worktree's path.
            tops = worktree_tops(Git(folder)) if os.path.isdir(folder) else []
            named = [top for top in tops if top.endswith(os.sep + name)]
            yield from map(actions.Sweep, named if len(named) == 1 else paths_from(folder, [name]))


def _checkout_index(given: Arguments, folder: str) -> Iterator[Action]:
    if given.has("-f --force") and not given.has("--prefix --temp"):
        for scope in _named(folder, ["."] if given.has("-a --all") else given.operands):
            yield actions.Checkout(scope, None)


def _read_tree(given: Arguments, folder: str) -> Iterator[Action]:
    if given.has("--reset") and given.has("-u") and not given.has("-n"):
        yield actions.HardReset(Scope(folder), _revision(given.operands))


def _ours(given: Arguments, folder: str) -> Iterator[Action]:
    if given.operands[:1] == ["accept"] and not given.has("--commit"):
        yield from map(actions.Accept, paths_from(folder, given.operands[1:]))


_READERS: dict[Word, Callable[[Arguments, str], Iterator[Action]]] = {
    "add": _add,
    "apply-tagged": _ours,
    "checkout": _checkout,
    "checkout-index": _checkout_index,
    "clean": _clean,
    "commit": _commit,
    "read-tree": _read_tree,
    "reset": _reset,
    "restore": _restore,
    "rm": _remove,
    "stash": _stash,
    "switch": _switch,
    "worktree": _worktree,
}
