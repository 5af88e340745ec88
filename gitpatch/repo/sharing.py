"""Give our own files the permissions that `core.sharedRepository` asks for."""

import os
import re
import stat
from contextlib import suppress
from typing import NamedTuple

from gitpatch.repo.config import Config, as_boolean

_NAMED = {"umask": 0, "group": 0o660, "2": 0o664} | dict.fromkeys(
    ("all", "world", "everybody"), 0o664
)


class Sharing(NamedTuple):
    """What other users may do with the repository's files."""

    granted: int = 0
    """The permissions that each file gets, whatever the umask. 0 if nothing is shared."""

    @classmethod
    def from_config(cls, config: Config) -> "Sharing":
        value = (config.get("core.sharedRepository") or "umask").lower()
        if re.fullmatch("0?[67][0-7]{2}", value):
            return cls(int(value, 8) & 0o666)
        return cls(_NAMED.get(value, 0o660 if as_boolean(value) else 0))

    def make_folder(self, path: str, mode: int = 0o777) -> None:
        """Create the folder if it is not there, and open it to the repository's other users."""
        with suppress(FileExistsError):
            os.mkdir(path, mode)
        self.share(path)

    def share(self, path: str) -> None:
        """Add the granted permissions to a file or folder, if it is ours to change."""
        if self.granted:
            with suppress(PermissionError, FileNotFoundError):
                mode = os.stat(path).st_mode
                entering = (self.granted & 0o444) >> 2 | stat.S_ISGID
                os.chmod(path, mode | self.granted | (entering if stat.S_ISDIR(mode) else 0))
