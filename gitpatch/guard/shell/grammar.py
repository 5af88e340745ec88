"""Load the shell's grammar."""

from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder

from tree_sitter import Language

_PACKAGE = "tree_sitter_bash"


@cache
def bash() -> Language:
    # The package imports `importlib.resources`, which takes a tenth of a hook, for queries that we
    # do not use. So its compiled part is loaded alone.
    package = PathFinder.find_spec(_PACKAGE)
    part = package and PathFinder.find_spec("_binding", package.submodule_search_locations)
    binding = part and part.loader and part.loader.create_module(part)
    if part and part.loader and binding:
        part.loader.exec_module(binding)
    return Language((binding or import_module(_PACKAGE)).language())
