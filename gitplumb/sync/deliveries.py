"""Which refs went where, so that a new destination does not get an earlier one's unasked."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from gitplumb.checkpoints import ids
from gitplumb.checkpoints.store import Store
from gitplumb.files import make_private_dir, read_bytes
from gitplumb.git.repository import Repository


class _Delivery(NamedTuple):
    ref: str
    tip: str
    destination: str


def note_delivery(repo: Repository, destination: str, tips: Mapping[str, str]) -> None:
    # A migrated ref may go anywhere by `--remote`, and the branch has its checkpoint too.
    refs = [ref for ref in tips if not ids.is_migrated(ref)]
    if rows := [f"\n{ref} {tips[ref]} {destination}" for ref in refs]:
        make_private_dir(repo.state_dir)
        with open(os.open(_path(repo), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "wb") as log:
            log.write(os.fsencode("".join(rows)))


def left_behind(repo: Repository, destination: str) -> set[str]:
    """The refs that only other destinations are known to have."""
    rows = _read(repo)
    there = {row.ref for row in rows if row.destination == destination}
    return {row.ref for row in rows} - there


def branch_elsewhere(repo: Repository, destination: str) -> str | None:
    """The branch's commit at another destination, if it was last exchanged with that one."""
    last = next((row for row in reversed(_read(repo)) if row.ref == ids.BRANCH_REF), None)
    return last.tip if last and last.destination != destination else None


def strangers(store: Store, elsewhere: str | None, here: str | None) -> set[str]:
    """The local branch's checkpoints that the first of these commits has and the second lacks."""

    def held(tip: str | None) -> set[str]:
        return {one.id for one in store.branch_locations(ids.BRANCH_REF, tip)} if tip else set()

    if not elsewhere:
        return set()
    local = held(ids.BRANCH_REF)
    return ((held(elsewhere) or local) & local) - held(here)  # a purge may have erased the first


def _read(repo: Repository) -> list[_Delivery]:
    """A row that a crash cut short is skipped."""
    rows = (row.split(" ", 2) for row in os.fsdecode(read_bytes(_path(repo)) or b"").split("\n"))
    return [_Delivery(*row) for row in rows if len(row) == len(_Delivery._fields)]


def _path(repo: Repository) -> str:
    return os.path.join(repo.state_dir, "delivered")
