"""The back end that asks `git`. It opens whatever git opens."""

import os
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from gitpatch.repo.config import LIST_CONFIG, Config
from gitpatch.repo.git import Git, git_failure, nul_joined, nul_split, output_of
from gitpatch.repo.interface import LONGEST_LOCAL_ID, Layout, Repository

if TYPE_CHECKING:
    import subprocess


class GitRepository(Repository):
    _reader: "subprocess.Popen[bytes] | None" = None

    @classmethod
    def discover(cls, folder: str) -> "GitRepository | None":
        query = ("--git-dir", "--git-common-dir", "--git-path", "index", "--show-object-format")
        locate = ("rev-parse", "--path-format=absolute", *query, "--show-toplevel")
        with Git(folder).started(locate, LIST_CONFIG) as results:
            found, config = results()
        if found.status and "must be run in a work tree" not in found.stderr:
            if "not a git repository (or any" in found.stderr:
                return None
            raise git_failure(["rev-parse"], found)
        git_dir, common_dir, index_file, algorithm, top = os.fsdecode(found.stdout).split("\n")[:5]
        layout = Layout(top or None, git_dir, common_dir, index_file, algorithm)
        # Git will run at the top, where relative paths in these would mean something else.
        variables = {"GIT_INDEX_FILE": index_file} if "GIT_INDEX_FILE" in os.environ else {}
        if top and ("GIT_DIR" in os.environ or "GIT_WORK_TREE" in os.environ):
            variables |= {"GIT_DIR": git_dir, "GIT_WORK_TREE": top}
        git = Git(top or folder, variables)
        return cls(layout, git, Config.from_listing(output_of(LIST_CONFIG, config)))

    def read(self, object_id: str) -> bytes | None:
        return self._ask(object_id)[1]

    def find_blob(self, abbreviation: str) -> bytes | None:
        if len(abbreviation) < 4:
            return None
        header, data = self._ask(abbreviation[:LONGEST_LOCAL_ID])
        return data if header[1:2] == ["blob"] and header[0].startswith(abbreviation) else None

    def store(self, kind: Literal["blob", "tree"], data: bytes) -> str:
        return self.git.line("hash-object", "-t", kind, "-w", "--no-filters", "--stdin", stdin=data)

    def store_blobs(self, blobs: Collection[bytes]) -> None:
        if len(blobs) == 1:
            self.store("blob", *blobs)
        elif blobs:
            stream = b"".join(b"blob\ndata %d\n%s\n" % (len(blob), blob) for blob in blobs)
            quick = ("-c", "pack.compression=1", "fast-import", "--quiet", "--depth=0")
            self.git.run(*quick, stdin=stream)

    def read_ref(self, name: str) -> str | None:
        # The reader of objects is mostly running already.
        if name == "HEAD" and (header := self._ask(name)[0])[1:2] == ["commit"]:
            return header[0]
        found = self.git.attempt("rev-parse", "-q", "--verify", name)
        return None if found.status else found.stdout.decode().strip()

    def ignored(self, paths: Collection[str]) -> set[str]:
        if not paths:
            return set()
        # The `./` keeps a leading colon from being read as pathspec magic.
        stdin = nul_joined("./" + path for path in paths)
        # With the index, git would compare each path with every entry.
        found = self.git.attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=stdin)
        if found.status > 1:
            # Git will not judge a path beyond a symlink. Keeping nothing is the safe answer.
            return set(paths)
        matched = {path.removeprefix("./") for path in nul_split(found.stdout)}
        return matched and matched - set(nul_split(self.git.run("ls-files", "-z")))

    def close(self) -> None:
        if self._reader is not None:
            reader, self._reader = self._reader, None
            with suppress(OSError), reader:
                pass

    def _ask(self, name: str) -> tuple[list[str], bytes | None]:
        if self._reader is None:
            self._reader = self.git.start("cat-file", "--batch", quiet=True)
        reader = self._reader
        assert reader.stdin and reader.stdout
        try:
            reader.stdin.write(name.encode() + b"\n")
            reader.stdin.flush()
        except BrokenPipeError:
            pass
        header = reader.stdout.readline().decode().split()
        if len(header) != 3:
            if not header:
                # Git exits when a partial clone cannot fetch the object.
                self.close()
            return header, None
        data = reader.stdout.read(int(header[2]))
        reader.stdout.read(1)
        return header, data if len(data) == int(header[2]) else None
