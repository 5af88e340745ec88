"""Races between an agent and another writer. Each retry uses nothing but the denial."""

import re
from typing import NamedTuple

TEXT = """import os

def fetch():
    limit = 2
    return limit

def store():
    pass

end = 0
"""
GUARD = "git apply-tagged"


class Race(NamedTuple):
    theirs: str
    """The file as the other writer leaves it."""
    attempt: object
    retry: object
    result: str | None


def shown(said, sign):
    """The lines that a denial gives with this sign."""
    return re.findall(rf"^{re.escape(sign)}(.*)", said.partition("@@\n")[2], re.MULTILINE)


def write(agent, name):
    return agent.write(name, TEXT.replace("pass", "save()"))


def write_after_edit(agent, name):
    agent.edit(name, "end = 0", "end = 1")
    return write(agent, name)


def write_again(agent, name, said):
    (old,), (new,) = shown(said, "-"), shown(said, "+")
    return agent.write(name, TEXT.replace("pass", "save()").replace(old, new))


def edit(agent, name):
    return agent.edit(name, "    limit = 2", "    limit = None")


def edit_again(agent, name, said):
    line = shown(said, "+")[-1]
    return agent.edit(name, line, re.sub(r"\d+", "None", line))


def delete(agent, name):
    return agent.delete(name)


def delete_again(agent, name, said):
    assert "read it, and then delete it again" in said
    agent.read(name)
    return agent.delete(name)


RAISED = TEXT.replace("limit = 2", "limit = 2000")
KEPT = RAISED.replace("pass", "save()")
TWIN = TEXT.replace("limit = 2", "limit = 3").replace("    pass", "    limit = 2")
NESTED = TEXT.replace("    limit = 2", "    if os:\n        limit = 2")
RACES = {
    "write": Race(RAISED, write, write_again, KEPT),
    "write-after-edit": Race(RAISED, write_after_edit, write_again, KEPT),
    "changed-line": Race(RAISED, edit, edit_again, RAISED.replace("2000", "None")),
    "indented-line": Race(NESTED, edit, edit_again, NESTED.replace("2", "None")),
    "twin": Race(TWIN, edit, edit_again, TWIN.replace("3", "None")),
    "delete": Race(RAISED, delete, delete_again, None),
}


def run_race(agent, name):
    """Return what the agent is told, and whether the other writer's lines are all still there."""
    repo, race = agent.repo, RACES[name]
    agent.read(name)
    repo.write({name: race.theirs})
    said = race.attempt(agent, name)
    left = repo.read(name) if (repo.path / name).exists() else ""
    return said, left.replace("end = 1", "end = 0").replace("save()", "pass") == race.theirs
