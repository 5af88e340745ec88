"""`install` and `uninstall`: set up and remove the hooks and their config."""

import os
from contextlib import suppress
from typing import NamedTuple

from gitpatch.errors import GitPatchError, Notice, failure
from gitpatch.notes.store import FETCHED, REF
from gitpatch.ops.apply.options import choose
from gitpatch.ops.hooks.dispatcher import (
    DISPATCHER,
    read_script,
    template,
    write_dispatcher,
    write_script,
)
from gitpatch.ops.hooks.inspection import (
    CONFIG_HOOKS_SINCE,
    RECORD_HOOKS,
    SYNC_HOOKS,
    TRAILER_HOOKS,
    WARNING_HOOKS,
    git_version,
    is_frameworks,
    lefthook_configs,
)
from gitpatch.ops.sync import fetch_notes, tracking_ref
from gitpatch.repo import disk
from gitpatch.repo.git import Git
from gitpatch.repo.interface import Repository
from gitpatch.repo.workspace import Workspace

_MARKER = b"# Written by `git apply-tagged install`."
_KEPT = ".before-apply-tagged"


class Installation(NamedTuple):
    """What `install` did."""

    method: str
    """`config`, `files`, or `manual` where another tool owns the hooks."""
    hooks: tuple[str, ...]
    chained: tuple[str, ...] = ()
    owner: str | None = None
    """For `manual`: `husky`, `lefthook`, `core.hooksPath` or `a tracked folder`."""
    folder: str = ""
    """For `manual`: where that tool keeps its hooks."""
    syncs: bool = False


def install(
    workspace: Workspace, program: str, trailers: bool | None, sync: bool | None = None
) -> Installation:
    """Set up the hooks so that they call `program`, this command's absolute path.

    An option that is None stays as it was.
    """
    repository = workspace.require_repository()
    hooks: tuple[str, ...] = RECORD_HOOKS + WARNING_HOOKS
    for name, given, more in ("trailers", trailers, TRAILER_HOOKS), ("sync", sync, SYNC_HOOKS):
        if given is not None:
            _config(repository, f"applyTagged.{name}", "true" if given else "false")
        hooks += more if choose(given, name, workspace) else ()
    syncs = choose(sync, "sync", workspace)
    _set_refspecs(repository, syncs)
    write_dispatcher(workspace, program)
    _config(repository, "--replace-all", "--fixed-value", "notes.rewriteRef", REF, REF)

    if git_version(repository) >= CONFIG_HOOKS_SINCE:
        _remove_hooks(repository)
        for hook in hooks:
            _config(repository, f"hook.apply-tagged-{hook}.command", hook_command(hook))
            _config(repository, f"hook.apply-tagged-{hook}.event", hook)
        return Installation("config", hooks, syncs=syncs)
    if owner := hook_owner(workspace):
        linked = os.path.relpath(
            os.path.realpath(_hooks_folder(repository)), workspace.location.top
        )
        folder = ".husky" if owner == "husky" else workspace.config.get("core.hooksPath") or linked
        # Hook managers do not offer this one. Fetched notes are then merged when they are needed.
        hooks = tuple(hook for hook in hooks if hook != "reference-transaction")
        return Installation("manual", hooks, owner=owner, folder=folder, syncs=syncs)
    _remove_hooks(repository, keep=hooks)
    chained = tuple(hook for hook in hooks if _write_shim(_hook_path(repository, hook), hook))
    return Installation("files", hooks, chained, syncs=syncs)


def fetch_all_notes(repository: Repository) -> list[Notice]:
    """Fetch every remote's notes, which a clone lacks. Return a warning for each failure."""
    notices = []
    for remote in repository.git.line("remote").split():
        try:
            fetch_notes(repository, remote)
        except GitPatchError as error:
            notices.append(Notice("sync", f"the notes of {remote} were not fetched: {error}"))
    return notices


def notes_refspec(repository: Repository, remote: str) -> str:
    """Return the refspec that makes `git fetch` bring a remote's notes.

    An exact one would fail until the remote has notes, and one that ends at our own notes would
    destroy those that are not pushed yet.
    """
    return f"+{REF}*:{tracking_ref(repository, remote)}*"


def fetches_branches(repository: Repository, remote: str) -> bool:
    """Whether a remote has a refspec. A first one would change what `git fetch` takes."""
    return any(FETCHED not in spec for spec in repository.config.all(f"remote.{remote}.fetch"))


def uninstall(workspace: Workspace) -> None:
    """Remove the hooks and their config, and put back the hooks that were there before."""
    repository = workspace.require_repository()
    _remove_hooks(repository)
    repository.git.attempt(
        "config", "--local", "--unset-all", "--fixed-value", "notes.rewriteRef", REF
    )
    for key in "applyTagged.trailers", "applyTagged.sync":
        repository.git.attempt("config", "--local", "--unset-all", key)
    _set_refspecs(repository, wanted=False)
    dispatcher = os.path.join(repository.layout.common_dir, DISPATCHER)
    disk.remove(dispatcher)
    with suppress(OSError):
        os.rmdir(os.path.dirname(dispatcher))


def hook_command(hook: str) -> str:
    """Return a shell command that takes the hook's arguments.

    It does nothing in a clone not set up.
    """
    return f'h="$(git rev-parse --git-common-dir)/{DISPATCHER}"; [ ! -f "$h" ] || sh "$h" {hook}'


def _config(repository: Repository, *args: str) -> None:
    repository.git.run("config", "--local", *args)


def _set_refspecs(repository: Repository, wanted: bool) -> None:
    for remote in repository.git.line("remote").split():
        key = f"remote.{remote}.fetch"
        # Also the one from before a remote was renamed.
        repository.git.attempt("config", "--local", "--unset-all", key, f"^\\+{REF}\\*:{FETCHED}/")
        if wanted and fetches_branches(repository, remote):
            _config(repository, "--add", key, notes_refspec(repository, remote))


def _hooks_folder(repository: Repository) -> str:
    return os.path.join(repository.layout.common_dir, "hooks")


def _hook_path(repository: Repository, hook: str) -> str:
    """Return where our shim belongs.

    The pre-commit framework moves a hook that it finds to `NAME.legacy`, and runs it from there.
    So we take that name at once: each running the other would fail every commit.
    """
    path = os.path.join(_hooks_folder(repository), hook)
    return path + ".legacy" if _is_frameworks(path) or _is_ours(path + ".legacy") else path


def _release_framework_hook(repository: Repository, hook: str) -> None:
    """Give the pre-commit framework back a hook that version 0.1.0 kept behind its shim."""
    path = os.path.join(_hooks_folder(repository), hook)
    if _is_frameworks(path + _KEPT):
        if _is_ours(path):
            os.replace(path + _KEPT, path)
        elif _is_frameworks(path):
            os.unlink(path + _KEPT)


def _is_frameworks(path: str) -> bool:
    return is_frameworks(read_script(path))


def hook_owner(workspace: Workspace) -> str | None:
    """Return the tool or setting whose hook files we must leave alone, if there is one."""
    top = workspace.location.top
    default = _hooks_folder(workspace.require_repository())
    configured = workspace.config.get("core.hooksPath")
    if lefthook_configs(workspace) or any(
        b"lefthook" in read_script(os.path.join(default, hook)) for hook in RECORD_HOOKS
    ):
        return "lefthook"
    folder = os.path.realpath(os.path.join(top, os.path.expanduser(configured or default)))
    if configured is not None and folder != os.path.realpath(default):
        return "husky" if ".husky" in configured else "core.hooksPath"
    if os.path.islink(default) and os.path.isdir(folder) and Git(folder).attempt("ls-files").stdout:
        return "a tracked folder"
    return None


def _write_shim(path: str, hook: str) -> bool:
    """Return whether the shim runs a hook that was there before."""
    kept = os.path.join(os.path.dirname(path), hook + _KEPT)
    if os.path.lexists(path) and not _is_ours(path):
        if os.path.lexists(kept) and read_script(kept) != read_script(path):
            hint = f"merge {kept} into it, delete that file, and install again"
            raise failure("exists", "a second hook has replaced ours", hint, path=path)
        os.replace(path, kept)
    write_script(path, template("shim").replace(b"@HOOK@", hook.encode()))
    return os.path.lexists(kept)


def _remove_hooks(repository: Repository, keep: tuple[str, ...] = ()) -> None:
    for hook in RECORD_HOOKS + WARNING_HOOKS + TRAILER_HOOKS + SYNC_HOOKS:
        if repository.config.get(f"hook.apply-tagged-{hook}.command"):
            repository.git.attempt(
                "config", "--local", "--remove-section", f"hook.apply-tagged-{hook}"
            )
        _release_framework_hook(repository, hook)
        path = _hook_path(repository, hook)
        if hook not in keep and _is_ours(path):
            try:
                os.replace(os.path.join(os.path.dirname(path), hook + _KEPT), path)
            except FileNotFoundError:
                os.unlink(path)


def _is_ours(path: str) -> bool:
    return _MARKER in read_script(path)
