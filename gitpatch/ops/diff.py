"""`diff`: write changes as a patch with bases and anchors."""

import os
from collections.abc import Sequence

from gitpatch.errors import GitPatchError, failure
from gitpatch.patch.write import add_tags
from gitpatch.repo import history
from gitpatch.repo.interface import Repository
from gitpatch.repo.workspace import Workspace

# Plumbing ignores most of the config that makes `git diff` unfit for applying. This is the rest.
_GIT = ("--literal-pathspecs", "-c", "diff.suppressBlankEmpty=false")
_FORMAT = ("-p", "-M", "--binary", "--full-index", "--ignore-submodules=dirty", "--submodule=short")


def diff(
    workspace: Workspace, arguments: Sequence[str], names: Sequence[str], cached: bool
) -> bytes:
    """Return the patch.

    `arguments` stand before any `--`. As in git, paths may follow the revisions there.
    """
    repository = workspace.require_repository()
    revisions: list[str] = []
    for at, argument in enumerate(arguments):
        try:
            revisions += _revisions(repository, argument)
        except GitPatchError:
            if not os.path.lexists(
                os.path.join(workspace.location.top, workspace.location.prefix, argument)
            ):
                raise
            names = [*arguments[at:], *names]
            break
    paths = [workspace.location.locate(name) for name in names]
    command = _command(workspace, revisions, cached)
    if len(revisions) < 2 and repository.git.run(*_GIT, "ls-files", "--unmerged", "--", *paths):
        hint = "resolve the conflicts and `git add` the files first"
        raise failure("index-mismatch", "the index has unmerged paths", hint)
    git = repository.git.with_env(GIT_DIFF_OPTS="-u3")
    return add_tags(git.run(*_GIT, command[0], *_FORMAT, *command[1:], "--", *paths))


def _command(workspace: Workspace, revisions: list[str], cached: bool) -> list[str]:
    repository = workspace.require_repository()
    if len(revisions) > 2 - cached:
        raise failure("usage", "there are too many revisions", "give two, or one with --cached")
    if len(revisions) == 2:
        return ["diff-tree", "-r", *revisions]
    if cached:
        head = repository.read_ref("HEAD") or history.empty_tree(repository)
        return ["diff-index", "--cached", "--ita-invisible-in-index", *(revisions or [head])]
    workspace.require_worktree()
    return ["diff-index", *revisions] if revisions else ["diff-files"]


def _revisions(repository: Repository, argument: str) -> list[str]:
    for dots in "...", "..":
        left, found, right = argument.partition(dots)
        if found and (left or right) and not right.startswith("/"):
            old, new = repository.resolve(left or "HEAD"), repository.resolve(right or "HEAD")
            return [repository.git.line("merge-base", old, new) if dots == "..." else old, new]
    return [repository.resolve(argument, "tree")]
