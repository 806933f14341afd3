"""Giving an owner to each changed line of the work tree, a commit or a stash."""

import os
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from gitplumb.capture import owners, places
from gitplumb.capture.ledger import Step, mark_moved, stashed_shelves
from gitplumb.capture.owners import AGENT, HUMAN, UNDECIDED, Owner
from gitplumb.capture.shelves import strayed_owners
from gitplumb.capture.state import Case, Snapshot, Version
from gitplumb.capture.tracker import Tracker
from gitplumb.git.rebase import REBASE_FOLDERS
from gitplumb.git.worktree import Difference, Status

_UNFINISHED_OPERATIONS = ("MERGE_MSG", "MERGE_HEAD", "SQUASH_MSG", *REBASE_FOLDERS)


def absorb(tracker: Tracker, status: Status, snapshot: Snapshot, *, mixed: bool = False) -> None:
    """Give an owner to every line that changed since the last snapshot."""
    state, files = tracker.state, snapshot["files"]
    changes = {}
    for path in (files.keys() | state["files"].keys()) - snapshot["skipped"].keys():
        if path in files:
            change = Difference(status.committed[path], files[path]["content"])
        else:
            change = Difference(*[tracker.snapshots.content_at(status.head, path)] * 2)
        if version := state["files"].get(path):
            unchanged = change == (version["base"], version["content"])
        else:
            seen = state["snapshot"]["files"].get(path)
            unchanged = change.new == (seen["content"] if seen else change.old)
        if not unchanged:
            changes[path] = change

    def steps_for(paths: list[str]) -> list[Step]:
        return [tracker.ledger.step(path, *changes[path], status.head) for path in sorted(paths)]

    steps = steps_for([path for path in changes if tracker.knows(path)])
    may_have_moved = stashed_shelves(state) or any(step.vanished["added"] for step in steps)
    if may_have_moved or tracker.expects_arrivals or tracker.has_evidence():
        steps += steps_for([path for path in changes if not tracker.knows(path)])
    strayed = Counter(strayed_owners(state))
    _recognise(tracker, steps)
    for step in steps:
        changed_at = files[step.path]["changed_at"] if step.path in files else None
        converted = "raw" in files.get(step.path, ())
        version = _attribute(tracker, step, changed_at, status.at, mixed, converted)
        tracker.ledger.keep(step.path, version)
        tracker.shelves.keep(step)
    if steps or state["shelves"]:
        tracker.shelves.tidy()
    if Counter(strayed_owners(state)) - strayed:
        places.announce_departure(tracker.repo)
    state["snapshot"], state["head"], state["root"] = snapshot, status.head, tracker.repo.root
    tracker.has_looked = True


def trace(
    tracker: Tracker,
    changes: Mapping[str, Difference],
    head: str,
    changed_at: Callable[[str], float | None],
    mixed: bool,
) -> dict[str, Version]:
    """The owners of a commit's changes, which need not be those in the work tree."""
    steps = [tracker.ledger.step(path, *change, head) for path, change in changes.items()]
    _recognise(tracker, steps)
    now = time.time()
    return {
        step.path: _attribute(tracker, step, changed_at(step.path), now, mixed) for step in steps
    }


def shelve(tracker: Tracker, changes: Mapping[str, Difference], head: str) -> None:
    """Give an owner to every line of a new stash."""
    steps = [tracker.ledger.step(path, *change, head) for path, change in changes.items()]
    _recognise(tracker, steps)
    for step in steps:
        tracker.shelves.add_stashed(step, _attribute(tracker, step, None, time.time(), mixed=False))


def _recognise(tracker: Tracker, steps: Sequence[Step]) -> None:
    tracker.shelves.inherit(steps)
    mark_moved(steps)


def _attribute(
    tracker: Tracker,
    step: Step,
    changed_at: float | None,
    seen: float,
    mixed: bool,
    converted: bool = False,
) -> Version:
    verdicts = {key: step.inherited.get(key, HUMAN) for key in step.fresh}
    if verdicts and (mixed or tracker.has_evidence()):
        case = Case(
            path=step.path,
            before=step.before,
            after=step.after,
            since=tracker.state["snapshot"]["at"],
            seen=seen,
            until=time.time(),
            converted=converted,
            changed_at=changed_at,
            mixed=mixed or tracker.git_file_exists(*_UNFINISHED_OPERATIONS),
            committer=tracker.committer,
            inherited=step.inherited,
            moved=step.moved,
            sighted=tracker.sightings.first_seen(step, tracker.snapshots),
            verdicts=verdicts,
        )
        verdicts = case["verdicts"] = tracker.judge(case)
        verdicts |= _from_other_trees(tracker, step, verdicts)
        doubtful = [key for key, owner in verdicts.items() if owners.kind_of(owner) != AGENT]
        if doubtful and tracker.state["turns"].keys() - tracker.retiring:
            name = os.urandom(4).hex()
            tracker.state["cases"][name] = case
            verdicts = verdicts | {key: f"{UNDECIDED} {name} {key}" for key in doubtful}
    else:
        verdicts |= _from_other_trees(tracker, step, verdicts)
    return tracker.ledger.version(step, verdicts)


def _from_other_trees(tracker: Tracker, step: Step, verdicts: dict[str, Owner]) -> dict[str, Owner]:
    """Owners for the lines that nothing here explains. They count as inherited from now on."""
    unexplained = {key for key, owner in verdicts.items() if owners.kind_of(owner) != AGENT}
    unexplained -= step.inherited.keys()
    if not (unexplained and tracker.expects_arrivals):
        return {}
    found = tracker.neighbours.owners_of(step, unexplained)
    step.inherited.update(found)
    return found
