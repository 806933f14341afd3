"""Uncommitted lines that left a file, and recognising them when they turn up again."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from gitplumb.capture.owners import Owner
from gitplumb.capture.state import Shelf, State
from gitplumb.lines import align

if TYPE_CHECKING:
    from gitplumb.capture.ledger import Step

# A stretch of lines this distinctive is taken to be the same text, moved or brought back.
_RECOGNISABLE = 12


class ShelfIndex:
    """Finds the few of many shelves that share a line with a change."""

    def __init__(self, shelves: Iterable[Shelf]) -> None:
        self._by_line: defaultdict[str, list[Shelf]] = defaultdict(list)
        for shelf in shelves:
            for key in {key for key, _ in shelf["added"]}:
                self._by_line[key].append(shelf)

    def sources(self, step: "Step") -> list[Shelf]:
        telling = (step.fresh[key] for key, size in step.weights.items() if size)
        found = {id(shelf): shelf for key in telling for shelf in self._by_line.get(key, ())[:4]}
        return list(found.values())


def of_absent_files(shelves: Mapping[str, list[Shelf]], root: str) -> list[Shelf]:
    """Those that a new file can have had before it was renamed."""
    absent = (path for path in shelves if not os.path.lexists(os.path.join(root, path)))
    return [shelf for path in absent for shelf in shelves[path]]


def inherit_from(shelf: Shelf, step: "Step", *, remote: bool = False) -> None:
    """A `remote` shelf, of another file or work tree, shares single lines by chance."""
    stashed = shelf["stashed"] and not remote
    for sign, claims in (("+", shelf["added"]), ("-", shelf["removed"])):
        keys = [key for key in step.fresh if key[0] == sign and key not in step.inherited]
        matches = align([key for key, _ in claims], [step.fresh[key] for key in keys])
        stretches: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for position, index in matches.items():
            stretches[position - index, abs(int(keys[position])) - position].append(position)
        total = sum(step.weights[keys[position]] for position in matches)
        whole = len(matches) == len(claims) and (total > 0 or stashed)
        whole |= (stashed or remote) and total > 0 and len(matches) > len(claims) / 2
        for positions in stretches.values():
            size = sum(step.weights[keys[position]] for position in positions)
            if whole or (size >= _RECOGNISABLE and not remote):
                step.inherited.update((keys[p], claims[matches[p]][1]) for p in positions)


def stashed_shelves(state: State) -> list[Shelf]:
    return [shelf for shelves in state["shelves"].values() for shelf in shelves if shelf["stashed"]]


def may_travel(shelf: Shelf) -> bool:
    """Whether the lines may turn up in another work tree."""
    return shelf["stashed"] or shelf.get("whole", False)


def strayed_owners(state: State) -> list[Owner]:
    """The owners of the lines that are in no stash, but may be in another work tree."""
    shelves = (shelf for shelves in state["shelves"].values() for shelf in shelves)
    strayed = (shelf for shelf in shelves if shelf.get("whole") and not shelf["stashed"])
    return [owner for shelf in strayed for _, owner in shelf["added"] + shelf["removed"] if owner]
