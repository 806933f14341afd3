"""Putting the work tree's files back as a snapshot has them."""

import os
from contextlib import suppress
from typing import NamedTuple

from gitplumb.capture.observing import conclude, observe
from gitplumb.capture.sessions import Session, sessions_dir
from gitplumb.capture.snapshots import EXECUTABLE_MODE, LINK_MODE
from gitplumb.capture.state import (
    FileState,
    Snapshot,
    capture_dir,
    read_record,
    saved_dir,
    write_record,
)
from gitplumb.capture.tracker import Tracker
from gitplumb.errors import GitplumbError, NotFound
from gitplumb.files import list_dir, remove, write_atomic
from gitplumb.git.repository import Repository
from gitplumb.git.worktree import Status, blob_of, checkout_bytes, differences, ignored
from gitplumb.settings import retained
from gitplumb.settings.paths import PROJECT_FILE

SAVED = "saved"
_LIST_HINT = "run `gitplumb rewind --list`"


class Point(NamedTuple):
    name: str  # "<session>:<turn>:before", "<session>:<turn>:after" or "saved:<number>"
    session_id: str
    turn: int
    prompt: str
    snapshot: Snapshot


class Outcome(NamedTuple):
    written: list[str]
    deleted: list[str]
    left: dict[str, str]  # path and reason
    undo: str  # the point that holds the state before; empty if nothing was changed


def recent_points(repo: Repository, sessions: int = 10) -> list[Point]:
    """Oldest first."""
    folder = capture_dir(repo)
    parent = sessions_dir(folder)
    names = sorted(list_dir(parent), key=lambda name: os.stat(os.path.join(parent, name)).st_mtime)
    points = [point for name in names[-sessions:] for point in _turn_points(folder, name)]
    return sorted(points + _saved_points(folder), key=lambda point: point.snapshot["at"])


def find_point(repo: Repository, name: str) -> Point:
    """The session's ID may be a prefix, and a turn alone means its end."""
    folder = capture_dir(repo)
    prefix, _, place = name.partition(":")
    if prefix == SAVED:
        found = [point for point in _saved_points(folder) if point.name == name]
    else:
        place += "" if ":" in place else ":after"
        sessions = [
            key for key in list_dir(sessions_dir(folder)) if prefix and key.startswith(prefix)
        ]
        found = [
            p for key in sessions for p in _turn_points(folder, key) if p.name == f"{key}:{place}"
        ]
    if len(found) > 1:
        raise GitplumbError(
            f"{name} fits {len(found)} sessions", hint="give more of the session's ID"
        )
    if not found:
        raise NotFound(f"there is no rewind point {name}", hint=_LIST_HINT)
    return found[0]


def rewind(tracker: Tracker, point: Point, *, dry_run: bool) -> Outcome:
    repo, target = tracker.repo, point.snapshot
    if target["head"] and not tracker.snapshots.objects.commit(target["head"]):
        raise GitplumbError(f"Git has pruned the commit that {point.name} builds on", _LIST_HINT)
    status = observe(tracker)
    conclude(tracker)
    present = tracker.state["snapshot"]
    committed = differences(repo, target["head"], status.head)
    wanted = {}
    for path in target["files"].keys() | present["files"].keys() | committed.keys():
        if path in committed:
            then, now = committed[path]
        else:
            then = now = tracker.snapshots.content_at(status.head, path)
        file = target["files"].get(path) or FileState(content=then, changed_at=0, size=0)
        if file["content"] != (
            present["files"][path]["content"] if path in present["files"] else now
        ):
            wanted[path] = file

    saved = _with_clean_files(
        tracker, status, [path for path in wanted if path not in status.committed]
    )
    left = _untouchable(repo, wanted, target["skipped"] | saved["skipped"])
    writes = sorted(path for path, file in wanted.items() if file["content"] and path not in left)
    unwanted = wanted.keys() - {*writes, *left}
    deletions = sorted(path for path in unwanted if os.path.lexists(os.path.join(repo.root, path)))
    if dry_run or not (writes or deletions):
        return Outcome(writes, deletions, left, "")

    undo = _save(tracker.folder, saved, point)
    if PROJECT_FILE in writes:
        retained.expect_older(repo, blob_of(wanted[PROJECT_FILE]["content"]))
    # The rules come first: what they ignored at that time was not in its snapshot.
    rules = [path for path in writes if os.path.basename(path) == ".gitignore"]
    _write_all(tracker, rules, wanted, left)
    left |= dict.fromkeys(ignored(repo, deletions), "ignored")
    for path in deletions:
        if path not in left:
            _delete(repo.root, path)
    _write_all(tracker, [path for path in writes if path not in rules], wanted, left)
    observe(tracker, mixed=True)  # the restored lines are not the present user's work
    written, deleted = ([p for p in paths if p not in left] for paths in (writes, deletions))
    return Outcome(written, deleted, left, undo)


def _turn_points(folder: str, session_id: str) -> list[Point]:
    return [
        Point(f"{session_id}:{number}:{side}", session_id, number, turn["prompt"], snapshot)
        for number, turn in Session(folder, session_id).turns().items()
        for side, snapshot in (("before", turn["before"]), ("after", turn["after"]))
        if snapshot
    ]


def _saved_points(folder: str) -> list[Point]:
    return [
        Point(
            f"{SAVED}:{record['number']}", "", record["number"], record["reason"], record["before"]
        )
        for name in list_dir(saved_dir(folder))
        if name.endswith(".json") and (record := read_record(os.path.join(saved_dir(folder), name)))
    ]


def _save(folder: str, snapshot: Snapshot, point: Point) -> str:
    number = max((saved.turn for saved in _saved_points(folder)), default=0) + 1
    record = {"number": number, "reason": f"Before the rewind to {point.name}", "before": snapshot}
    write_record(os.path.join(saved_dir(folder), f"{number}.json"), record)
    return f"{SAVED}:{number}"


def _with_clean_files(tracker: Tracker, status: Status, paths: list[str]) -> Snapshot:
    """The present, with these files too: Git may have been told to overlook their changes."""
    root, content_at = tracker.repo.root, tracker.snapshots.content_at
    modes = {
        path: mode
        for path in paths
        if (mode := content_at(status.head, path).partition(" ")[0])
        and os.path.lexists(os.path.join(root, path))
    }
    return tracker.snapshots.take(
        status._replace(modes=status.modes | modes), tracker.state["snapshot"]
    )


def _untouchable(
    repo: Repository, wanted: dict[str, FileState], skipped: dict[str, str]
) -> dict[str, str]:
    nested = tuple(path for path in skipped if path.endswith("/"))
    left = {path: "in a nested repository" for path in wanted if path.startswith(nested)}
    left |= {path: skipped[path] for path in wanted.keys() & skipped.keys()}
    existing = [path for path in wanted if path not in left and _is_inside(repo.root, path)]
    existing = [path for path in existing if os.path.lexists(os.path.join(repo.root, path))]
    return left | dict.fromkeys(ignored(repo, existing), "ignored")


def _is_inside(root: str, path: str) -> bool:
    """Whether no folder on the way is a symbolic link."""
    folder = os.path.dirname(os.path.join(root, path))
    return os.path.realpath(folder) == folder


def _delete(root: str, path: str) -> None:
    if _is_inside(root, path):
        remove(os.path.join(root, path))
        with suppress(OSError):
            while path := os.path.dirname(path):
                os.rmdir(os.path.join(root, path))


def _write_all(
    tracker: Tracker, paths: list[str], wanted: dict[str, FileState], left: dict[str, str]
) -> None:
    repo, snapshots = tracker.repo, tracker.snapshots
    for path in paths:
        file, full_path = wanted[path], os.path.join(repo.root, path)
        in_the_way = os.path.isdir(full_path) and not os.path.islink(full_path)
        try:
            if in_the_way or not _is_inside(repo.root, path):
                raise FileExistsError
            os.makedirs(os.path.dirname(full_path), exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            left[path] = "something that was not saved is in its way"
            continue
        oid = file.get("raw") or blob_of(file["content"])
        if file["content"].startswith(LINK_MODE):
            remove(full_path)
            os.symlink(snapshots.data(file["content"]), os.fsencode(full_path))
            continue
        # A snapshot's blob is the file byte for byte; a committed one needs Git's conversions.
        data = snapshots.objects.blob(oid) if file["changed_at"] else None
        if data is None:
            data = checkout_bytes(repo, path, oid, snapshots.reading)
        write_atomic(full_path, data, mode=_permissions(full_path, file), durable=False)


def _permissions(full_path: str, file: FileState) -> int:
    """A private file stays private."""
    regular = os.path.isfile(full_path) and not os.path.islink(full_path)
    mode = os.stat(full_path).st_mode & 0o666 if regular else 0o666
    return mode | (mode & 0o444) >> 2 if file["content"].startswith(EXECUTABLE_MODE) else mode
