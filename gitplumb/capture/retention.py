"""Removing old sessions and the snapshots that only they need."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from gitplumb.capture import owners, places
from gitplumb.capture.contents import all_owners
from gitplumb.capture.ledger import has_pending_work, pending_owners
from gitplumb.capture.sessions import is_safe_name, sessions_dir
from gitplumb.capture.shelves import strayed_owners
from gitplumb.capture.snapshots import objects_dir
from gitplumb.capture.state import (
    KEEP_SECONDS,
    Snapshot,
    capture_dir,
    read_record,
    read_state,
    saved_dir,
    state_path,
)
from gitplumb.capture.tracker import Tracker, tracking
from gitplumb.files import list_dir, remove, remove_leftovers
from gitplumb.git.repository import Repository
from gitplumb.git.worktree import blob_of


def prune(tracker: Tracker) -> None:
    """Drop what is older than 30 days, except the sessions whose work is still uncommitted."""
    state, cutoff = tracker.state, time.time() - KEEP_SECONDS
    state["pruned_at"] = time.time()
    waiting = [*pending_owners(state), *(o for r in tracker.records() for o in all_owners(r))]
    in_use = {*state["turns"], *map(owners.session_of, waiting + strayed_owners(state))}
    for name in set(list_dir(sessions_dir(tracker.folder))) - in_use:
        folder = os.path.join(sessions_dir(tracker.folder), name)
        if os.stat(folder).st_mtime < cutoff:
            _remove_folder(folder)
        else:
            _remove_older(folder, cutoff)
    _remove_older(saved_dir(tracker.folder), cutoff)
    _drop_removed_trees(tracker, cutoff)
    for folder in {tracker.folder, tracker.repo.state_dir}:
        remove_leftovers(folder)
    _sweep(tracker)


def forget_session(repo: Repository, session_id: str) -> None:
    """Remove a session's turns and snapshots from every work tree of the repository."""
    for tree in (repo, *places.other_trees(repo)):
        if is_safe_name(session_id) and os.path.exists(state_path(capture_dir(tree))):
            with tracking(tree, None) as tracker:
                _forget(tracker, session_id)


def _drop_removed_trees(tracker: Tracker, cutoff: float) -> None:
    """Their state is of use only while their lines may be in a stash or another work tree."""
    for tree in filter(places.is_removed, places.other_trees(tracker.repo)):
        state = read_state(capture_dir(tree))
        running = any(not turn["ended"] for turn in state["turns"].values())
        is_needed = running or has_pending_work(state) or strayed_owners(state)
        is_recent = state["snapshot"]["at"] > cutoff or tracker.snapshots.objects.read("refs/stash")
        if not (is_needed and is_recent):
            import shutil  # slow to load, and seldom needed

            shutil.rmtree(tree.git_dir, ignore_errors=True)


def _forget(tracker: Tracker, session_id: str) -> None:
    unknown = owners.make(owners.UNKNOWN)
    tracker.replace_owners(lambda o: unknown if owners.session_of(o) == session_id else o)
    tracker.state["turns"].pop(session_id, None)
    for record in tracker.records():
        record["parts"].pop(session_id, None)
    tracker.sightings.clear(expect_more=bool(tracker.state["turns"]))
    tracker.retiring = set()
    tracker.retire_turns()
    _remove_folder(os.path.join(sessions_dir(tracker.folder), session_id))
    remove_leftovers(tracker.folder, time.time() - 1)  # another work tree's hook may be writing
    _sweep(tracker)


def _sweep(tracker: Tracker) -> None:
    state = tracker.state
    contents = [version["content"] for version in state["files"].values()]
    contents += [case[side] for case in state["cases"].values() for side in ("before", "after")]
    needed = set(map(blob_of, contents))
    for snapshot in (state["snapshot"], *_stored_snapshots(tracker.folder)):
        for file in snapshot["files"].values():
            needed.update((blob_of(file["content"]), file.get("raw", "")))
    objects = objects_dir(tracker.folder)
    for shard in (name for name in list_dir(objects) if len(name) == 2):
        for name in list_dir(os.path.join(objects, shard)):
            if shard + name not in needed:
                remove(os.path.join(objects, shard, name))


def _stored_snapshots(folder: str) -> Iterator[Snapshot]:
    sessions = [os.path.join(sessions_dir(folder), name) for name in list_dir(sessions_dir(folder))]
    for place in (*sessions, saved_dir(folder)):
        for name in list_dir(place):
            if name != "session.json" and name.endswith(".json"):
                record = read_record(os.path.join(place, name))
                yield from filter(None, (record.get("before"), record.get("after")))


def _remove_older(folder: str, cutoff: float) -> None:
    for path in (os.path.join(folder, name) for name in list_dir(folder)):
        if os.stat(path).st_mtime < cutoff:
            remove(path)


def _remove_folder(folder: str) -> None:
    with suppress(FileNotFoundError):
        for name in os.listdir(folder):
            remove(os.path.join(folder, name))
        os.rmdir(folder)
