"""Commits, and the files that they change."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitpatch.errors import failure
from gitpatch.repo.git import Git, nul_split
from gitpatch.repo.index import Entry
from gitpatch.repo.interface import Repository

_RAW = ("-r", "-z", "--raw", "--no-abbrev", "-M", "--ignore-submodules=dirty")


class Commit(NamedTuple):
    id: str
    tree: str
    parents: tuple[str, ...]
    """As the object names them, also at the boundary of a shallow clone."""
    author: str
    committer: str
    message: str

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0]

    @property
    def first_parent(self) -> str | None:
        return self.parents[0] if self.parents else None


class Delta(NamedTuple):
    """One changed file. For a creation or a deletion, both paths are the same."""

    old_path: str
    new_path: str
    old: Entry | None
    new: Entry | None


def read_commit(repository: Repository, commit_id: str) -> Commit:
    head, _, message = repository.require(commit_id).decode(errors="replace").partition("\n\n")
    fields: dict[str, list[str]] = {"parent": [], "author": [], "committer": []}
    for line in head.split("\n"):
        key, _, value = line.partition(" ")
        fields.setdefault(key, []).append(value)
    author, committer = (
        "".join(fields[key][:1]).rsplit(" ", 2)[0] for key in ("author", "committer")
    )
    return Commit(commit_id, fields["tree"][0], tuple(fields["parent"]), author, committer, message)


def list_commits(repository: Repository, revisions: Sequence[str]) -> list[str]:
    """Oldest first. As in `git cherry-pick`, a lone commit means itself, not its ancestry."""
    listed = repository.git.attempt(
        "rev-list", "--no-walk", "--topo-order", "--reverse", "--end-of-options", *revisions, "--"
    )
    if listed.status:
        hint = "name a commit or a range such as origin/main..HEAD"
        if is_shallow(repository):
            hint = "this clone is shallow; run `git fetch --unshallow`"
        raise failure("usage", f"'{' '.join(revisions)}' is not a range in this clone", hint)
    return listed.output.decode().split()


def is_shallow(repository: Repository) -> bool:
    return os.path.exists(os.path.join(repository.layout.common_dir, "shallow"))


def is_ancestor(repository: Repository, older: str, newer: str) -> bool:
    return repository.git.attempt("merge-base", "--is-ancestor", older, newer).status == 0


def empty_tree(repository: Repository) -> str:
    return repository.git.line("hash-object", "-t", "tree", "--stdin")


def commit_deltas(repository: Repository, commits: Sequence[Commit]) -> dict[str, list[Delta]]:
    """What each commit changes against its first parent, from one git process."""
    stdin = "".join(" ".join((commit.id, *commit.parents[:1])) + "\n" for commit in commits)
    output = repository.git.run("diff-tree", "--stdin", "--root", *_RAW, stdin=stdin.encode())
    deltas: dict[str, list[Delta]] = {commit.id: [] for commit in commits}
    for commit_id, delta in _parse_raw(output):
        deltas[commit_id].append(delta)
    return deltas


def tree_deltas(repository: Repository, old: str | None, new: str) -> list[Delta]:
    return _deltas(repository, "diff-tree", *_RAW, old or empty_tree(repository), new)


def staged_deltas(repository: Repository, old: str | None) -> list[Delta]:
    against = old or empty_tree(repository)
    return _deltas(repository, "diff-index", "--cached", "--ita-invisible-in-index", *_RAW, against)


def automatic_merge(repository: Repository, commit: Commit) -> str | None:
    """The tree that git makes of the parents unaided, conflict markers and all."""
    git = with_identity(repository.git, "merge <merge>")
    ours, *others = commit.parents
    while True:
        theirs = others.pop(0)
        merge = ("merge-tree", "--write-tree", "--allow-unrelated-histories", ours, theirs)
        output = git.attempt(*merge).output
        tree = output.split()[0].decode() if output else None
        if tree is None or not others:
            return tree
        ours = git.line("commit-tree", "--no-gpg-sign", "-p", ours, "-p", theirs, tree)


def with_identity(git: Git, person: str) -> Git:
    """`person` is `Name <address>`."""
    name, _, address = person.rstrip(">").rpartition(" <")
    return git.having(
        GIT_AUTHOR_NAME=name,
        GIT_AUTHOR_EMAIL=address,
        GIT_COMMITTER_NAME=name,
        GIT_COMMITTER_EMAIL=address,
    )


def last_head_move(repository: Repository, head: str) -> tuple[str, str | None]:
    """The reflog's word for what made `head`, such as `commit (amend)`, and the commit before."""
    query = ("log", "-g", "-2", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
    moves = os.fsdecode(repository.git.attempt(*query).output).split("\n")
    commit, _, reason = moves[0].partition(" ")
    if commit != head:
        return "", None
    return reason.partition(": ")[0], moves[1].partition(" ")[0] or None


def _deltas(repository: Repository, *query: str) -> list[Delta]:
    return [delta for _, delta in _parse_raw(repository.git.run(*query, "--"))]


def _parse_raw(output: bytes) -> Iterator[tuple[str, Delta]]:
    commit_id = ""
    fields = iter(nul_split(output))
    for field in fields:
        if not field.startswith(":"):
            commit_id = field
            continue
        old_mode, new_mode, old_id, new_id, status = field[1:].split()
        old_path = next(fields)
        new_path = next(fields) if status[0] == "R" else old_path
        old, new = Entry(int(old_mode, 8), old_id), Entry(int(new_mode, 8), new_id)
        if status != "U":
            yield (
                commit_id,
                Delta(old_path, new_path, old if old.mode else None, new if new.mode else None),
            )
