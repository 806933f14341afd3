"""The first step of every event: learn what happened since the last one."""

import os
import zlib
from collections.abc import Callable, Mapping, Sequence

from gitplumb.capture import owners
from gitplumb.capture.attribution import absorb, shelve, trace
from gitplumb.capture.contents import all_owners, committed_files, new_record, renamed_files
from gitplumb.capture.publishing import publish
from gitplumb.capture.state import CommitRecord, Snapshot, drop_tip
from gitplumb.capture.tracker import Tracker
from gitplumb.checkpoints import ids
from gitplumb.git.objects import Commit
from gitplumb.git.worktree import (
    Difference,
    HeadMove,
    Status,
    differences,
    head_moves,
    read_status,
    stashes_since,
)

_REFLOG_DEPTH = 200


def observe(tracker: Tracker, *, mixed: bool = False) -> Status:
    tracker.read_transcripts()
    running = tracker.status_run()
    if any(tracker.session(key).record["calls"] for key in tracker.state["turns"]):
        __import__("gitplumb.capture.evidence")  # while Git is still at work
    status = read_status(running)
    snapshot = tracker.snapshots.take(status, tracker.state["snapshot"])
    _follow_head(tracker, status, snapshot)
    _follow_stashes(tracker, status.branch)
    absorb(tracker, status, snapshot, mixed=mixed)
    if not snapshot["files"]:
        tracker.state["dropped_tips"] = []
    return status


def conclude(tracker: Tracker) -> None:
    """The last step."""
    tracker.retire_turns()
    publish(tracker)


def describe_commit(
    tracker: Tracker,
    record: CommitRecord,
    changes: Mapping[str, Difference],
    changed_at: Callable[[str], float | None],
    other_parents: Sequence[str],
) -> bool:
    """Fill in who wrote what. False if the commit is of no concern to any checkpoint."""
    state, snapshots = tracker.state, tracker.snapshots
    changes = {
        path: change
        for path, change in changes.items()
        if all(snapshots.content_at(parent, path) != change.new for parent in other_parents)
    }
    may_fold = bool(state["dropped_tips"]) or tracker.git_file_exists("SQUASH_MSG", "MERGE_MSG")
    is_known = tracker.expects_arrivals or any(map(tracker.knows, changes))
    if not (may_fold or is_known or tracker.has_evidence()):
        return False
    versions = trace(tracker, changes, record["parent"], changed_at, bool(other_parents))
    renamed = renamed_files(tracker.repo, changes, record["parent"], record["commit"] or None)
    record["files"] = committed_files(snapshots, versions, renamed, other_parents)
    if may_fold:
        from gitplumb.capture.folding import folded_checkpoints

        with tracker.store() as store:
            record["folded"] = folded_checkpoints(tracker, store, record, changes)
    return bool(record["folded"]) or any(map(owners.may_link, all_owners(record)))


def is_planned(tracker: Tracker, plan: CommitRecord, commit: Commit) -> bool:
    if plan["checkpoint_id"] in ids.ids_in_message(commit.message):
        return True
    content_at = tracker.snapshots.content_at
    sample = list(plan["files"].items())[:20]
    return commit.oid != plan["parent"] and all(
        content_at(commit.oid, path) == file["content"] for path, file in sample
    )


def accept_commit(tracker: Tracker, record: CommitRecord, commit: Commit, fresh: bool) -> None:
    """The recorded commit exists: its lines stop being pending, and its checkpoint is due."""
    state = tracker.state
    record["commit"] = state["head"] = commit.oid
    state["commits"].append(record)
    state["seen_commits"] = [commit.oid, *state["seen_commits"]][:_REFLOG_DEPTH]
    if fresh and state["unread_moves"] < _REFLOG_DEPTH // 4:
        # This commit is all that the reflog has gained, so the next hook need not read it.
        state["unread_moves"] += 1
        state["reflog_stamp"] = _reflog_stamp(tracker)
    for path, file in record["files"].items():
        tracker.ledger.commit(path, file["content"])
        tracker.shelves.commit(path, file["content"])
    committed = {path: file["content"] for path, file in record["files"].items()}
    if all(committed.get(p) == file["content"] for p, file in state["snapshot"]["files"].items()):
        state["dropped_tips"] = []
    publish(tracker, commit if fresh else None)
    if set(record["folded"]).difference(ids.ids_in_message(commit.message)):
        from gitplumb.capture.relinking import anchor

        with tracker.store() as store:
            anchor(store, commit.oid, record["folded"])


def _follow_head(tracker: Tracker, status: Status, snapshot: Snapshot) -> None:
    """Find the commits and rebases that no Git hook reported, and what a reset dropped."""
    state = tracker.state
    for move, previous in _new_moves(tracker):
        if move.action.startswith("reset:") and previous not in ("", move.commit):
            drop_tip(state, previous)
        elif move.action.startswith("commit") and move.commit not in state["seen_commits"]:
            _adopt_commit(tracker, move, previous, status, snapshot)
        elif move.is_rebase("finish") and previous and tracker.has_evidence():
            from gitplumb.capture.relinking import carry_links, rebased_commits

            carry_links(tracker, rebased_commits(tracker, previous, move.commit))


def _follow_stashes(tracker: Tracker, branch: str) -> None:
    """What a turn writes, and it or the user stashes before its end, is in no snapshot."""
    state, repo, objects = tracker.state, tracker.repo, tracker.snapshots.objects
    calls = [call for key in state["turns"] for call in tracker.session(key).record["calls"]]
    signs = (os.path.join(repo.common_dir, name) for name in ("logs/refs/stash", "reftable"))
    newest = objects.commit("refs/stash") if calls and any(map(os.path.exists, signs)) else None
    if newest is None or newest.oid == state["stash"]:
        return
    by_agent = any("stash" in call["command"] for call in calls)
    for oid in stashes_since(repo, state["snapshot"]["at"])[::-1]:
        stash = objects.commit(oid)
        # All work trees share the stashes, whose messages name the branch.
        is_ours = stash and (by_agent or f"n {branch or '(no branch)'}: " in stash.message)
        if stash and is_ours and stash.parents and oid != state["stash"]:
            changes = differences(repo, stash.parents[0], oid)
            for untracked in stash.parents[2:]:
                changes |= differences(repo, "", untracked)
            shelve(tracker, changes, stash.parents[0])


def _reflog_stamp(tracker: Tracker) -> str:
    try:
        facts = os.stat(os.path.join(tracker.repo.git_dir, "logs", "HEAD"))
    except FileNotFoundError:  # unborn, or a reftable
        return ""
    return f"{facts.st_size} {facts.st_mtime_ns}"


def _new_moves(tracker: Tracker) -> list[tuple[HeadMove, str]]:
    """Each move of HEAD since the last look, oldest first, with the commit that it left.

    The end of a rebase counts as leaving the commit that the rebase started from.
    """
    state = tracker.state
    stamp = _reflog_stamp(tracker)
    if stamp and stamp == state["reflog_stamp"]:
        return []
    moves = head_moves(tracker.repo, _REFLOG_DEPTH)
    keys = [f"{zlib.crc32(os.fsencode(' '.join(move))):08x}" for move in moves]
    known, state["reflog"], state["reflog_stamp"] = state["reflog"], keys[:3], stamp
    state["unread_moves"] = 0
    if known == []:
        count = len(moves)
    else:
        matches = [i for i in range(len(keys)) if known and keys[i : i + len(known)] == known]
        commits = [i for i, move in enumerate(moves) if move.action.startswith("commit")]
        count = (matches or commits or [len(moves)])[0]
    left = [*(move.commit for move in moves[1:]), ""]
    for index in (index for index in range(count) if moves[index].is_rebase("finish")):
        starts = (left[i] for i in range(index, len(moves)) if moves[i].is_rebase("start"))
        left[index] = next(starts, "")
    return [(moves[index], left[index]) for index in reversed(range(count))]


def _adopt_commit(
    tracker: Tracker, move: HeadMove, previous: str, status: Status, snapshot: Snapshot
) -> None:
    state, snapshots = tracker.state, tracker.snapshots
    plan, by_agent = state["plan"], tracker.has_evidence()
    is_known = state["files"] or state["shelves"] or tracker.expects_arrivals
    if not (plan or by_agent or is_known or state["dropped_tips"]):
        return
    commit = snapshots.objects.commit(move.commit)
    if commit is None:
        return
    if plan and plan["parent"] == previous and is_planned(tracker, plan, commit):
        state["plan"] = None
        accept_commit(tracker, plan, commit, fresh=False)
        return
    record = new_record(
        previous if commit.parents or "amend" in move.action else "", status.branch, {}
    )
    record["commit"] = commit.oid
    changes = differences(tracker.repo, record["parent"], commit.oid)

    def changed_at(path: str) -> float | None:
        """The file's time tells of the committed content only if it still has that content."""
        dirty = snapshot["files"].get(path)
        present = dirty["content"] if dirty else snapshots.content_at(status.head, path)
        return snapshots.changed_at(path) if present == changes[path].new else None

    amends = move.action.startswith("commit (amend)")
    if describe_commit(tracker, record, changes, changed_at, [] if amends else commit.parents[1:]):
        accept_commit(tracker, record, commit, fresh=False)
    if amends and by_agent:
        from gitplumb.capture.relinking import carry_links

        carry_links(tracker, [(previous, commit.oid)], amended=True)
