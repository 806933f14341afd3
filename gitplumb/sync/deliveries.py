"""Which refs went where, so that `status` can count those that a new destination lacks."""

import os
from collections.abc import Iterable

from gitplumb.checkpoints import ids
from gitplumb.files import make_private_dir, read_bytes
from gitplumb.git.repository import Repository


def note_delivery(repo: Repository, destination: str, refs: Iterable[str]) -> None:
    # A migrated ref may go anywhere by `--remote`, and the branch has its checkpoint too.
    rows = [f"\n{ref} {destination}" for ref in refs if not ids.is_hex(ids.id_of_ref(ref) or "")]
    if rows:
        make_private_dir(repo.state_dir)
        with open(os.open(_path(repo), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "wb") as log:
            log.write(os.fsencode("".join(rows)))


def left_behind(repo: Repository, destination: str) -> set[str]:
    """The refs that were pushed, but only to other destinations."""
    rows = [row.partition(" ") for row in os.fsdecode(read_bytes(_path(repo)) or b"").split("\n")]
    there = {ref for ref, _, name in rows if name == destination}
    return {ref for ref, _, name in rows if name} - there


def _path(repo: Repository) -> str:
    return os.path.join(repo.state_dir, "delivered")
