"""What a checkpoint's sessions put into one commit, to be looked for in another."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from gitplumb.capture.patches import Patch, Trace, patch_of
from gitplumb.capture.snapshots import Snapshots
from gitplumb.checkpoints import additions
from gitplumb.checkpoints.reader import Reader
from gitplumb.checkpoints.store import Store
from gitplumb.errors import GitplumbError
from gitplumb.git.partial import omitted_objects
from gitplumb.lines import DISTINCTIVE, TELLING, weight


class Contribution:
    """The three tests ask for ever less evidence: `shows_in`, `is_found_in` and `may_be_in`.

    Only the first fails where there is nothing to go by, as for an empty commit.
    """

    def __init__(self, store: Store, checkpoint_id: str, patch: Patch) -> None:
        """`patch` is the commit's. All of it counts if the checkpoint says no more."""
        self._patch = patch
        self._lines: dict[str, additions.FileLines] = {}
        touched: list[str] = []
        place = store.locate(checkpoint_id)
        if place and not omitted_objects(store.repo, [str(place.tree)]):
            checkpoint = Reader(store.objects).checkpoint(place)
            touched = checkpoint.files_touched
            with suppress(GitplumbError):  # reported when the checkpoint itself is read
                known = additions.attribution(additions.read(store.objects, checkpoint.folder), [])
                self._lines = known.files if known else {}
        self._paths = [path for path in touched if path in patch.changes] or list(patch.changes)

    def is_whole_in(self, other: Patch) -> bool:
        return all(
            other.changes.get(path) == self._patch.changes[path]
            or self._made_in(self._patch, path) <= self._made_in(other, path)
            for path in self._paths
        )

    def shows_in(self, other: Patch, open_to: Mapping[str, Container[str]] | None = None) -> bool:
        """Whether some of it is in the same file, or in the one that this has become.

        `open_to` has the only files to look at, each with the digests of lines to pass over.
        """
        for path, own in self._traces.items():
            place = self._renamed(path, other) or path
            if place in other.changes and (open_to is None or place in open_to):
                exact = other.changes[place].new == self._patch.changes[path].new
                shared = own & self._made_in(other, place, open_to[place] if open_to else ())
                if any(exact or weight(trace.line) > 1 for trace in shared):
                    return True
        return False

    def is_found_in(self, other: Patch) -> bool:
        """Whether some of it is there, in any file."""
        ours = (trace for traces in self._traces.values() for trace in traces)
        moved = (trace in other.holders for trace in ours if weight(trace.line) >= TELLING)
        return self.is_whole_in(other) or self.shows_in(other) or any(moved)

    def may_be_in(self, other: Patch) -> bool:
        """The same, but any new line in one of its files may be one of its own, reworded."""
        return any(self._made_in(other, path) for path in self._paths) or self.is_found_in(other)

    @cached_property
    def _traces(self) -> dict[str, Counter[Trace]]:
        return {path: self._made_in(self._patch, path) for path in self._paths}

    def _made_in(self, patch: Patch, path: str, aside: Container[str] = ()) -> Counter[Trace]:
        """The traces of the file's change, less the lines that a person is known to have added."""
        known = self._lines[path].lines if path in self._lines else []
        by_hand = Counter(line.digest for line in known if line.author.kind == additions.HUMAN)
        found: Counter[Trace] = Counter()
        for trace, key in patch.traces(path):
            if trace.added and by_hand[key]:
                by_hand[key] -= 1
            elif not (trace.added and key in aside):
                found[trace] += 1
        return found

    def _renamed(self, path: str, other: Patch) -> str | None:
        """The new file that has most of the lines of one that `other` does not leave in place."""
        if path in other.changes and other.changes[path].new:
            return None
        votes: Counter[str] = Counter()
        for trace in self._traces[path].elements():
            votes[other.holders.get(trace, "")] += weight(trace.line)
        for place, shared in votes.items():
            if place and not other.changes[place].old and 2 * shared > votes.total():
                size = sum(weight(trace.line) for trace, _ in other.traces(place))
                return place if shared >= DISTINCTIVE or 2 * shared > size else None
        return None


def contributions(
    store: Store, snapshots: Snapshots, commit: str, checkpoint_ids: Sequence[str]
) -> dict[str, Contribution]:
    patch = patch_of(store.repo, snapshots, commit) if checkpoint_ids else None
    return {key: Contribution(store, key, patch or Patch(snapshots, {})) for key in checkpoint_ids}
