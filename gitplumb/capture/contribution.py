"""What a checkpoint's sessions put into one commit, to be looked for in another."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

from gitplumb.capture.ledger import hunks
from gitplumb.capture.snapshots import Snapshots
from gitplumb.checkpoints import additions
from gitplumb.checkpoints.reader import Reader
from gitplumb.checkpoints.store import Store
from gitplumb.errors import GitplumbError
from gitplumb.git.worktree import Difference, differences
from gitplumb.lines import TELLING, align, digest, weight

Changes = Mapping[str, Difference]


class Trace(NamedTuple):
    """A line that a change added, or removed without putting another in its place."""

    line: bytes
    added: bool


class Contribution:
    def __init__(
        self, store: Store, snapshots: Snapshots, checkpoint_id: str, changes: Changes
    ) -> None:
        """`changes` are the commit's. All of them count if the checkpoint says no more."""
        self._snapshots = snapshots
        self._lines: dict[str, additions.FileLines] = {}
        touched: list[str] = []
        if place := store.locate(checkpoint_id):
            checkpoint = Reader(store.objects).checkpoint(place)
            touched = checkpoint.files_touched
            with suppress(GitplumbError):  # reported when the checkpoint itself is read
                known = additions.attribution(additions.read(store.objects, checkpoint.folder), [])
                self._lines = known.files if known else {}
        self._changes = {path: changes[path] for path in touched if path in changes} or changes

    def is_whole_in(self, changes: Changes) -> bool:
        return all(
            changes.get(path) == change or self._traces[path] <= self._made_by(path, changes)
            for path, change in self._changes.items()
        )

    def is_found_in(self, changes: Changes) -> bool:
        """Whether some of it is there, if only in another file."""
        if not self._changes or any(self.shows_in(path, changes) for path in changes):
            return True
        ours = (trace for traces in self._traces.values() for trace in traces)
        telling = {trace for trace in ours if trace.added and weight(trace.line) >= TELLING}
        moved = (not telling.isdisjoint(self._made_by(path, changes)) for path in changes)
        return self.is_whole_in(changes) or any(moved)

    def may_be_in(self, changes: Changes) -> bool:
        """The same, but any new line in one of its files may be one of its own, reworded."""
        reworded = (self._made_by(path, changes) for path in self._changes)
        return any(reworded) or self.is_found_in(changes)

    def shows_in(self, path: str, changes: Changes, rewritten: Container[str] = ()) -> bool:
        """Whether some of it is in that file's change, the digests in `rewritten` aside."""
        if path not in self._changes:
            return False
        exact = changes[path].new == self._changes[path].new
        return any(
            (exact or weight(trace.line) > 1)
            and not (trace.added and digest(trace.line) in rewritten)
            for trace in self._traces[path] & self._made_by(path, changes)
        )

    @cached_property
    def _traces(self) -> dict[str, Counter[Trace]]:
        return {path: self._made_by(path, self._changes) for path in self._changes}

    def _made_by(self, path: str, changes: Changes) -> Counter[Trace]:
        """The traces of the file's change, less the lines that a person is known to have added."""
        known = self._lines[path].lines if path in self._lines else []
        by_hand = Counter(line.digest for line in known if line.author.kind == additions.HUMAN)
        found: Counter[Trace] = Counter()
        for trace in _all_traces(self._snapshots, changes[path]) if path in changes else ():
            if trace.added and by_hand[key := digest(trace.line)]:
                by_hand[key] -= 1
            else:
                found[trace] += 1
        return found


def contributions(
    store: Store, snapshots: Snapshots, commit: str, checkpoint_ids: Sequence[str]
) -> dict[str, Contribution]:
    changes = changes_of(store, commit) if checkpoint_ids else {}
    return {key: Contribution(store, snapshots, key, changes) for key in checkpoint_ids}


def changes_of(store: Store, commit: str) -> dict[str, Difference]:
    parent = store.objects.commit(f"{commit}^")  # none at the root, or where a shallow clone ends
    return differences(store.repo, parent.oid if parent else "", commit)


@lru_cache(maxsize=64)  # a squash holds many contributions against one change
def _all_traces(snapshots: Snapshots, change: Difference) -> list[Trace]:
    old, new = map(snapshots.lines, change)
    traces = []
    for lost, gained in hunks(align(old, new), len(old), len(new)):
        traces += [Trace(new[index], added=True) for index in gained]
        traces += [Trace(old[index], added=False) for index in lost if not gained]
    return traces
