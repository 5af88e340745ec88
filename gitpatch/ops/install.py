"""Set up and remove the hooks and their config."""

import os
import re
import shlex
import stat
from contextlib import suppress
from typing import NamedTuple

from gitpatch.errors import failure
from gitpatch.ops.first_use import DISPATCHER
from gitpatch.records.notes import REF
from gitpatch.repo import disk
from gitpatch.repo.interface import Repository
from gitpatch.repo.workspace import Workspace

RECORD_HOOKS = ("pre-commit", "post-commit", "post-rewrite")
TRAILER_HOOKS = ("prepare-commit-msg", "commit-msg")

_MARKER = b"# Written by `git apply-tagged install`."
_KEPT = ".before-apply-tagged"
_CONFIG_HOOKS_SINCE = (2, 54)
_LEFTHOOK_CONFIG = re.compile(r"\.?lefthook(-local)?\.(ya?ml|toml|jsonc?)")


class Installation(NamedTuple):
    method: str
    """`config`, `files`, or `manual` where another tool owns the hooks."""
    hooks: tuple[str, ...]
    chained: tuple[str, ...] = ()
    owner: str | None = None
    """For `manual`: `husky`, `lefthook` or `core.hooksPath`."""
    folder: str = ""
    """For `manual`: where that tool keeps its hooks."""


def install(workspace: Workspace, program: str, trailers: bool | None) -> Installation:
    """`program` is this command's absolute path: GUI clients do not have it on their PATH."""
    repository = workspace.require_repository()
    if trailers is not None:
        _config(repository, "applyTagged.trailers", "true" if trailers else "false")
    elif workspace.config.flag("applyTagged.trailers"):
        trailers = True
    hooks = RECORD_HOOKS + TRAILER_HOOKS if trailers else RECORD_HOOKS
    dispatcher = _template("dispatch").replace(b"@PROGRAM@", os.fsencode(shlex.quote(program)))
    _write_script(os.path.join(repository.layout.common_dir, DISPATCHER), dispatcher)
    _config(repository, "--replace-all", "--fixed-value", "notes.rewriteRef", REF, REF)

    if _git_version(repository) >= _CONFIG_HOOKS_SINCE:
        _remove_hooks(repository)
        for hook in hooks:
            _config(repository, f"hook.apply-tagged-{hook}.command", hook_command(hook))
            _config(repository, f"hook.apply-tagged-{hook}.event", hook)
        return Installation("config", hooks)
    if owner := _owner(workspace, repository):
        folder = ".husky" if owner == "husky" else workspace.config.get("core.hooksPath") or ""
        return Installation("manual", hooks, owner=owner, folder=folder)
    _remove_hooks(repository, keep=hooks)
    chained = tuple(hook for hook in hooks if _write_shim(_hook_path(repository, hook), hook))
    return Installation("files", hooks, chained)


def uninstall(workspace: Workspace) -> None:
    repository = workspace.require_repository()
    _remove_hooks(repository)
    repository.git.attempt(
        "config", "--local", "--unset-all", "--fixed-value", "notes.rewriteRef", REF
    )
    repository.git.attempt("config", "--local", "--unset-all", "applyTagged.trailers")
    dispatcher = os.path.join(repository.layout.common_dir, DISPATCHER)
    disk.remove(dispatcher)
    with suppress(OSError):
        os.rmdir(os.path.dirname(dispatcher))


def hook_command(hook: str) -> str:
    """A shell command that takes the hook's arguments. It does nothing in a clone not set up."""
    return f'h="$(git rev-parse --git-common-dir)/{DISPATCHER}"; [ ! -f "$h" ] || sh "$h" {hook}'


def _config(repository: Repository, *args: str) -> None:
    repository.git.run("config", "--local", *args)


def _git_version(repository: Repository) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", repository.git.line("version"))[:2]))


def _hook_path(repository: Repository, hook: str) -> str:
    path = os.path.join(repository.layout.common_dir, "hooks", hook)
    # The pre-commit framework moves a hook that it finds to this name, and goes on running it.
    return path + ".legacy" if _is_ours(path + ".legacy") else path


def _owner(workspace: Workspace, repository: Repository) -> str | None:
    top = workspace.place.top
    default = os.path.join(repository.layout.common_dir, "hooks")
    configured = workspace.config.get("core.hooksPath")
    if any(map(_LEFTHOOK_CONFIG.fullmatch, os.listdir(top))) or any(
        b"lefthook" in _content(os.path.join(default, hook)) for hook in RECORD_HOOKS
    ):
        return "lefthook"
    if configured is None:
        return None
    if os.path.realpath(os.path.join(top, os.path.expanduser(configured))) == os.path.realpath(
        default
    ):
        return None
    return "husky" if ".husky" in configured else "core.hooksPath"


def _write_shim(path: str, hook: str) -> bool:
    """Return whether the shim runs a hook that was there before."""
    kept = os.path.join(os.path.dirname(path), hook + _KEPT)
    if os.path.lexists(path) and not _is_ours(path):
        if os.path.lexists(kept) and _content(kept) != _content(path):
            hint = f"merge {kept} into it, delete that file, and install again"
            raise failure("exists", "a second hook has replaced ours", hint, path=path)
        os.replace(path, kept)
    _write_script(path, _template("shim").replace(b"@HOOK@", hook.encode()))
    return os.path.lexists(kept)


def _remove_hooks(repository: Repository, keep: tuple[str, ...] = ()) -> None:
    for hook in RECORD_HOOKS + TRAILER_HOOKS:
        if repository.config.get(f"hook.apply-tagged-{hook}.command"):
            repository.git.attempt(
                "config", "--local", "--remove-section", f"hook.apply-tagged-{hook}"
            )
        path = _hook_path(repository, hook)
        if hook not in keep and _is_ours(path):
            try:
                os.replace(os.path.join(os.path.dirname(path), hook + _KEPT), path)
            except FileNotFoundError:
                os.unlink(path)


def _is_ours(path: str) -> bool:
    return _MARKER in _content(path)


def _content(path: str) -> bytes:
    try:
        return disk.read_bytes(path)
    except FileNotFoundError:
        return b""


def _write_script(path: str, text: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    disk.replace(path, disk.DiskFile(text, stat.S_IFREG | 0o777))


def _template(name: str) -> bytes:
    package = os.path.dirname(os.path.dirname(__file__))
    # A wheel has the scripts inside the package, and a checkout beside it.
    inside = os.path.join(package, "hooks", name)
    return _content(inside) or disk.read_bytes(os.path.join(package, os.pardir, "hooks", name))
