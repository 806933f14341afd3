"""Carrying the owners of uncommitted lines from one version of a file to the next."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from gitplumb.capture import owners
from gitplumb.capture.owners import HUMAN, Owner
from gitplumb.capture.snapshots import Snapshots
from gitplumb.capture.state import Shelf, State, Version
from gitplumb.git.worktree import Content
from gitplumb.lines import DISTINCTIVE, TELLING, align, digest, reformatted, weight


class Step(NamedTuple):
    """A file's new content, compared with what it was when last seen."""

    path: str
    base: Content
    before: Content
    after: Content
    added: dict[int, Owner]  # the lines that `base` lacks and `before` already had
    removed: list[tuple[str, Owner]]
    fresh: dict[str, str]  # the digests of the lines changed since `before`, by case key
    weights: dict[str, int]
    inherited: dict[str, Owner]
    vanished: Shelf
    released: set[str]  # the digests of the committed lines that the file lacks
    moved: list[str]  # the keys of the fresh lines that another file released


def hunks(kept: dict[int, int], old_size: int, new_size: int) -> Iterator[tuple[range, range]]:
    """The removed and the added lines of each changed stretch."""
    old_start = new_start = 0
    for new_end, old_end in [*sorted(kept.items()), (new_size, old_size)]:
        if old_start < old_end or new_start < new_end:
            yield range(old_start, old_end), range(new_start, new_end)
        old_start, new_start = old_end + 1, new_end + 1


def line_owners(version: Version | None) -> dict[int, Owner]:
    runs = version["added"] if version else []
    return {start + step: owner for start, count, owner in runs for step in range(count)}


class Ledger:
    def __init__(self, state: State, snapshots: Snapshots) -> None:
        self._state = state
        self._snapshots = snapshots

    def step(self, path: str, base: Content, after: Content, head: str) -> Step:
        """Compare `after` with the file as last seen. `base` is what the commit `head` has."""
        state, lines = self._state, self._snapshots.lines
        version, seen = state["files"].get(path), state["snapshot"]["files"].get(path)
        before = version["content"] if version else seen["content"] if seen else base
        committed, old, new = lines(base), lines(before), lines(after)
        in_base = align(committed, new)
        in_old = in_base if before == base else align(old, new)
        known = line_owners(version)

        # Among equal lines the two alignments may each pick another as the added one.
        twins: defaultdict[bytes, list[Owner | None]] = defaultdict(list)
        if before != base and (not version or version["base"] == base):
            for index in in_base:
                if index not in in_old or in_old[index] in known:
                    twins[new[index]].append(known[in_old[index]] if index in in_old else None)
        added: dict[int, Owner] = {}
        fresh: dict[str, bytes] = {}
        for index, line in enumerate(new):
            if index in in_base:
                continue
            owner = known.get(in_old[index], HUMAN) if index in in_old else None
            if owner == HUMAN and twins.get(line):
                owner = twins[line].pop()
            if owner is None:
                fresh[f"+{index}"] = line
            else:
                added[index] = owner

        still_there = set(in_base.values())
        gone = Counter(digest(line) for i, line in enumerate(committed) if i not in still_there)
        released = set(gone)
        removed, restored = _split_by(version["removed"] if version else [], gone)
        old_base = version["base"] if version else base
        was_committed = align(lines(old_base), old) if before != old_base else range(len(old))
        vanished: list[tuple[str, Owner]] = []
        inherited: dict[str, Owner] = {}
        for lost, replacements in hunks(in_old, len(old), len(new)):
            if not known.keys().isdisjoint(lost):
                restyled = _restyled(old, new, lost, replacements, known)
                inherited |= {key: owner for key, owner in restyled if key in fresh}
            for index in lost:
                key = digest(old[index])
                if index not in was_committed:
                    vanished.append((key, known.get(index, HUMAN)))
                elif not replacements and gone[key] > 0:
                    gone[key] -= 1
                    fresh[f"-{index}"] = old[index]

        if fresh and not (version or seen) and state["head"] not in ("", head):
            # After a reset, what the old HEAD had is uncommitted but not new.
            earlier = align(lines(self._snapshots.content_at(state["head"], path)), new)
            inherited = {key: HUMAN for key in fresh if key[0] == "+" and int(key) in earlier}
        unchanged_base = version is not None and version["base"] == base
        shelf = Shelf(
            at=time.time(),
            stashed=False,
            added=vanished,
            removed=restored if unchanged_base else [],
        )
        digests = {key: digest(line) for key, line in fresh.items()}
        weights = {key: weight(line) for key, line in fresh.items()}
        return Step(
            path,
            base,
            before,
            after,
            added,
            removed,
            digests,
            weights,
            inherited,
            shelf,
            released,
            [],
        )

    def version(self, step: Step, verdicts: dict[str, Owner]) -> Version:
        added = step.added | {int(key): owner for key, owner in verdicts.items() if key[0] == "+"}
        removed = [(step.fresh[key], owner) for key, owner in verdicts.items() if key[0] == "-"]
        return Version(
            base=step.base,
            content=step.after,
            added=_runs(added),
            removed=[claim for claim in step.removed + removed if claim[1] != HUMAN],
        )

    def commit(self, path: str, committed: Content) -> None:
        """Forget the owners of what is committed now; the other hunks stay pending."""
        state = self._state
        if version := state["files"].get(path):
            if version["content"] == committed:
                del state["files"][path]
            else:
                step = self.step(path, committed, version["content"], state["head"])
                self.keep(path, self.version(step, {}))

    def replace_owners(self, replace: Callable[[Owner], Owner]) -> None:
        state = self._state
        for path, version in list(state["files"].items()):
            lines = {index: replace(owner) for index, owner in line_owners(version).items()}
            version["added"] = _runs(lines)
            version["removed"] = [
                (k, new) for k, old in version["removed"] if (new := replace(old))
            ]
            self.keep(path, version)
        for shelf in (shelf for shelves in state["shelves"].values() for shelf in shelves):
            shelf["added"] = [(key, replace(owner)) for key, owner in shelf["added"]]
            shelf["removed"] = [(key, replace(owner)) for key, owner in shelf["removed"]]

    def keep(self, path: str, version: Version) -> None:
        if version["added"] or version["removed"]:
            self._state["files"][path] = version
        else:
            self._state["files"].pop(path, None)


def mark_moved(steps: Sequence[Step]) -> None:
    losses = Counter(key for step in steps for key in step.released)
    has_deleted = any(step.base and not step.after for step in steps)
    for step in steps:
        added = (key for key in step.fresh if key[0] == "+")
        alike = [
            key for key in added if losses[step.fresh[key]] > (step.fresh[key] in step.released)
        ]
        runs = defaultdict(list)
        for position, key in enumerate(alike):
            runs[int(key) - position].append(key)
        least = TELLING if has_deleted and not step.before else DISTINCTIVE
        heavy = (run for run in runs.values() if sum(step.weights[key] for key in run) >= least)
        step.moved.extend(key for run in heavy for key in run)


def stashed_shelves(state: State) -> list[Shelf]:
    return [shelf for shelves in state["shelves"].values() for shelf in shelves if shelf["stashed"]]


def resolve(state: State, owner: Owner) -> Owner:
    """The present verdict on a line whose case is open."""
    while owners.kind_of(owner) == owners.UNDECIDED:
        _, name, key = owner.split(" ")
        case = state["cases"].get(name)
        owner = case["verdicts"][key] if case else owners.make(owners.UNKNOWN)
    return owner


def pending_owners(state: State) -> Iterator[Owner]:
    """The owners of the lines in the work tree or in a stash."""
    for version in state["files"].values():
        yield from (owner for _, _, owner in version["added"])
        yield from (owner for _, owner in version["removed"])
    for shelf in stashed_shelves(state):
        yield from (owner for _, owner in shelf["added"] + shelf["removed"])


def has_pending_work(state: State) -> bool:
    return any(map(owners.may_link, pending_owners(state)))


def _runs(lines: dict[int, Owner]) -> list[tuple[int, int, Owner]]:
    runs: list[tuple[int, int, Owner]] = []
    for index, owner in sorted(lines.items()):
        if runs and runs[-1][2] == owner and runs[-1][0] + runs[-1][1] == index:
            runs[-1] = runs[-1][0], runs[-1][1] + 1, owner
        elif owner != HUMAN:
            runs.append((index, 1, owner))
    return runs


def _restyled(
    old: Sequence[bytes], new: Sequence[bytes], lost: range, gained: range, known: dict[int, Owner]
) -> Iterator[tuple[str, Owner]]:
    """A formatter, such as one in a pre-commit hook, makes nobody else the author of a line."""
    pairs = reformatted(old[lost.start : lost.stop], new[gained.start : gained.stop])
    for index, sources in pairs.items():
        if authors := [known[lost[i]] for i in sources if lost[i] in known]:
            yield f"+{gained[index]}", authors[-1]


def _split_by(
    claims: Iterable[tuple[str, Owner]], available: Counter[str]
) -> tuple[list[tuple[str, Owner]], list[tuple[str, Owner]]]:
    """The claims whose digest is available, which uses it up, and the others."""
    held: list[tuple[str, Owner]] = []
    lost: list[tuple[str, Owner]] = []
    for key, owner in claims:
        (held if available[key] > 0 else lost).append((key, owner))
        available[key] -= 1
    return held, lost
