"""Putting a session's transcript where its agent will find it."""

import re
import shlex
import time
from typing import Literal, NamedTuple

from gitplumb.agents import registry
from gitplumb.agents.base import Agent
from gitplumb.agents.transcript import read_all
from gitplumb.archive.store import Archive
from gitplumb.archive.tombstones import is_purged
from gitplumb.capture.turns import skip_restored
from gitplumb.checkpoints import ids
from gitplumb.checkpoints.reader import Checkpoint, Session
from gitplumb.errors import Ambiguous, GitplumbError, NotFound
from gitplumb.files import read_bytes, write_atomic
from gitplumb.git.log import walk
from gitplumb.git.objects import Commit
from gitplumb.git.refs import list_refs
from gitplumb.history.conversation import agent_of
from gitplumb.history.links import links_of
from gitplumb.history.shelf import Shelf
from gitplumb.history.story import find_story

_CONVERSATION = ("prompt", "reply", "tool_call", "tool_result")
_FIRST_BATCH = 8  # of commits; each further one is four times as large

Stored = tuple[Shelf, Checkpoint, Session]


class Copy(NamedTuple):
    """One form in which a session is stored."""

    session_id: str
    agent: Agent
    transcript: bytes
    origin: Literal["archive", "checkpoint"]
    checkpoint_id: str | None = None


class Resumed(NamedTuple):
    session_id: str
    agent: str
    checkpoint_id: str | None
    origin: str
    action: Literal["restored", "updated", "kept"]  # kept: the agent's own copy is no older
    path: str
    backup: str | None  # where the transcript that was updated lies now
    command: str


class Resumer:
    def __init__(self, shelf: Shelf | None, data_dir: str, project: str) -> None:
        """`shelf` is None outside a repository. The agent will be started in `project`."""
        self._shelf, self._data_dir, self._project = shelf, data_dir, project
        self._archive = Archive(data_dir)
        self.warnings: list[str] = []

    def resume(self, target: str) -> list[Resumed]:
        """Restore the sessions of a branch, commit, checkpoint or session ID, the latest last."""
        if not target.strip():
            raise GitplumbError("the branch, commit or ID is empty", "leave it out to mean HEAD")
        if is_purged(self._data_dir, target):
            raise NotFound(f"session {target} was purged", hint="nothing of it is left to resume")
        shelf = self._shelf
        if shelf and (checkpoint := _checkpoint_named(shelf, target)):
            own = (self._archived_ids(session.id, exact=True) for session in checkpoint.sessions)
            return self._restore_all(shelf, checkpoint if all(own) else shelf.renewed(checkpoint))
        return [self._restore(self._session_named(target))]

    def _restore_all(self, shelf: Shelf, checkpoint: Checkpoint) -> list[Resumed]:
        """A session that cannot be resumed does not stop the others."""
        results = []
        failures: list[GitplumbError] = []
        for session in {session.id: session for session in checkpoint.sessions}.values():
            try:
                results.append(self._restore(self._best(session.id, (shelf, checkpoint, session))))
            except GitplumbError as error:
                failures.append(error)
        if not results:
            empty = NotFound(f"checkpoint {checkpoint.id} holds no session", "run `gitplumb sync`")
            raise failures[-1] if failures else empty
        self.warnings += [error.message for error in failures]
        return results

    def _session_named(self, prefix: str) -> Copy:
        latest = self._sessions_starting(prefix)
        # A clone fetches checkpoints one by one, so it may lack the session's newest.
        if self._shelf and (not latest or any(latest.values())):
            self._shelf.catch_up()
            latest = self._sessions_starting(prefix)
        names = [prefix] if prefix in latest else sorted(latest)
        if len(names) > 1:
            raise Ambiguous(prefix, "session", names)
        if not names:
            raise NotFound(
                f"{prefix} is no branch, commit, checkpoint or session here",
                hint="see `gitplumb checkpoint list` and `gitplumb session list --all`",
            )
        return self._best(names[0], latest[names[0]])

    def _sessions_starting(self, prefix: str) -> dict[str, Stored | None]:
        """Each such session, with its newest checkpoint if it has one."""
        latest: dict[str, Stored | None] = dict.fromkeys(self._archived_ids(prefix))
        if shelf := self._shelf:
            for checkpoint in reversed(shelf.load(shelf.here)):
                named = (s for s in checkpoint.sessions if s.id.startswith(prefix))
                latest |= {session.id: (shelf, checkpoint, session) for session in named}
        return latest

    def _archived_ids(self, prefix: str, *, exact: bool = False) -> list[str]:
        try:
            if self._archive.session(prefix):
                return [prefix]
            others = () if exact else self._archive.sessions()
            return [one.id for one in others if one.id.startswith(prefix)]
        except GitplumbError as error:
            self.warnings.append(error.message)
            return []

    def _best(self, session_id: str, stored: Stored | None) -> Copy:
        """The archive's copy, which is not redacted, unless the checkpoint's went on further."""
        archived = self._archived(session_id)
        try:
            if not stored:
                raise NotFound(
                    f"session {session_id} is archived in a form that no agent can continue",
                    hint=f"read it with `gitplumb session show {shlex.quote(session_id)}`",
                )
            copy = _from_checkpoint(*stored)
        except GitplumbError:
            if archived:
                return archived
            raise
        if archived and not _goes_further(copy.agent, copy.transcript, archived.transcript):
            return archived._replace(checkpoint_id=copy.checkpoint_id)
        return copy

    def _archived(self, session_id: str) -> Copy | None:
        try:
            session = self._archive.session(session_id)
            track = session.main if session else None
            if session and track and track.name in ("transcript", "checkpoint"):
                transcript = self._archive.original(session)
                return Copy(session_id, registry.agent(track.source), transcript, "archive")
        except GitplumbError as error:
            self.warnings.append(f"the archive's copy cannot be read: {error.message}")
        return None

    def _restore(self, copy: Copy) -> Resumed:
        agent = copy.agent
        path, content, command = agent.restoration(copy.session_id, copy.transcript, self._project)
        if agent.appends and not agent.is_document(content[:200]) and content[-1:] != b"\n":
            content += b"\n"  # or the agent's next record would join the last one
        result = Resumed(
            copy.session_id,
            agent.name,
            copy.checkpoint_id,
            copy.origin,
            "kept",
            path,
            None,
            command,
        )
        existing = read_bytes(path)
        if not existing:
            result = result._replace(action="restored")
        elif _goes_further(agent, content, existing, strictly=True):
            backup = f"{path}.before-resume-{time.time_ns()}"
            write_atomic(backup, existing)
            result = result._replace(action="updated", backup=backup)
        else:
            return result
        write_atomic(path, content)
        if self._shelf and copy.origin == "checkpoint":
            skip_restored(self._shelf.repo, copy.session_id, path)
        return result


def _checkpoint_named(shelf: Shelf, target: str) -> Checkpoint | None:
    """The newest checkpoint of a branch or commit, or the one with that ID."""
    if branch := _branch_named(shelf, target):
        return _newest_on(shelf, branch, target)
    known = any(name.lower().startswith(target.lower()) for name in shelf.here)
    if known or ids.is_id(target) or shelf.objects.commit(target):
        return find_story(shelf, target).checkpoints[0]
    return None


def _branch_named(shelf: Shelf, name: str) -> str | None:
    """The branch's tip. Like `git switch`, this knows a branch that only a remote has."""
    if name == "HEAD" and not shelf.objects.commit(name):
        raise NotFound("this branch has no commits yet", hint="name a session to resume")
    tips = list_refs(shelf.repo, "refs/heads/", "refs/remotes/") | {"HEAD": "HEAD"}
    spellings = [name, f"refs/heads/{name}", f"refs/remotes/{name}", f"refs/remotes/origin/{name}"]
    spellings += [
        r for r in tips if r.startswith("refs/remotes/") and r.split("/", 3)[3:] == [name]
    ]
    return next((tips[ref] for ref in spellings if ref in tips), None)


def _newest_on(shelf: Shelf, tip: str, name: str) -> Checkpoint:
    """Stops at the first trailer, so that no older checkpoint is fetched."""
    skip, size = 0, _FIRST_BATCH
    while batch := walk(shelf.repo, [tip], "--date-order", f"--skip={skip}", f"-n{size}"):
        named = (i for i, one in enumerate(batch) if ids.ids_in_message(one.message))
        batch = batch[: next(named, size) + 1]
        found = shelf.objects.read_many(one.oid for one in batch)
        for links in links_of(shelf, [Commit.parse(one) for one in found if one]).values():
            for failure in (shelf.failures[dangling] for dangling in links.dangling):
                if not isinstance(failure, NotFound):
                    raise failure  # it may well exist, and an older one would mislead
                shelf.warn(failure.message)
            if links.checkpoints:
                return links.checkpoints[0]
        skip, size = skip + len(batch), size * 4 if len(batch) == size else size
    raise NotFound(f"no commit of {name} has a checkpoint", hint="see `gitplumb checkpoint list`")


def _from_checkpoint(shelf: Shelf, checkpoint: Checkpoint, session: Session) -> Copy:
    transcript = shelf.reader.transcript(checkpoint, session)
    hint = f"`gitplumb checkpoint explain {checkpoint.id}` shows what it holds"
    if not transcript:
        raise NotFound(f"checkpoint {checkpoint.id} has no transcript of {session.id}", hint)
    agent = agent_of(session, transcript)
    if not agent:
        raise GitplumbError(f"sessions of {session.agent or 'this agent'} cannot be resumed", hint)
    # Early versions of Entire put a date before the agent's own ID.
    session_id = re.sub(r"^\d{4}-\d\d-\d\d-(?=.)", "", session.id)
    transcript = shelf.reader.with_assets(checkpoint, session, transcript)
    return Copy(session_id, agent, transcript, "checkpoint", checkpoint.id)


def _goes_further(agent: Agent, one: bytes, other: bytes, *, strictly: bool = False) -> bool:
    """Whether `one` is a later state of the session than `other`. Either may be redacted.

    Of two that went separate ways it is the one that ends later, but `strictly` neither is.
    """
    if one.startswith(other) or other.startswith(one):
        return len(one) > len(other)
    ours, theirs = (
        [
            (event.time or 0, event.kind, event.message_id, event.call_id)
            for event in read_all(agent, data).events
            if event.kind in _CONVERSATION
        ]
        for data in (one, other)
    )
    if not theirs:
        return not strictly and bool(ours)
    # By kind and ID only: a call's time differs once all of its records are written.
    ours_ids, their_ids = ([(k, call or m) for _, k, m, call in marks] for marks in (ours, theirs))
    if sorted(ours_ids) == sorted(their_ids):
        return False
    ends_later = bool(ours) and max(ours)[0] >= max(theirs)[0]
    contains = len(ours) > len(theirs) and set(their_ids) <= set(ours_ids)
    return ends_later and (contains or not strictly)
