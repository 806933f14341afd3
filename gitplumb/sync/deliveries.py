"""Which refs went where, so that a new destination does not get an earlier one's unasked."""

import os
from collections.abc import Callable, Mapping
from itertools import chain
from typing import NamedTuple

from gitplumb.checkpoints import ids
from gitplumb.checkpoints.store import Store
from gitplumb.files import make_private_dir, read_bytes
from gitplumb.git.refs import list_refs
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


def strangers(store: Store, destination: str, its_tip: Callable[[], str | None]) -> set[str]:
    """The local branch's checkpoints that another repository has and the destination lacks.

    `its_tip` gives the destination's branch, and is called only if there is a doubt.
    """

    def held(tip: str | None) -> set[str]:
        return {one.id for one in store.branch_locations(ids.BRANCH_REF, tip)} if tip else set()

    last = _last_of_branch(store.repo)
    if last and last.destination == destination:
        return set()
    # Plain Git exchanges the branch too, and leaves only a remote-tracking ref.
    tips = [*list_refs(store.repo, ids.TRACKING_REFS).values(), last.tip if last else None]
    doubtful = held(ids.BRANCH_REF).intersection(chain(*map(held, tips)))
    return doubtful - held(its_tip()) if doubtful else set()


def note_before_fetching(repo: Repository, tracking_ref: str) -> None:
    """The ref is about to be replaced, and may be all that tells of the remote's earlier URL."""
    if not _last_of_branch(repo) and (tip := list_refs(repo, tracking_ref).get(tracking_ref)):
        note_delivery(repo, "unknown", {ids.BRANCH_REF: tip})


def _last_of_branch(repo: Repository) -> _Delivery | None:
    return next((row for row in reversed(_read(repo)) if row.ref == ids.BRANCH_REF), None)


def _read(repo: Repository) -> list[_Delivery]:
    """A row that a crash cut short is skipped."""
    rows = (row.split(" ", 2) for row in os.fsdecode(read_bytes(_path(repo)) or b"").split("\n"))
    return [_Delivery(*row) for row in rows if len(row) == len(_Delivery._fields)]


def _path(repo: Repository) -> str:
    return os.path.join(repo.state_dir, "delivered")
