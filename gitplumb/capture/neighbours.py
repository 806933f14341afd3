"""Recognising uncommitted lines that came from another work tree, as a stash's can.

The other tree's state is only read, so no hook waits for another's lock.
"""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property

from gitplumb.agents.events import Edit
from gitplumb.capture import owners, places
from gitplumb.capture.calls import Witness
from gitplumb.capture.evidence import edit_sides, real_path
from gitplumb.capture.ledger import Ledger, Step, resolve
from gitplumb.capture.owners import AGENT, Owner
from gitplumb.capture.sessions import Session, TurnRecord
from gitplumb.capture.shelves import (
    RECOGNISABLE,
    ShelfIndex,
    inherit_from,
    may_travel,
    of_absent_files,
)
from gitplumb.capture.snapshots import LARGEST_FILE, Snapshots, text_lines
from gitplumb.capture.state import PENDING_FLAG, Shelf, capture_dir, read_state, state_path
from gitplumb.files import read_bytes, remove
from gitplumb.git.repository import Repository
from gitplumb.lines import DISTINCTIVE, align, digest

Claims = list[tuple[str, Owner]]


class Neighbours:
    def __init__(
        self, repo: Repository, session_here: Callable[[str], Session], *, has_stash: bool
    ) -> None:
        self._session_here = session_here
        self._trees = []
        for tree in places.other_trees(repo):
            pending = places.flag_path(tree, PENDING_FLAG)
            if places.is_removed(tree) and not has_stash and os.path.exists(pending):
                places.announce_departure(tree)  # no hook of its own is left to do that
                remove(pending)
            if os.path.exists(state_path(capture_dir(tree))):
                self._trees.append(_Neighbour(tree))

    def owners_of(self, step: Step, keys: Collection[str]) -> dict[str, Owner]:
        """For those of the step's lines that came from another tree, and are not a person's."""
        found: dict[str, Owner] = {}
        for tree in self._trees:
            known = tree.recognise(step).items()
            theirs = {
                key: owner for key, owner in known if owner and key in keys and key not in found
            }
            ours = {o: tree.introduce(o, self._session_here) for o in sorted(set(theirs.values()))}
            found |= {key: ours[owner] for key, owner in theirs.items()}
        return found


class _Neighbour:
    def __init__(self, tree: Repository) -> None:
        self._tree, self._folder = tree, capture_dir(tree)
        self._state = read_state(self._folder)
        self._root = self._state.get("root", self._folder)
        self._sessions: dict[str, Session] = {}

    def recognise(self, step: Step) -> dict[str, Owner]:
        """The owners there of the step's lines."""
        trial = step._replace(inherited={})
        for shelf in self._shelves.get(step.path, ()):
            inherit_from(shelf, trial, RECOGNISABLE)
        for shelf in self._renamed.sources(step):
            inherit_from(shelf, trial, DISTINCTIVE)
        return {key: resolve(self._state, owner) for key, owner in trial.inherited.items()}

    def introduce(self, owner: Owner, session_here: Callable[[str], Session]) -> Owner:
        """The same owner for the tree that has the line now, which numbers its turns by itself."""
        if not owners.links(owner):
            return owner
        kind, session_id, number, call_id = owner.split(" ", 3)
        theirs, ours = self._session(session_id), session_here(session_id)
        if not ours.record["agent"]:
            ours.record = theirs.record | {"calls": []}
            for earlier, known in theirs.turns().items():
                ours.write_turn(earlier, _without_snapshots(known))
        if turn := theirs.read_turn(int(number)):
            number = str(_number_for(ours, turn))
        return owners.make(kind, session_id, int(number), call_id)

    @cached_property
    def _shelves(self) -> dict[str, list[Shelf]]:
        """What left each file there, whether or not a hook has run there since."""
        state, edits, snapshots = self._state, self._edits(), Snapshots(self._tree)
        found = {path: [*filter(may_travel, known)] for path, known in state["shelves"].items()}
        with snapshots.objects:
            for path in state["files"].keys() | edits.keys():
                if not self._is_as_last_seen(path):
                    unseen = self._unseen(path, edits.get(path, []), snapshots)
                    found.setdefault(path, []).extend(unseen)
        return found

    @cached_property
    def _renamed(self) -> ShelfIndex:
        return ShelfIndex(of_absent_files(self._shelves, self._tree.root))

    def _unseen(self, path: str, written: Claims, snapshots: Snapshots) -> Iterator[Shelf]:
        present: Counter[str] = Counter()
        with suppress(OSError):
            file = os.path.join(self._root, path)
            if os.path.isfile(file) and os.path.getsize(file) <= LARGEST_FILE:
                present.update(map(digest, text_lines(read_bytes(file) or b"")))
        if sum(key not in present for key, _ in written) > len(written) / 2:
            yield Shelf(at=0, stashed=False, whole=True, added=written, removed=[])
        if version := self._state["files"].get(path):
            base = version["base"]
            undone = Ledger(self._state, snapshots).step(path, base, base, "").vanished
            seen = Counter(map(digest, snapshots.lines(version["content"])))
            added, removed = (
                [(key, owner) for key, owner in claims if present[key] != seen[key]]
                for claims in (undone["added"], undone["removed"])
            )
            yield undone | {"whole": True, "added": added, "removed": removed}

    def _is_as_last_seen(self, path: str) -> bool:
        seen = self._state["snapshot"]["files"].get(path)
        with suppress(OSError):
            facts = os.lstat(os.path.join(self._root, path))
            return bool(seen and seen["changed_at"] == facts.st_ctime)
        return False

    def _edits(self) -> dict[str, Claims]:
        """By file, what edit calls left standing in a turn that is running or was interrupted."""
        found: dict[str, Claims] = {}
        for session_id, turn in self._state["turns"].items():
            session = self._session(session_id)
            if turn["ended"] or not session.record["agent"]:
                continue
            session.catch_up(keep_earlier_calls=True)
            for call in session.record["calls"]:
                owner = Witness(session_id, turn, []).owner(AGENT, call["id"])
                for edit in (Edit(*row) for row in call["edits"]):
                    path = os.path.relpath(real_path(edit.path), self._root)
                    if not path.startswith("../"):
                        found[path] = _after_edit(found.get(path, []), edit, owner)
        return found

    def _session(self, session_id: str) -> Session:
        if session_id not in self._sessions:
            self._sessions[session_id] = Session(self._folder, session_id)
        return self._sessions[session_id]


def _after_edit(claims: Claims, edit: Edit, owner: Owner) -> Claims:
    old, new = ([*map(digest, side)] for side in edit_sides(edit))
    kept, taken_back = align(old, new), set(old).difference(new)
    standing = [] if edit.old is None and not old else claims  # the whole file was written
    written = [(key, owner) for index, key in enumerate(new) if index not in kept]
    return [claim for claim in standing if claim[0] not in taken_back] + written


def _number_for(session: Session, turn: TurnRecord) -> int:
    distances = {
        number: abs(known["line"] - turn["line"])
        for number, known in session.turns().items()
        if known["prompt"] == turn["prompt"]
    }
    if distances:
        return min(distances, key=distances.__getitem__)
    session.record["turns"] += 1
    session.write_turn(session.record["turns"], _without_snapshots(turn))
    return session.record["turns"]


def _without_snapshots(turn: TurnRecord) -> TurnRecord:
    """They show another work tree, and their files are in its folder."""
    return turn | {"before": None, "after": None}
