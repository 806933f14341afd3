"""A commit's changes as loose lines, to be compared with another commit's."""

from functools import cached_property
from typing import NamedTuple

from gitplumb.capture.ledger import hunks
from gitplumb.capture.snapshots import Snapshots
from gitplumb.git.partial import omitted_objects
from gitplumb.git.repository import Repository
from gitplumb.git.worktree import Difference, blob_of, differences
from gitplumb.lines import align, digest, essence


class Trace(NamedTuple):
    """A line that was added, or removed with none in its place, less what formatters change."""

    line: bytes
    added: bool


class Patch:
    def __init__(self, snapshots: Snapshots, changes: dict[str, Difference]) -> None:
        self.changes = changes
        self._snapshots = snapshots
        self._traces: dict[str, list[tuple[Trace, str]]] = {}

    def traces(self, path: str) -> list[tuple[Trace, str]]:
        """Each with the digest of the line as it is written."""
        if path not in self._traces:
            old, new = map(self._snapshots.lines, self.changes.get(path, ("", "")))
            lines = []
            for lost, gained in hunks(align(old, new), len(old), len(new)):
                lines += [(new[i], True) for i in gained] or [(old[i], False) for i in lost]
            self._traces[path] = [(Trace(essence(x), added), digest(x)) for x, added in lines]
        return self._traces[path]

    @cached_property
    def holders(self) -> dict[Trace, str]:
        """For each added line, a file that has it."""
        return {one: path for path in self.changes for one, _ in self.traces(path) if one.added}


def patch_of(repo: Repository, snapshots: Snapshots, commit: str) -> Patch | None:
    """None if a partial clone lacks some of it: a hook must not wait for the server."""
    parent = snapshots.objects.commit(f"{commit}^")  # none at the root or a shallow clone's end
    sides = [side for side in (parent, snapshots.objects.commit(commit)) if side]
    omitted = omitted_objects(repo, [side.oid for side in sides])
    if any(side.tree in omitted for side in sides):
        return None
    changes = differences(repo, parent.oid if parent else "", commit)
    blobs = (blob_of(file) for change in changes.values() for file in change)
    return Patch(snapshots, changes) if omitted.isdisjoint(blobs) else None
