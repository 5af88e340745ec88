"""A verifier written from docs/note-format.md alone. It imports nothing of the product.

It covers text files in commits with one parent.
"""

import hashlib
import json
import re
from collections import Counter

from xxhash import xxh64_hexdigest


def verify(repo, commit):
    """Return the commit's status and coverage."""
    records = read_note(repo.git("notes", "--ref", "apply-tagged", "show", commit, status=None))
    if records is None:
        return "invalid", 0
    sources, stale, belongs = [], False, False
    for path in repo.git("diff-tree", "-r", "--name-only", f"{commit}~", commit).splitlines():
        file = File(repo, commit, path, [record for record in records if record["path"] == path])
        sources += file.sources()
        stale |= bool(records) and file.is_stale()
        belongs |= file.belongs()
    coverage = (
        1000 * (len(sources) - sources.count("other")) // len(sources) / 10 if sources else 100
    )
    if records and sources and not belongs:
        return "invalid", coverage
    recorded = any(record["source"] != "other" for record in records)
    return "stale" if stale else "verified" if recorded else "unrecorded", coverage


def read_note(text):
    records = [json.loads(line) for line in dict.fromkeys(text.splitlines()) if line]
    for record in records:
        sealed = {key: value for key, value in record.items() if key != "seal"}
        canonical = json.dumps(sealed, separators=(",", ":"), sort_keys=True)
        if (
            record["v"] != 2
            or hashlib.sha256(canonical.encode()).hexdigest()[:20] != record["seal"]
        ):
            return None
    replaced = {account for record in records for account in record.get("replaces", [])}
    return [record for record in records if record["account"] not in replaced]


class File:
    def __init__(self, repo, commit, path, records):
        self.records = records
        names = (f"{commit}~:{path}", f"{commit}:{path}")
        self.ids = tuple(
            repo.git("rev-parse", "-q", "--verify", name, status=None) or None for name in names
        )
        old, new = (
            [xxh64_hexdigest(line) for line in repo.run("git", "show", blob).raw.splitlines(True)]
            if blob
            else []
            for blob in self.ids
        )
        self.changed = {"removed": [], "added": []}
        diff = repo.git("diff", "-U0", f"{commit}~", commit, "--", path)
        for numbers in re.findall(r"(?m)^@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@", diff):
            for side, lines, (start, count) in (
                ("removed", old, numbers[:2]),
                ("added", new, numbers[2:]),
            ):
                self.changed[side] += lines[int(start) - 1 :][: int(count or 1)]
        self.unlisted_losses = Counter(old) - Counter(new) - self.listed("removed", records)
        self.unlisted_gains = Counter(new) - Counter(old) - self.listed("added", records)

    @staticmethod
    def listed(side, records):
        return Counter(digest for record in records for digest in record.get(side, []))

    def sources(self):
        direct = [r for r in self.records if (r.get("base"), r.get("result")) == self.ids]
        if direct:
            last = [
                record
                for record in direct
                if record["account"] == max(r["account"] for r in direct)
            ]
            return [r["source"] for r in last for side in self.changed for _ in r.get(side, [])]
        by_hand = [record for record in self.records if record["source"] == "other"]
        adds_up = self.records and not (by_hand or self.unlisted_losses or self.unlisted_gains)
        sources = []
        for side, lines in self.changed.items():
            recorded = self.listed(side, self.records) - self.listed(side, by_hand)
            covered = (
                len(lines)
                if adds_up
                else ((Counter(lines) - self.listed(side, by_hand)) & recorded).total()
            )
            sources += ["recorded"] * covered + ["other"] * (len(lines) - covered)
        return sources

    def is_stale(self):
        reached = {self.ids[0]}
        for _ in self.records:
            reached |= {r.get("result") for r in self.records if r.get("base") in reached}
        marks = set() if self.ids[1] in reached else set(self.unlisted_losses)
        marks |= self.listed("stale", self.records).keys() & {
            "file",
            *self.changed["removed"],
            *self.changed["added"],
        }
        return bool(marks - self.listed("accepted", self.records).keys())

    def belongs(self):
        listed = (
            self.listed(side, self.records).keys() & lines for side, lines in self.changed.items()
        )
        return any(listed) or (bool(self.records) and self.is_stale())
