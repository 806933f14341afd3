"""Uncommitted lines that left a file, and recognising them when they turn up again."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from gitplumb.capture.ledger import Step, line_owners
from gitplumb.capture.owners import HUMAN, Owner
from gitplumb.capture.snapshots import Snapshots
from gitplumb.capture.state import KEEP_SECONDS, Shelf, State, Version
from gitplumb.files import read_bytes
from gitplumb.git.repository import Repository
from gitplumb.git.worktree import Content
from gitplumb.lines import DISTINCTIVE, TELLING, align, digest, weight

# A stretch of lines this heavy is taken to be the same text, moved or brought back.
RECOGNISABLE = 12
_PER_FILE = 8
_AUTOSTASHES = ("rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH")


class Shelves:
    def __init__(self, repo: Repository, state: State, snapshots: Snapshots, alone: bool) -> None:
        """`alone` says that the clone has no other work tree."""
        self._repo, self._state, self._snapshots, self._alone = repo, state, snapshots, alone

    def newest_stash(self) -> str:
        """A rebase or merge that has stopped keeps its own outside `refs/stash`."""
        for name in _AUTOSTASHES:
            if oid := read_bytes(os.path.join(self._repo.git_dir, name)):
                return os.fsdecode(oid).strip()
        stash = self._snapshots.objects.read("refs/stash")
        return stash.oid if stash else ""

    def inherit(self, steps: Sequence[Step]) -> None:
        """Recognise fresh lines that left some file just now, or this one earlier."""
        shelves = self._state["shelves"]
        stashed = {path: [s for s in known if s["stashed"]] for path, known in shelves.items()}
        popped = any(stashed.values()) and self.newest_stash() != self._state["stash"]
        moved = ShelfIndex(step.vanished for step in steps)
        renamed = ShelfIndex(of_absent_files(stashed, self._repo.root))
        for step in steps:
            for shelf in [*moved.sources(step), *shelves.get(step.path, ())]:
                inherit_from(shelf, step, TELLING if popped and shelf["stashed"] else RECOGNISABLE)
            for shelf in renamed.sources(step):
                inherit_from(shelf, step, DISTINCTIVE)

    def keep(self, step: Step) -> None:
        """Drop the file's shelves that have come back, and add one for what has left."""
        state = self._state
        back = {step.fresh[key] for key in step.inherited}
        shelves = [
            shelf
            for shelf in self._uncommitted(state["shelves"].pop(step.path, []), step.base)
            if any(key not in back for key, _ in shelf["added"] + shelf["removed"])
            or (shelf["stashed"] and self.newest_stash() == state["stash"])  # only applied
        ]
        if any(owner for _, owner in step.vanished["added"] + step.vanished["removed"]):
            step.vanished["stashed"] = self.newest_stash() not in ("", state["stash"])
            if not self._alone and step.after == step.base:
                step.vanished["whole"] = True
            shelves.insert(0, step.vanished)
        shelves.sort(key=lambda shelf: not shelf["stashed"])
        if shelves:
            state["shelves"][step.path] = shelves[:_PER_FILE]

    def add_stashed(self, step: Step, version: Version) -> None:
        """Remember the owners of a stash's lines, for when it is applied."""
        lines, known = self._snapshots.lines(step.after), line_owners(version)
        indexes = sorted([*step.added, *(int(key) for key in step.fresh if key[0] == "+")])
        added = [(digest(lines[index]), known.get(index, HUMAN)) for index in indexes]
        shelf = Shelf(at=time.time(), stashed=True, added=added, removed=version["removed"])
        shelves = self._state["shelves"].setdefault(step.path, [])
        shelves[:] = [shelf, *shelves][:_PER_FILE]

    def tidy(self) -> None:
        state = self._state
        state["stash"] = self.newest_stash()
        for path, shelves in list(state["shelves"].items()):
            for shelf in (shelf for shelf in shelves if shelf["stashed"] and not state["stash"]):
                shelf["stashed"] = False
                if not self._alone:
                    shelf["whole"], shelf["at"] = True, time.time()
            shelves[:] = [
                s for s in shelves if s["stashed"] or s["at"] > time.time() - KEEP_SECONDS
            ]
            if not shelves:
                del state["shelves"][path]

    def commit(self, path: str, committed: Content) -> None:
        away = list(filter(may_travel, self._state["shelves"].pop(path, ())))
        if away := self._uncommitted(away, committed):
            self._state["shelves"][path] = away

    def _uncommitted(self, shelves: list[Shelf], committed: Content) -> list[Shelf]:
        """Without those that Git has for good, as after `stash apply` or a merge from elsewhere."""
        lines = self._snapshots.lines(committed) if any(map(may_travel, shelves)) else []
        weights = {digest(line): weight(line) for line in lines}

        def is_committed(shelf: Shelf) -> bool:
            if claims := shelf["added"]:
                found = [weights[key] for key, _ in claims if key in weights]
                return len(found) == len(claims) and sum(found) >= TELLING
            return all(key not in weights for key, _ in shelf["removed"])

        return [shelf for shelf in shelves if not (may_travel(shelf) and is_committed(shelf))]


class ShelfIndex:
    """Finds the few of many shelves that share a line with a change."""

    def __init__(self, shelves: Iterable[Shelf]) -> None:
        self._by_line: defaultdict[str, list[Shelf]] = defaultdict(list)
        for shelf in shelves:
            for key in {key for key, _ in shelf["added"]}:
                self._by_line[key].append(shelf)

    def sources(self, step: Step) -> list[Shelf]:
        telling = (step.fresh[key] for key, size in step.weights.items() if size)
        found = {id(shelf): shelf for key in telling for shelf in self._by_line.get(key, ())[:4]}
        return list(found.values())


def of_absent_files(shelves: Mapping[str, list[Shelf]], root: str) -> list[Shelf]:
    """Those whose file may have been renamed."""
    absent = (p for p in shelves if shelves[p] and not os.path.lexists(os.path.join(root, p)))
    return [shelf for path in absent for shelf in shelves[path]]


def inherit_from(shelf: Shelf, step: Step, enough: int) -> None:
    """Takes most of the shelf, or stretches of it whose weight is `enough` to rule out chance."""
    for sign, claims in (("+", shelf["added"]), ("-", shelf["removed"])):
        keys = [key for key in step.fresh if key[0] == sign and key not in step.inherited]
        matches = align([key for key, _ in claims], [step.fresh[key] for key in keys])
        stretches: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for position, index in matches.items():
            stretches[position - index, abs(int(keys[position])) - position].append(position)
        total = sum(step.weights[keys[position]] for position in matches)
        whole = len(matches) == len(claims) and (total > 0 or shelf["stashed"])
        whole |= may_travel(shelf) and total > 0 and len(matches) > len(claims) / 2
        for positions in stretches.values():
            if whole or sum(step.weights[keys[position]] for position in positions) >= enough:
                step.inherited.update((keys[p], claims[matches[p]][1]) for p in positions)


def may_travel(shelf: Shelf) -> bool:
    """Whether the lines may turn up in another work tree."""
    return shelf["stashed"] or shelf.get("whole", False)


def strayed_owners(state: State) -> list[Owner]:
    """The owners of the lines that are in no stash, but may be in another work tree."""
    shelves = (shelf for shelves in state["shelves"].values() for shelf in shelves)
    strayed = (shelf for shelf in shelves if shelf.get("whole") and not shelf["stashed"])
    return [owner for shelf in strayed for _, owner in shelf["added"] + shelf["removed"] if owner]
