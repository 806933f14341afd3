"""What capture remembers about one work tree, and where."""

import os
from typing import Any, NotRequired, TypedDict

from gitplumb.capture.owners import Owner
from gitplumb.errors import GitplumbError, NewerFormat
from gitplumb.files import Json, read_json, write_json
from gitplumb.git.repository import Repository
from gitplumb.git.worktree import Content

VERSION = 1
KEEP_SECONDS = 30 * 24 * 3600
_MOST_DROPPED_TIPS = 5

# Empty files that let the Git shims decide without starting Python.
PENDING_FLAG = "pending"
PLANNED_FLAG = "planned"
DEFERRED_FLAG = "trailers-deferred"
ARRIVAL_FLAG = "arrival"  # raised by another work tree, whose lines may have come here

# The folder of the copies that a hook takes around shell commands.
SIGHTINGS = "sightings"
LAST_SIGHTING = "last"  # exists while a turn runs; only files that changed after it are copied
LARGEST_SIGHTING = 1024 * 1024


class FileState(TypedDict):
    content: Content
    changed_at: float
    size: int
    raw: NotRequired[str]  # the blob of the bytes on disk, where Git would store others


class Snapshot(TypedDict):
    """HEAD, and every file that differs from it."""

    at: float
    head: str
    files: dict[str, FileState]
    skipped: dict[str, str]  # path and reason


class Version(TypedDict):
    """The uncommitted changes of one file that are not the human's."""

    base: Content
    content: Content
    added: list[tuple[int, int, Owner]]  # first line's index, count, owner
    removed: list[tuple[str, Owner]]  # by digest; only lines that nothing replaced


class Shelf(TypedDict):
    """Uncommitted lines that left a file together and may come back, as from a stash."""

    at: float
    stashed: bool
    whole: NotRequired[bool]  # in a clone with other work trees: they left as into a stash
    added: list[tuple[str, Owner]]
    removed: list[tuple[str, Owner]]


class Case(TypedDict):
    """A change to one file, made while a turn ran, whose authors the transcripts must tell.

    A line's key is "+N" for index N of `after`, or "-N" for index N of `before`.
    """

    path: str
    before: Content
    after: Content
    since: float
    seen: float  # turns that began from then on had no part in it
    until: float
    changed_at: float | None
    mixed: bool  # Git may have brought other people's lines into the file
    converted: bool  # Git stores other bytes than the file has
    committer: str  # the session whose shell made the commit that revealed the change
    inherited: dict[str, Owner]  # for lines that were seen before, elsewhere or earlier
    moved: NotRequired[list[str]]  # lines that another file had committed, and has lost
    sighted: NotRequired[dict[str, tuple[float, str]]]  # when and where a line was before that
    verdicts: dict[str, Owner]


class ActiveTurn(TypedDict):
    number: int
    started: float
    ended: bool  # it stays active for one more event, because transcripts lag
    guest: bool  # its hooks fire elsewhere, so no end will be announced here


class Mark(TypedDict):
    """A place in a session: its running totals there."""

    line: int
    turn: int
    usage: Json
    subagent_usage: Json


class Part(TypedDict):
    """The stretch of a session that one checkpoint accounts for."""

    start: Mark
    end: Mark | None
    closed: NotRequired[bool]  # the session has gone on to another turn


class CommittedFile(TypedDict):
    content: Content
    added: list[tuple[int, str, Owner]]  # line number, digest, owner
    removed: list[tuple[Owner, bool]]  # for each line, whether another took its place
    other: list[Owner]  # of changes without lines: binary content, a mode, a rename


class CommitRecord(TypedDict):
    """A commit whose checkpoint is yet to be written or completed."""

    checkpoint_id: str  # empty while no session is linked
    parent: str  # HEAD before the commit
    commit: str  # empty until it is made
    branch: str
    files: dict[str, CommittedFile]
    folded: list[str]  # checkpoints of earlier commits whose work this one holds
    parts: dict[str, Part]
    stale: bool  # the stored checkpoint is missing or behind
    errors: list[str]  # of the failed attempts to store it
    trailers: NotRequired[list[str]]  # to add once the editor has closed
    template: NotRequired[str]  # the message that the editor opened on, if that must change


class State(TypedDict):
    root: NotRequired[str]
    snapshot: Snapshot
    head: str  # moves on with each commit after the snapshot
    files: dict[str, Version]
    shelves: dict[str, list[Shelf]]
    stash: str
    cases: dict[str, Case]
    turns: dict[str, ActiveTurn]  # by session ID
    plan: CommitRecord | None  # the commit that Git is about to make
    commits: list[CommitRecord]
    seen_commits: list[str]
    reflog: list[str] | None  # its newest entries when last read
    reflog_stamp: str
    unread_moves: int
    dropped_tips: list[str]  # what HEAD was before a reset, or an amend that left work out
    pruned_at: float


def drop_tip(state: State, commit: str) -> None:
    state["dropped_tips"] = [commit, *state["dropped_tips"]][:_MOST_DROPPED_TIPS]


def capture_dir(repo: Repository) -> str:
    return os.path.join(repo.git_dir, "gitplumb")


def read_record(path: str) -> Any:
    try:
        record = read_json(path)
    except ValueError:  # a power cut can leave an empty file
        os.replace(path, path + ".damaged")
        raise GitplumbError(
            f"{path} was damaged and has been set aside, so uncommitted agent work may not link",
            hint="link such commits with `gitplumb session attach`",
        ) from None
    if record is not None and (version := record.pop("version")) != VERSION:
        raise NewerFormat(path, version)
    return record


def write_record(path: str, record: Any) -> None:
    # Not flushed to disk: that would cost more than the rest of a hook, and Git does not either.
    write_json(path, {"version": VERSION, **record}, durable=False)


def state_path(folder: str) -> str:
    return os.path.join(folder, "worktree.json")


def saved_dir(folder: str) -> str:
    """Where `rewind` keeps the states that it replaced."""
    return os.path.join(folder, "saved")


def read_state(folder: str) -> State:
    return read_record(state_path(folder)) or State(
        snapshot=Snapshot(at=0, head="", files={}, skipped={}),
        head="",
        files={},
        shelves={},
        stash="",
        cases={},
        turns={},
        plan=None,
        commits=[],
        seen_commits=[],
        reflog=None,
        reflog_stamp="",
        unread_moves=0,
        dropped_tips=[],
        pruned_at=0,
    )
