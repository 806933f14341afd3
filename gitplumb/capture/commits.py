"""A commit, from its message to its checkpoint."""

import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from gitplumb.agents import registry
from gitplumb.archive.tombstones import is_purged
from gitplumb.capture import message
from gitplumb.capture.contents import linked_sessions, new_record
from gitplumb.capture.observing import accept_commit, conclude, describe_commit, is_planned, observe
from gitplumb.capture.sessions import is_safe_name
from gitplumb.capture.state import CommitRecord
from gitplumb.capture.tracker import Tracker
from gitplumb.checkpoints import ids
from gitplumb.files import read_bytes, write_atomic
from gitplumb.git.repository import Repository
from gitplumb.problems import ProblemLog

MISS = "missed session"


class Draft(NamedTuple):
    """The arguments of `prepare-commit-msg`."""

    file: str
    source: str = ""
    commit: str = ""  # whose message is used again, as by `--amend` or `-C`


def prepare_commit(
    tracker: Tracker, draft: Draft, env: Mapping[str, str], new_id: Callable[[], str]
) -> None:
    """Work out who wrote what is staged, and name the checkpoint in the message."""
    state, repo = tracker.state, tracker.repo
    _identify_committer(tracker, env)
    status = observe(tracker)
    aborted, state["plan"] = state["plan"], None
    plan = new_record(status.head, status.branch, {})
    merged = os.fsdecode(read_bytes(os.path.join(repo.git_dir, "MERGE_HEAD")) or b"").split()

    def changed_at(path: str) -> float | None:
        # Otherwise the snapshot has dealt with the file's time, which tells nothing of the index.
        return tracker.snapshots.changed_at(path) if path in state["snapshot"]["skipped"] else None

    if describe_commit(tracker, plan, status.staged, changed_at, merged):
        state["plan"] = plan
    conclude(tracker)
    if tracker.settings and linked_sessions(plan, tracker.resolve):
        plan["checkpoint_id"] = new_id()

    text = original = read_bytes(draft.file) or b""
    if aborted and aborted["checkpoint_id"]:  # its message may be in use again
        text = message.without_trailer(text, aborted["checkpoint_id"])
    if draft.commit:
        from gitplumb.capture.relinking import outdated_trailers

        for key in outdated_trailers(tracker, draft.commit, status):
            text = message.without_trailer(text, key)
    wanted = [*plan["folded"], *filter(None, [plan["checkpoint_id"]])]
    if wanted and (env.get("GIT_EDITOR") != ":" or draft.source == "template"):
        # The user may yet abort by leaving the message empty, which a trailer would prevent.
        plan["trailers"] = wanted
        if draft.source == "template":
            plan["template"] = message.edited_text(repo, text)
    else:
        missing = [key for key in wanted if key not in ids.ids_in_message(os.fsdecode(text))]
        if missing and not _would_abort(repo, text):
            text = message.with_trailers(text, missing)
    if text != original:
        tracker.save()  # first, so that no trailer is ever without its plan
        write_atomic(draft.file, text, mode=0o666, durable=False)


def finish_message(repo: Repository, plan: CommitRecord, message_file: str) -> None:
    """Add the trailers that waited for the editor."""
    text = read_bytes(message_file) or b""
    kept = message.edited_text(repo, text)
    missing = [key for key in plan.get("trailers", ()) if key not in ids.ids_in_message(kept)]
    if missing and not message.is_empty(kept.removeprefix(plan.get("template", ""))):
        text = message.with_trailers_above_comments(repo, text, missing)
        write_atomic(message_file, text, mode=0o666, durable=False)


def finish_commit(tracker: Tracker, env: Mapping[str, str]) -> None:
    plan, tracker.state["plan"] = tracker.state["plan"], None
    tracker.committer = next(filter(None, map(env.get, registry.SESSION_VARIABLES)), "")
    commit = tracker.snapshots.objects.commit("HEAD")
    if plan and commit and is_planned(tracker, plan, commit):
        accept_commit(tracker, plan, commit, fresh=True)


def _would_abort(repo: Repository, text: bytes) -> bool:
    lines = os.fsdecode(text).split("\n")
    if not message.is_empty("\n".join(line for line in lines if not line.startswith("#"))):
        return False
    return message.is_empty("\n".join(lines)) or repo.ask("config", "commit.cleanup") == "strip"


def _identify_committer(tracker: Tracker, env: Mapping[str, str]) -> None:
    """Find the session whose shell runs this commit, and make sure that its turn is active."""
    named = [(agent, env[key]) for key, agent in registry.SESSION_VARIABLES.items() if env.get(key)]
    turns = tracker.state["turns"]
    running = [key for key, turn in turns.items() if not (turn["ended"] or turn["guest"])]
    # Some agents give a subagent's shell an ID that no hook reports.
    agents = {agent for agent, _ in named}
    alike = [key for key in running if tracker.session(key).record["agent"] in agents]
    if exact := [session_id for _, session_id in named if session_id in running]:
        tracker.committer = exact[0]
    elif named and not any(_welcome(tracker, *candidate) for candidate in named):
        if len(alike) == 1:
            tracker.committer = alike[0]
        elif not alike:
            agent, session_id = named[0]
            ProblemLog(tracker.repo.state_dir).record(
                f"{MISS} {session_id}",
                f"{agent} session {session_id} committed here, but its transcript was not found",
                f"gitplumb session attach {session_id} COMMIT",
            )


def _welcome(tracker: Tracker, agent: str, session_id: str) -> bool:
    """Take in a session that commits here while its hooks fire elsewhere, or not at all."""
    from gitplumb.capture.turns import join_turn

    if not is_safe_name(session_id):
        return False
    if tracker.settings and is_purged(tracker.settings.data_dir, session_id):
        return True
    session = tracker.session(session_id)
    record = session.record
    if not record["transcript"]:
        transcript = registry.agent(agent).find_transcript(session_id)
        if not transcript:
            return False
        record["agent"], record["transcript"], record["cwd"] = agent, transcript, tracker.repo.root
    tracker.committer = session_id
    join_turn(tracker, session)["guest"] = True
    return True
