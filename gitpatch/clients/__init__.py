"""Translate between agents' clients and the guard. Each client has a module of its own."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gitpatch.clients.events import Client

NAMES = ("claude", "codex", "gemini", "opencode", "copilot")
PROBE = "ApplyTaggedProbe"
"""The name of the event that `doctor` makes up."""


def client(name: str) -> "Client":
    found: Client = import_module(f"gitpatch.clients.{name}").CLIENT
    return found
