"""Keeping the checkpoints of recent commits in step with what is known about them."""

from collections.abc import Sequence

from gitplumb.agents.base import HookCall
from gitplumb.archive import queue
from gitplumb.capture import owners
from gitplumb.capture.contents import all_owners, linked_sessions, open_parts
from gitplumb.capture.sessions import Session
from gitplumb.capture.state import CommitRecord, Part
from gitplumb.capture.tracker import Tracker
from gitplumb.checkpoints import ids
from gitplumb.errors import describe
from gitplumb.git.objects import Commit
from gitplumb.git.repository import Repository
from gitplumb.settings.layers import Settings
from gitplumb.settings.paths import clone_root

# After that, only `doctor --fix` tries again, so that a lasting fault does not slow every hook.
ATTEMPTS = 3


def publish(tracker: Tracker, just_made: Commit | None = None) -> None:
    """Write every checkpoint that is missing or behind, and forget the commits that are done."""
    state, settings = tracker.state, tracker.settings
    for record in state["commits"]:
        if settings and record["stale"] and len(record["errors"]) < ATTEMPTS:
            try:
                _publish(tracker, settings, record, just_made)
                record["stale"], record["errors"] = False, []
            except Exception as error:
                from gitplumb.capture.recovery import FIX, failure

                record["errors"].append(describe(error))
                tracker.warnings.append(f"{failure(record)}; run `{FIX}`")
    state["commits"] = [record for record in state["commits"] if _is_open(tracker, record)]


def delivered_refs(tracker: Tracker) -> set[str]:
    """The refs of the checkpoints that were pushed although their turn may add to them."""
    records = tracker.state["commits"]
    written = [one["checkpoint_id"] for one in records if one["parts"] and not one["stale"]]
    if not written:
        return set()
    from gitplumb.checkpoints.push_queue import PushQueue

    refs = {ids.BRANCH_REF if ids.is_hex(key) else ids.ref_of(key) for key in written}
    return refs.difference(PushQueue(tracker.repo).read())


def archive_later(
    data_dir: str, agent: str, call: HookCall, root: str, commits: Sequence[str] = ()
) -> None:
    payload = {"agent": agent, "session_id": call.session_id, "transcript": call.transcript}
    place = {"cwd": call.cwd, "repository": root, "commits": list(commits)}
    queue.submit(data_dir, "archive", payload | place)


def summarise_later(settings: Settings, repo: Repository, checkpoint_id: str) -> None:
    if settings.summarize:
        job = {"repository": repo.root, "clone": clone_root(repo), "checkpoint_id": checkpoint_id}
        queue.submit(settings.data_dir, "summarize", job)


def _is_open(tracker: Tracker, record: CommitRecord) -> bool:
    running = not tracker.state["turns"].keys().isdisjoint(open_parts(record))
    undecided = any(owners.kind_of(owner) == owners.UNDECIDED for owner in all_owners(record))
    return record["stale"] or running or undecided


def _publish(
    tracker: Tracker, settings: Settings, record: CommitRecord, just_made: Commit | None
) -> None:
    linked = dict.fromkeys([*record["parts"], *linked_sessions(record, tracker.resolve)])
    sessions = [session for session in map(tracker.session, linked) if session.record["agent"]]
    if not sessions:
        return
    with tracker.store() as store:
        store.objects.prepare_to_write()
        # Most hooks write no checkpoint, and need not load these.
        from gitplumb.capture.writer import write_checkpoint
        from gitplumb.redact.redactor import Redactor

        for session in sessions:
            if session.id not in record["parts"]:
                _open_part(tracker, record, session)
        record["checkpoint_id"] = record["checkpoint_id"] or ids.new_id(settings.backend)
        fresh = just_made if just_made and just_made.oid == record["commit"] else None
        # A key that has just signed the user's commit is unlocked; otherwise it might prompt.
        sign = settings.sign_checkpoint_commits and not tracker.committer
        write_checkpoint(
            store,
            Redactor(settings.custom_redactions),
            record,
            sessions,
            tracker.resolve,
            identity=fresh.committer if fresh else None,
            sign=sign and fresh is not None and fresh.signed,
        )
    turns = tracker.state["turns"]
    for session in sessions:
        if record["parts"][session.id]["end"] is None:
            session.record["mark"] = session.position()
        known = session.record
        call = HookCall("turn_end", session.id, known["transcript"], known["cwd"])
        archive_later(
            settings.data_dir, known["agent"], call, tracker.repo.root, [record["commit"]]
        )
    running = (turns[s.id] for s in sessions if s.id in turns)
    if all(turn["ended"] or turn["guest"] for turn in running):
        summarise_later(settings, tracker.repo, record["checkpoint_id"])


def _open_part(tracker: Tracker, record: CommitRecord, session: Session) -> None:
    """The session's stretch since its last checkpoint becomes this one's."""
    if session.id not in tracker.state["turns"]:
        session.catch_up(keep_earlier_calls=True)
    start = session.record["mark"] or session.position()
    for other in tracker.state["commits"]:
        if part := other["parts"].get(session.id):
            part["end"] = part["end"] or start
    record["parts"][session.id] = Part(start=start, end=None)
