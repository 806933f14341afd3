"""The start and the end of a turn."""

import os
import time

from gitplumb.agents.base import HookCall
from gitplumb.capture.observing import conclude, observe
from gitplumb.capture.sessions import Session, TurnRecord, sessions_dir
from gitplumb.capture.state import ActiveTurn, Mark, Snapshot, capture_dir
from gitplumb.capture.tracker import Tracker, tracking
from gitplumb.git.repository import Repository

# A prompt can be queued while a command still runs.
_LONGEST_CALL_SECONDS = 600
_PRUNE_EVERY_SECONDS = 24 * 3600


def begin_turn(tracker: Tracker, agent: str, call: HookCall) -> None:
    state, session = tracker.state, _introduce(tracker, agent, call)
    record = session.record
    if turn := state["turns"].get(session.id):
        interrupted, turn["ended"] = not turn["ended"], True
        if interrupted:
            tracker.mark_stale(session.id)
    elif record["turns"]:
        # A background subagent may have gone on working after the last turn ended.
        interrupted, since = False, state["snapshot"]["at"]
        turn = ActiveTurn(number=record["turns"], started=since, ended=True, guest=False)
        state["turns"][session.id] = turn
    else:
        interrupted = False
        session.catch_up(keep_earlier_calls=False)
    tracker.retiring.add(session.id)
    observe(tracker)
    if turn and interrupted:
        _record_end(tracker, session, turn)
    conclude(tracker)

    # Usually the prompt reaches the transcript only after this hook.
    written = next((p for p in session.prompts_read[-1:] if p["text"] == call.prompt), None)
    recent = time.time() - _LONGEST_CALL_SECONDS
    record["calls"] = [
        known
        for known in record["calls"]
        if (written and known["prompt"] == written["count"])
        or (turn and not known["done"] and known["seen"] > recent)
    ]
    for known in record["calls"] if written and not interrupted else ():
        if known["done"]:  # on record before its turn began, so its times say nothing
            known["start"], known["seen"] = None, time.time() + _LONGEST_CALL_SECONDS
    start = written["mark"] if written else session.position()
    record["mark"] = record["mark"] or start
    _open(tracker, session, call.prompt, start, state["snapshot"]["at"], state["snapshot"])


def end_turn(tracker: Tracker, agent: str, call: HookCall) -> Session:
    state, session = tracker.state, _introduce(tracker, agent, call)
    turn = state["turns"].get(session.id)
    unannounced = False
    if call.moment == "session_end" and not session.record["turns"]:
        session.catch_up(keep_earlier_calls=False)  # some headless runs fire no other hook
        unannounced = session.record["last_prompt"] is not None
    if unannounced or (call.moment == "turn_end" and (not turn or turn["ended"] or turn["guest"])):
        turn = join_turn(tracker, session)
    if turn and not turn["ended"]:
        turn["ended"] = True
        tracker.mark_stale(session.id)
        observe(tracker)
        _record_end(tracker, session, turn)
    else:
        # A session's end follows its last turn's at once, while the transcript may still lag.
        tracker.retiring.discard(session.id)
        tracker.read_transcripts()
    conclude(tracker)
    if state["pruned_at"] < time.time() - _PRUNE_EVERY_SECONDS:
        from gitplumb.capture.retention import prune

        prune(tracker)
    return session


def join_turn(tracker: Tracker, session: Session) -> ActiveTurn:
    """Take up a turn whose start no hook announced here, from what its transcript shows."""
    turns, record = tracker.state["turns"], session.record
    earlier = turns.get(session.id)
    if earlier and record["last_prompt"]:
        record["last_prompt"]["claimed"] = True
    session.catch_up(keep_earlier_calls=bool(earlier))
    tracker.retiring.discard(session.id)
    prompt = record["last_prompt"]
    if prompt and not prompt["claimed"]:
        record["mark"] = record["mark"] or prompt["mark"]
        started = prompt["time"] or time.time()
        _open(tracker, session, prompt["text"], prompt["mark"], started, None)
    elif not record["turns"]:
        record["mark"] = session.position()
        _open(tracker, session, "", session.position(), time.time(), None)
    else:
        # The agent went on with its last turn; what changed before its next call is not its work.
        since = tracker.state["snapshot"]["at"]
        starts = (call["start"] for call in record["calls"])
        started = min((start for start in starts if start and start > since), default=time.time())
        # Where prompts are announced, a commit outside a turn is one that the user typed.
        last = session.read_turn(record["turns"])
        announced = bool(last and last["before"])
        if earlier and (not announced if earlier["guest"] else tracker.state["cases"]):
            started = earlier["started"]
        turns[session.id] = ActiveTurn(
            number=record["turns"], started=started, ended=False, guest=False
        )
    return turns[session.id]


def skip_restored(repo: Repository, session_id: str, path: str) -> None:
    """What a transcript has gained from a checkpoint is told and counted there already."""
    if os.path.isdir(os.path.join(sessions_dir(capture_dir(repo)), session_id)):
        with tracking(repo, None) as tracker:
            session = tracker.session(session_id)
            if os.path.realpath(session.record["transcript"]) == os.path.realpath(path):
                session.catch_up(keep_earlier_calls=False)
                session.record["calls"], session.record["mark"] = [], None


def edited_folders(session: Session, root: str) -> list[str]:
    """Where the turn has worked that may belong to another work tree than `root`."""
    calls = session.record["calls"]
    places = {os.path.dirname(edit[0]) for call in calls for edit in call["edits"]}
    if commands := [call["command"] for call in calls if call["command"]]:
        from gitplumb.capture.shell import folders

        entered = (folder for command in commands for folder in folders(command))
        places.update(os.path.join(session.record["cwd"], folder) for folder in entered)
    tops = set()
    for folder in {os.path.realpath(place) for place in places if "\0" not in place}:
        while folder not in (root, "/") and not os.path.lexists(os.path.join(folder, ".git")):
            folder = os.path.dirname(folder)
        tops.add(folder)
    return sorted(tops - {root, "/"})


def has_pushed(session: Session) -> bool:
    from gitplumb.capture.shell import reach

    return any(reach(call["command"]).pushes for call in session.record["calls"])


def _introduce(tracker: Tracker, agent: str, call: HookCall) -> Session:
    session = tracker.session(call.session_id)
    record = session.record
    record["agent"], record["cwd"] = agent, call.cwd
    record["transcript"] = call.transcript or record["transcript"]
    return session


def _open(
    tracker: Tracker,
    session: Session,
    prompt: str,
    start: Mark,
    started: float,
    before: Snapshot | None,
) -> None:
    # A commit stays on record while another session's turn may yet claim some of its lines.
    for commit in () if session.id in tracker.state["turns"] else tracker.state["commits"]:
        if part := commit["parts"].get(session.id):
            part["end"], part["closed"] = part["end"] or start, True
    line = start["line"]
    session.record["turns"] += 1
    number = session.record["turns"]
    turn = TurnRecord(prompt=prompt, started=started, line=line, before=before, after=None)
    session.write_turn(number, turn)
    active = ActiveTurn(number=number, started=started, ended=False, guest=False)
    tracker.state["turns"][session.id] = active


def _record_end(tracker: Tracker, session: Session, active: ActiveTurn) -> None:
    if turn := session.read_turn(active["number"]):
        turn["after"] = tracker.state["snapshot"]
        session.write_turn(active["number"], turn)
