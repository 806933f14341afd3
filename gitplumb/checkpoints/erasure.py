"""Taking sessions out of one clone: its refs, its reflogs and its object files."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping

from gitplumb.checkpoints import ids, layout
from gitplumb.checkpoints.push_queue import PushQueue
from gitplumb.checkpoints.removal import Removal
from gitplumb.checkpoints.store import Store
from gitplumb.files import read_bytes, remove, write_atomic
from gitplumb.git import pruning
from gitplumb.git.objects import Commit
from gitplumb.git.refs import RefUpdate, list_refs, update_refs
from gitplumb.git.repository import Repository

_JOURNAL = "objects-to-erase"


def checkpoint_refs(repo: Repository) -> dict[str, str]:
    tips = list_refs(repo, ids.REF_PREFIX, ids.BRANCH_REF, *ids.BRANCH_COPIES)
    return {ref: tip for ref, tip in tips.items() if ids.is_branch(ref) or ids.id_of_ref(ref)}


def rewrite_refs(store: Store, removal: Removal) -> None:
    repo, queue = store.repo, PushQueue(store.repo)
    removal.rewrite(checkpoint_refs(repo))  # the slow part, while commits can still go on
    with queue.held():
        tips = checkpoint_refs(repo)
        clean = removal.rewrite(tips)
        update_refs(
            repo, [RefUpdate(r, clean[r], tip) for r, tip in tips.items() if clean[r] != tip]
        )
        queue.discard(ref for ref, tip in clean.items() if not tip)


def erase_objects(store: Store, removal: Removal) -> list[str]:
    """Delete the unreachable objects that have to do with the sessions; returns those that stay.

    It starts from the objects and not from old refs, so a rerun finishes an interrupted one.
    """
    repo, objects = store.repo, store.objects
    pruning.expire_reflogs(repo, list(checkpoint_refs(repo)))
    empty = {objects.write_blob(b"").oid, objects.write_tree({}).oid}  # anyone may share these
    started = time.time()
    kinds = pruning.unreachable_objects(repo)
    below: dict[str, list[str]] = {}
    above: dict[str, list[str]] = defaultdict(list)
    folders, commits = [], []
    for found in objects.read_many([o for o, kind in kinds.items() if kind in ("tree", "commit")]):
        if found and found.kind == "commit":
            commit = Commit.parse(found)
            children = [commit.tree, *commit.parents]
            commits += [commit.oid] if removal.is_named_in(commit.message) else []
        elif found:
            entries = found.entries()
            children = [entry.oid for entry in entries.values()]
            below[found.oid] = [oid for oid in children if oid in kinds]
            folders += [found.oid] if layout.METADATA in entries else []
        else:
            continue
        for child in children:
            above[child].append(found.oid)
    held = list(filter(removal.holds, folders))
    doomed = (_closure(held, below) | _closure(held + commits, above)) - empty
    objects.close()  # its processes hold the old packs open
    # Once a tree is gone, only this list tells a rerun whose its files were.
    journal = os.path.join(repo.state_dir, _JOURNAL)
    doomed |= kinds.keys() & (read_bytes(journal) or b"").decode().split()
    if doomed:
        write_atomic(journal, "\n".join(doomed).encode())
    stuck = pruning.erase(repo, doomed, started)
    if not stuck:
        remove(journal)
    return stuck


def _closure(start: Iterable[str], edges: Mapping[str, list[str]]) -> set[str]:
    seen: set[str] = set()
    waiting = list(start)
    while waiting:
        if (oid := waiting.pop()) not in seen:
            seen.add(oid)
            waiting += edges.get(oid, ())
    return seen
