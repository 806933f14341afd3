"""Keeping purged sessions out of what is fetched and pushed.

Its files only save work, and may be deleted at any time.
"""

import os
from collections.abc import Mapping

from gitplumb.archive import tombstones
from gitplumb.checkpoints import ids
from gitplumb.checkpoints.push_queue import PushQueue
from gitplumb.checkpoints.removal import Removal
from gitplumb.checkpoints.store import Store
from gitplumb.files import read_bytes, remove, write_atomic
from gitplumb.git.pruning import expire_reflogs
from gitplumb.git.refs import RefUpdate, list_refs, update_refs

_CHECKED = "checked-branch"  # its last checked commit, so that a push checks only what came since
_LEFTOVERS = "leftovers"  # exists while unreachable objects hold a purged session


class Sieve:
    def __init__(self, store: Store, data_dir: str) -> None:
        digests = tombstones.digests(data_dir)
        self._store = store
        self._removal = Removal(store.repo, store.objects, digests)
        self._folder = os.path.join(store.repo.state_dir, "sieve")
        self._rules = tombstones.digest("".join(digests)) if digests else ""

    def sift(self, tips: Mapping[str, str]) -> dict[str, str | None]:
        """Each ref's commit without purged sessions, or None if nothing is left of it."""
        if not self._rules:
            return dict(tips)
        clean = self._removal.rewrite(tips, self._recall(_CHECKED) or "")
        if branch := clean.get(ids.BRANCH_REF):
            self._note(_CHECKED, branch)
        for ref, new in clean.items():
            if new != tips[ref]:
                self._note(tips[ref], new or "")
                self._note(_LEFTOVERS, "")
        return clean

    def as_sifted_before(self, tips: Mapping[str, str]) -> dict[str, str | None]:
        """What `sift` made of these commits, if it changed them. They need not be here."""
        earlier = {ref: self._recall(tip) for ref, tip in tips.items()}
        return {ref: tips[ref] if new is None else new or None for ref, new in earlier.items()}

    def sift_in_place(self, tips: Mapping[str, str]) -> dict[str, str]:
        """The same for local refs, which are moved."""
        clean = self.sift(tips)
        changes = [RefUpdate(ref, new, tips[ref]) for ref, new in clean.items() if new != tips[ref]]
        with PushQueue(self._store.repo).held():
            update_refs(self._store.repo, changes)
        expire_reflogs(self._store.repo, [change.ref for change in changes])
        return {ref: tip for ref, tip in clean.items() if tip}

    def sift_branches(self) -> None:
        """A plain `git fetch` may have put a purged session back on a remote-tracking branch."""
        if self._rules:
            self.sift_in_place(list_refs(self._store.repo, ids.BRANCH_REF, *ids.BRANCH_COPIES))

    def erase_leftovers(self) -> None:
        """Too slow for a hook."""
        marker = os.path.join(self._folder, _LEFTOVERS)
        if os.path.exists(marker):
            from gitplumb.checkpoints.erasure import erase_objects

            erase_objects(self._store, self._removal)
            remove(marker)

    def _note(self, name: str, value: str) -> None:
        note = f"{self._rules} {value}".encode()
        write_atomic(os.path.join(self._folder, name), note, durable=False)

    def _recall(self, name: str) -> str | None:
        """A note holds until the next purge."""
        note = read_bytes(os.path.join(self._folder, name)) if self._rules else None
        rules, _, value = (note or b"").decode(errors="replace").partition(" ")
        return value if note and rules == self._rules else None
