"""The choices that a caller has about what is accepted."""

from typing import NamedTuple

from gitpatch.patch.model import Limits


class Policy(NamedTuple):
    relocate: bool = False
    strict: bool = False
    unidiff_zero: bool = False
    keep_empty: bool = False
    literal: bool = False
    limits: Limits = Limits()
