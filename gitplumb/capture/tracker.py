"""One work tree's capture state, brought up to date with its files and transcripts."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from gitplumb.capture import owners, places
from gitplumb.capture.calls import FILE_CLOCK_LAG, Witness, is_spent
from gitplumb.capture.contents import open_parts
from gitplumb.capture.ledger import Ledger, has_pending_work, resolve
from gitplumb.capture.owners import AGENT, UNDECIDED, Owner
from gitplumb.capture.sessions import Session
from gitplumb.capture.shelves import Shelves
from gitplumb.capture.sightings import Sightings
from gitplumb.capture.snapshots import Snapshots
from gitplumb.capture.state import (
    ARRIVAL_FLAG,
    DEFERRED_FLAG,
    PENDING_FLAG,
    PLANNED_FLAG,
    Case,
    CommitRecord,
    capture_dir,
    read_state,
    state_path,
    write_record,
)
from gitplumb.files import locked, remove, touch
from gitplumb.git.repository import Repository
from gitplumb.git.worktree import StatusRun
from gitplumb.settings.layers import Settings

if TYPE_CHECKING:
    from gitplumb.capture.neighbours import Neighbours
    from gitplumb.checkpoints.store import Store

_ABANDONED_SECONDS = 12 * 3600


@contextmanager
def tracking(
    repo: Repository, settings: Settings | None, early: StatusRun | None = None
) -> Iterator["Tracker"]:
    """Hold the work tree's lock, and save the state unless the block fails."""
    with locked(os.path.join(places.make_capture_dir(repo), "capture.lock")):
        tracker = Tracker(repo, settings, early)
        try:
            with tracker.snapshots.objects:
                yield tracker
                tracker.save()
        finally:
            if copies := sys.modules.get("gitplumb.agents.copies"):  # few hooks have loaded it
                copies.release()


class Tracker:
    def __init__(
        self, repo: Repository, settings: Settings | None, early: StatusRun | None
    ) -> None:
        """Without valid settings, lines are still followed, but no checkpoint is written."""
        self.repo = repo
        self.settings = settings
        self.folder = capture_dir(repo)
        self.state = read_state(self.folder)
        self.snapshots = Snapshots(repo)
        self.ledger = Ledger(self.state, self.snapshots)
        others = places.other_trees(repo)
        self.shelves = Shelves(repo, self.state, self.snapshots, alone=not others)
        self.expects_arrivals = places.may_have_arrivals(repo, others)
        self.sightings = Sightings(self.folder, repo.root)
        self._early = early
        self.has_looked = False
        self.warnings: list[str] = []
        self.committer = ""
        # The turns that this event is the last to hear from.
        self.retiring = {key for key, turn in self.state["turns"].items() if turn["ended"]}
        self._sessions: dict[str, Session] = {}

    def session(self, session_id: str) -> Session:
        if session_id not in self._sessions:
            self._sessions[session_id] = Session(self.folder, session_id)
        return self._sessions[session_id]

    def status_run(self) -> StatusRun:
        """One that began before the lock was held will do, unless another hook came between."""
        early, self._early = self._early, None
        with suppress(FileNotFoundError):
            if early and os.path.getmtime(state_path(self.folder)) + FILE_CLOCK_LAG < early.started:
                return early
        return StatusRun(self.repo)

    def store(self) -> "Store":
        from gitplumb.checkpoints.store import Store  # most hooks touch no checkpoint

        return Store(self.repo, (self.settings or Settings()).backend)

    def git_file_exists(self, *names: str) -> bool:
        return any(os.path.exists(os.path.join(self.repo.git_dir, name)) for name in names)

    def save(self) -> None:
        state = self.state
        for session in self._sessions.values():
            session.save()
        plan = state["plan"]
        busy = any(not (turn["ended"] or turn["guest"]) for turn in state["turns"].values())
        flags = {
            PENDING_FLAG: busy or bool(plan or state["dropped_tips"]) or has_pending_work(state),
            PLANNED_FLAG: plan is not None,
            DEFERRED_FLAG: plan is not None and "trailers" in plan,
        }
        if self.has_looked and self.expects_arrivals:
            flags[ARRIVAL_FLAG] = False
        # Raised before and lowered after the state is written: a needless start does no harm.
        for name in filter(flags.get, flags):
            touch(os.path.join(self.folder, name))
        write_record(state_path(self.folder), state)
        for name in flags.keys() - filter(flags.get, flags):
            remove(os.path.join(self.folder, name))
        if self.has_looked:
            self.sightings.clear(expect_more=busy)

    def read_transcripts(self) -> None:
        """Catch up with every active turn, and judge the open cases again."""
        state = self.state
        since = min([state["snapshot"]["at"], *(case["since"] for case in state["cases"].values())])
        for session_id, turn in state["turns"].items():
            session = self.session(session_id)
            record = session.record
            if not record["agent"]:
                self.retiring.add(session_id)
                continue
            record["calls"] = [call for call in record["calls"] if not is_spent(call, turn, since)]
            grew = session.catch_up(keep_earlier_calls=True)
            idle = not grew and state["snapshot"]["at"] < time.time() - _ABANDONED_SECONDS
            if session_id != self.committer and (turn["guest"] or (idle and not turn["ended"])):
                self.retiring.add(session_id)
                turn["ended"] = True
            if grew and turn["ended"]:
                self.mark_stale(session_id)
        for case in state["cases"].values():
            self._reconsider(case)

    def mark_stale(self, session_id: str) -> None:
        for record in self.state["commits"]:
            record["stale"] |= session_id in open_parts(record)

    def has_evidence(self) -> bool:
        """Whether any turn can have changed a file since the last snapshot."""
        turns = self.state["turns"]
        return any(key not in self.retiring or self.session(key).record["calls"] for key in turns)

    def knows(self, path: str) -> bool:
        return path in self.state["files"] or path in self.state["shelves"]

    def resolve(self, owner: Owner) -> Owner:
        return resolve(self.state, owner)

    def retire_turns(self) -> None:
        """Forget the turns that have no more to say, and close the cases that waited for them."""
        turns, cases = self.state["turns"], self.state["cases"]
        for session_id in self.retiring & turns.keys():
            if last_prompt := self.session(session_id).record["last_prompt"]:
                last_prompt["claimed"] = True
            del turns[session_id]
        self.retiring = set()
        closed = {name for name, case in cases.items() if not self._witnesses(case)}

        def final(owner: Owner) -> Owner:
            while owners.kind_of(owner) == UNDECIDED and owner.split(" ")[1] in closed:
                _, name, key = owner.split(" ")
                owner = cases[name]["verdicts"][key]
            return owner

        if closed:
            self.replace_owners(final)
            self.state["cases"] = {name: case for name, case in cases.items() if name not in closed}

    def replace_owners(self, replace: Callable[[Owner], Owner]) -> None:
        self.ledger.replace_owners(replace)
        for case in self.state["cases"].values():
            case["inherited"] = {key: replace(owner) for key, owner in case["inherited"].items()}
            case["verdicts"] = {key: replace(owner) for key, owner in case["verdicts"].items()}
        for record in self.records():
            for file in record["files"].values():
                file["added"] = [(number, key, replace(o)) for number, key, o in file["added"]]
                file["removed"] = [(replace(owner), flag) for owner, flag in file["removed"]]
                file["other"] = [replace(owner) for owner in file["other"]]

    def records(self) -> list[CommitRecord]:
        return [*self.state["commits"], *filter(None, [self.state["plan"]])]

    @cached_property
    def neighbours(self) -> "Neighbours":
        from gitplumb.capture.neighbours import Neighbours

        has_stash = self.snapshots.objects.read("refs/stash") is not None
        return Neighbours(self.repo, self.session, has_stash=has_stash)

    def _witnesses(self, case: Case) -> list[Witness]:
        return [
            Witness(session_id, turn, self.session(session_id).record["calls"])
            for session_id, turn in self.state["turns"].items()
            if turn["started"] < case["seen"]
        ]

    def judge(self, case: Case) -> dict[str, Owner]:
        from gitplumb.capture.evidence import judge  # two of a turn's four hooks seldom need it

        return judge(case, self.repo.root, self.snapshots, self._witnesses(case))

    def _reconsider(self, case: Case) -> None:
        verdicts = self.judge(case)
        active = ["", *(witness.session_id for witness in self._witnesses(case))]
        for key, earlier in case["verdicts"].items():
            # What a turn showed before it retired stands, unless another proves authorship.
            retired = owners.session_of(earlier) not in active
            if retired and owners.kind_of(verdicts[key]) != AGENT:
                verdicts[key] = earlier
        if verdicts != case["verdicts"]:
            case["verdicts"] = verdicts
            for record in self.state["commits"]:
                record["stale"] = True
