"""Work out what a command line would do to files. All paths are absolute."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from gitpatch.guard.shell.parse import Command, Word, changed_folder, parse
from gitpatch.guard.shell.readers import git_only_reads, only_reads

_CHECKING_OUT = """am checkout checkout-index cherry-pick clean merge pull read-tree rebase reset
    restore revert stash switch bisect"""
_GIT_VALUES = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_NAMED_FILES = 100


@dataclass
class Effects:
    """What a command line says of itself."""

    folders: list[str]
    only_reads: bool = True
    """But for its redirections, which are among `written`."""
    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    """What it deletes or moves away: files, and folders with all that is in them."""
    deleted: list[str] = field(default_factory=list)
    """Those of them that it deletes."""
    restored: list[str] = field(default_factory=list)
    """Where it asks git for some revision's version."""
    cleaned: list[str] = field(default_factory=list)
    """Where it has git delete ignored files."""
    named: list[str] = field(default_factory=list)
    """The arguments that may be files."""
    printed: list[str] = field(default_factory=list)
    """The files that it prints from end to end."""
    git_verbs: set[Word] = field(default_factory=set)
    runs_us: bool = False
    """It starts our command, or our hooks."""
    pops_stash: bool = False
    may_stage: bool = False
    """A commit of it may take more than what is staged now."""

    @property
    def checks_out(self) -> bool:
        return not self.git_verbs.isdisjoint(_CHECKING_OUT.split())


def effects_of(line: str, folder: str) -> Effects:
    """Read a command line. One that cannot be parsed may do anything, and has no targets."""
    commands = parse(line, folder)
    effects = Effects([folder], only_reads=commands is not None)
    for command in commands or ():
        effects.written += (outputs := _paths(command.folder, command.outputs))
        effects.only_reads &= len(outputs) == len(command.outputs)
        if command.program == "git":
            _add_git(effects, command)
        else:
            _add_program(effects, command)
    effects.folders = list(dict.fromkeys(effects.folders))
    effects.named = list(dict.fromkeys(effects.named))[:_NAMED_FILES]
    return effects


def _add_program(effects: Effects, command: Command) -> None:
    program, arguments, folder = command[:3]
    effects.only_reads &= only_reads(program, arguments)
    effects.folders += [folder] if folder else []
    if program not in ("cd", "pushd", "echo", "printf"):
        effects.named += _paths(folder, _operands(arguments))
    if program in ("rm", "unlink"):
        effects.deleted += (paths := _paths(folder, _operands(arguments)))
        effects.removed += paths
    elif program in ("mv", "cp"):
        _add_transfer(effects, folder, arguments, moves=program == "mv")
    elif program == "tee":
        effects.written += _paths(folder, _operands(arguments))
    elif _edits_in_place(program, arguments):
        values = ("-e", "-f", "-E" * (program == "perl"), "--expression", "--file")
        files = _operands([word for word in arguments if word != ""], values)
        has_script = _has_option(
            arguments, r"-[ef]$|--expression|--file" + "|-E$" * (program == "perl")
        )
        effects.written += _paths(folder, files if has_script else files[1:])
    elif program in ("cat", "nl", "bat") and not command.is_captured:
        effects.printed += _paths(folder, _operands(arguments))


def _edits_in_place(program: Word, arguments: list[Word]) -> bool:
    # What follows the name of a Perl script is that script's.
    is_inline = program == "sed" or (program == "perl" and _has_option(arguments[:1], "-"))
    return is_inline and _has_option(arguments, r"-(?![MmIe])[a-zA-Z0-9]*i|--in-place")


def _add_transfer(effects: Effects, folder: str | None, arguments: list[Word], moves: bool) -> None:
    folders = [
        at for at, word in enumerate(arguments) if re.match(r"-[a-zA-Z]*t$|--target", word or "")
    ]
    if not folders:
        *sources, target = _operands(arguments, ("-S",)) or [None]
    elif "=" in (option := arguments[folders[0]] or ""):
        sources, target = _operands(arguments), option.partition("=")[2]
    else:
        sources, target = _operands(arguments, [option]), [*arguments, None][folders[0] + 1]
    paths = _paths(folder, sources)
    effects.removed += paths if moves else []
    # An earlier part of the line may yet make it a folder.
    for place in _paths(folder, [target]):
        effects.written += [place, *(os.path.join(place, os.path.basename(p)) for p in paths)]


def _add_git(effects: Effects, command: Command) -> None:
    folder, words = command.folder, list(command.arguments)
    while words and (words[0] or "").startswith("-"):
        option = words.pop(0)
        value = words.pop(0) if option in _GIT_VALUES and words else None
        folder = changed_folder(folder, value) if option == "-C" else folder
    verb, *arguments = words or [""]
    effects.folders += [folder] if folder else []
    operands = _operands(arguments, ("-m", "-s", "-b", "-B", "-e", "--source"))
    paths = _paths(folder, operands)
    effects.named += paths
    effects.runs_us |= verb in ("apply-tagged", "commit")
    if git_only_reads(verb, arguments):
        return
    effects.only_reads = False
    effects.git_verbs.add(verb)
    effects.may_stage |= verb in ("add", "rm", "mv") or (
        verb == "commit" and (bool(operands[1:]) or _has_option(arguments, r"-[a-z]*a|--all|--$"))
    )
    effects.pops_stash |= verb == "stash" and arguments[:1] in (["pop"], ["apply"], ["branch"])
    is_staged_only = _has_option(arguments, "--staged|-S$") and not _has_option(
        arguments, "--worktree|-W"
    )
    if verb in ("checkout", "restore") and not is_staged_only:
        # Git expands a quoted glob itself.
        effects.restored += (
            os.path.dirname(re.split(r"[*?[]", p)[0]) if re.search(r"[*?[]", p) else p
            for p in paths
        )
    elif verb == "rm" and not _has_option(arguments, "--cached|--dry-run|-[a-z]*n"):
        effects.removed += paths
        effects.deleted += paths
    elif verb == "mv":
        _add_transfer(effects, folder, arguments, moves=True)
    elif verb == "clean" and _has_option(arguments, r"-[a-zA-Z]*[xX]"):
        effects.cleaned += paths or _paths(folder, ["."])


def _operands(arguments: Sequence[Word], with_value: Sequence[str] = ()) -> list[Word]:
    """Return the arguments that are neither options nor their values."""
    operands: list[Word] = []
    words = iter(arguments)
    for word in words:
        if word == "--":
            operands += words
        elif word and word in with_value:
            next(words, None)
        elif not (word or "").startswith("-"):
            operands.append(word)
    return operands


def _has_option(arguments: Sequence[Word], pattern: str) -> bool:
    return any(word and re.match(pattern, word) for word in arguments)


def _paths(folder: str | None, names: Iterable[Word]) -> list[str]:
    plausible = (name for name in names if name and len(name) < 4096 and "\n" not in name)
    return [path for name in plausible if (path := changed_folder(folder, name))]
