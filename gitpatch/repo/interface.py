"""Define what the rest of the program may ask of a repository."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from gitpatch.errors import failure
from gitpatch.repo.config import Config
from gitpatch.repo.git import Git

# A partial clone asks its remote for any full id that it lacks, but not for a shorter one.
LONGEST_LOCAL_ID = 32


class Layout(NamedTuple):
    """Where a repository's parts lie, as absolute paths, and its hash algorithm."""

    top: str | None
    """None if there is no worktree."""
    git_dir: str
    common_dir: str
    index_file: str
    algorithm: str


class Repository(ABC):
    """Objects, refs and ignore rules, through whichever back end is safe for this repository.

    The index, filters, history and the network always go through `git`.
    """

    def __init__(self, layout: Layout, git: Git, config: Config) -> None:
        self.layout = layout
        self.git = git
        self.config = config

    @abstractmethod
    def read(self, object_id: str) -> bytes | None:
        """Return the raw content of an object of any type. A partial clone fetches it."""

    @abstractmethod
    def find_blob(self, abbreviation: str) -> bytes | None:
        """Return the one blob whose id starts so, if it is here. Nothing is fetched."""

    @abstractmethod
    def store(self, kind: Literal["blob", "tree"], data: bytes) -> str:
        """Write an object and return its id."""

    @abstractmethod
    def store_blobs(self, blobs: Collection[bytes]) -> None: ...

    @abstractmethod
    def read_ref(self, name: str) -> str | None:
        """Return the id that `HEAD` or a full ref name stands for."""

    @abstractmethod
    def ignored(self, paths: Collection[str]) -> set[str]:
        """Return those of `paths` that are untracked and match an ignore rule."""

    @abstractmethod
    def close(self) -> None: ...

    def require(self, object_id: str) -> bytes:
        """Return an object's content. Raise if the repository lacks it."""
        data = self.read(object_id)
        if data is None:
            hint = "fetch it, or run `git fsck`"
            raise failure("io", f"object {object_id} is not in this repository", hint)
        return data

    def read_many(self, object_ids: Sequence[str]) -> Iterator[bytes]:
        """Yield the contents of many small objects. One that is missing gives no bytes."""
        names = "".join(name + "\n" for name in object_ids).encode()
        with self.git.streamed(
            "cat-file", "--buffer", "--batch=%(objectsize)", stdin=names
        ) as output:
            while header := output.readline():
                yield output.read(int(header) + 1)[:-1] if header[:-1].isdigit() else b""

    def present(self, commits: Iterable[str]) -> list[str]:
        """Return those of the commits that this clone has. A partial clone fetches none."""
        return [commit for commit in commits if self.read(commit[:LONGEST_LOCAL_ID]) is not None]

    def find_revision(self, revision: str, kind: Literal["commit", "tree"]) -> str | None:
        """Return the id of a revision that a user typed, if there is one."""
        named = self.git.attempt("rev-parse", "-q", "--verify", "--end-of-options", revision)
        if named.status == 0:
            peeled = f"{named.stdout.decode().strip()}^{{{kind}}}"
            named = self.git.attempt("rev-parse", "-q", "--verify", "--end-of-options", peeled)
        return None if named.status else named.stdout.decode().strip()

    def resolve(self, revision: str, kind: Literal["commit", "tree"] = "commit") -> str:
        """Return the id of a revision that a user typed. Raise if there is none."""
        if (found := self.find_revision(revision, kind)) is None:
            hint = "name a commit, branch or tag that this clone has"
            raise failure("usage", f"'{revision}' is not a {kind}", hint)
        return found

    def is_rebasing(self) -> bool:
        folders = (
            os.path.join(self.layout.git_dir, f"rebase-{kind}") for kind in ("merge", "apply")
        )
        return any(map(os.path.isdir, folders))

    def is_in_progress(self, *pseudo_refs: str) -> bool:
        """Whether one of MERGE_HEAD, CHERRY_PICK_HEAD and their like is set."""
        if any(os.path.exists(os.path.join(self.layout.git_dir, ref)) for ref in pseudo_refs):
            return True
        reftable = self.config.get("extensions.refStorage") == "reftable"
        return reftable and any(map(self.read_ref, pseudo_refs))
