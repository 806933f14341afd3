"""One session out of every store."""

import os
import re
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from gitplumb.agents import registry
from gitplumb.archive import queue, tombstones
from gitplumb.archive.store import Archive
from gitplumb.capture.retention import forget_session
from gitplumb.capture.sessions import sessions_dir
from gitplumb.capture.state import capture_dir
from gitplumb.checkpoints.erasure import erase_objects, rewrite_refs
from gitplumb.checkpoints.ids import undated
from gitplumb.checkpoints.purged import remember_purged
from gitplumb.checkpoints.reader import Reader
from gitplumb.checkpoints.removal import Removal
from gitplumb.checkpoints.store import Store
from gitplumb.cloud import state
from gitplumb.errors import Ambiguous, GitplumbError, NotFound
from gitplumb.files import list_dir, remove_leftovers
from gitplumb.git import pruning
from gitplumb.git.refs import list_refs
from gitplumb.git.remotes import list_remotes
from gitplumb.git.repository import Repository
from gitplumb.history import summaries
from gitplumb.problems import ProblemLog
from gitplumb.search.erasure import forget
from gitplumb.settings.layers import Settings, load
from gitplumb.sync.destination import Destination, resolve
from gitplumb.sync.fetch import fetch_all
from gitplumb.sync.retract import retract
from gitplumb.text import counted

_ELSEWHERE = "exports, other people's clones and archives, and sessions forked from this one"


class Clone(NamedTuple):
    repo: Repository
    settings: Settings
    destination: Destination
    checkpoint_ids: list[str]  # those that hold the session now


class Plan(NamedTuple):
    session_id: str
    data_dir: str
    archived: bool
    clones: list[Clone]
    bucket: str
    remote: bool

    @property
    def command(self) -> str:
        words = ["gitplumb", "session", "purge", self.session_id]
        return shlex.join(words + ["--remote"] * self.remote)


class Outcome(NamedTuple):
    removed: list[str]
    surviving: list[str]
    failures: list[GitplumbError]


def plan(here: Repository | None, name: str, *, remote: bool) -> Plan:
    """Find the session that `name` is or starts, in this clone and in the one where it ran."""
    settings = load(here)
    data_dir, archive = settings.data_dir, Archive(settings.data_dir)
    jobs = filter(None, map(queue.read, queue.waiting(data_dir) + queue.set_aside(data_dir)))
    about = [job.payload for job in jobs if "session_id" in job.payload]
    homes = {str(payload["session_id"]): payload.get("repository") for payload in about}
    archived = {session.id: session.repository for session in archive.sessions()}
    held = _sessions_in(here, settings) if here else {}
    known = {*homes, *archived, *held, *(list_dir(sessions_dir(capture_dir(here))) if here else ())}
    if tombstones.is_purged(data_dir, undated(name)):
        known.add(undated(name))
    elif here and remote and not any(one.startswith(undated(name)) for one in known):
        with Store(here, settings.backend) as store:
            fetch_all(store, settings)
        held = _sessions_in(here, settings)
    session_id = _choose(name, known | set(held))
    clones = []
    if here:
        clones.append(Clone(here, settings, resolve(here, settings), held.get(session_id, [])))
    home = archived.get(session_id) or homes.get(session_id)
    repo = Repository.find_if_any(home) if home else None
    if repo and not (here and repo.common_dir == here.common_dir):
        own = load(repo)
        found = _sessions_in(repo, own).get(session_id, [])
        clones.append(Clone(repo, own, resolve(repo, own), found))
    link = state.load(data_dir).link
    bucket = link.url if link else ""
    return Plan(session_id, data_dir, session_id in archived, clones, bucket, remote)


def carry_out(plan: Plan) -> Outcome:
    """A store that fails does not spare the others, and a rerun finishes the rest."""
    started, unfinished = time.time(), f"purge {plan.session_id}"
    message = f"the purge of session {plan.session_id} is not finished"
    ProblemLog(plan.data_dir).record(unfinished, message, plan.command)
    tombstones.add(plan.data_dir, plan.session_id)
    outcome = Outcome([], [], [])
    for clone in plan.clones:
        with _collecting(outcome, f"checkpoints in {clone.repo.root}"):
            _purge_clone(plan, clone, outcome)
    if plan.bucket and plan.remote:
        with _collecting(outcome, f"the backup in {plan.bucket}"):
            from gitplumb.cloud.purge import purge_session

            purged = purge_session(plan.data_dir, plan.session_id)
            outcome.removed.append(f"{counted(purged.objects, 'object')} in {plan.bucket}")
            outcome.surviving.extend(purged.surviving)
    elif plan.bucket:
        outcome.surviving.append(f"the encrypted backup in {plan.bucket}; --remote removes it")
    # Last, because the archive is what tells a rerun the session's ID and repository.
    with _collecting(outcome, "the archive and its index"):
        state.discard_downloads(plan.data_dir)
        if objects := forget(plan.data_dir, plan.session_id):
            outcome.removed.append(
                f"{counted(objects, 'object')} of the archive, and the index rows"
            )
    for folder in (plan.data_dir, *(clone.repo.state_dir for clone in plan.clones)):
        remove_leftovers(folder, started)  # nothing tells whose data they hold
        log = ProblemLog(folder)
        for problem in log.read():
            still_true = outcome.failures and problem.key == unfinished
            if plan.session_id in problem.message + problem.fix and not still_true:
                log.clear(problem.key)
    outcome.surviving.extend(_agent_copies(plan.session_id))
    outcome.surviving.append(_ELSEWHERE)
    return outcome


def _purge_clone(plan: Plan, clone: Clone, outcome: Outcome) -> None:
    repo = clone.repo
    with _collecting(outcome, f"turn snapshots in {repo.root}"):
        forget_session(repo, plan.session_id)
    with Store(repo, clone.settings.backend) as store:
        removal = Removal(repo, store.objects, tombstones.digests(plan.data_dir))
        remember_purged(repo, clone.checkpoint_ids)
        rewrite_refs(store, removal)
        for checkpoint_id in clone.checkpoint_ids:
            if not store.locate(checkpoint_id):
                ProblemLog(repo.state_dir).clear(summaries.FAILED + checkpoint_id)
        if clone.checkpoint_ids:
            count = counted(len(clone.checkpoint_ids), "checkpoint")
            outcome.removed.append(f"its part of {count} in {repo.root}")
        _purge_destination(plan, clone, store, outcome)
        stuck = erase_objects(store, removal)
        holders = pruning.present(repo, removal.rewritten())
    if refs := pruning.refs_containing(repo, holders):
        outcome.surviving.append(f"these refs in {repo.root}: {', '.join(refs)}")
    elif stuck or holders:
        outcome.surviving.append(
            f"Git objects in {repo.root} that a reflog, an alternate, or a kept or partial-clone "
            "pack still holds; cloning afresh gets rid of them"
        )
    if os.path.exists(os.path.join(repo.common_dir, "shallow")) and plan.remote:
        outcome.surviving.append(
            "history beyond this shallow clone's depth; `git fetch --unshallow`, then purge again"
        )
    branches = list_refs(repo, "refs/heads/entire/")
    if own := [ref for ref in branches if re.search(r"/[0-9a-f]{7}(-[0-9a-f]{6})?$", ref)]:
        outcome.surviving.append(f"Entire's unredacted snapshot branches: {', '.join(own)}")


def _purge_destination(plan: Plan, clone: Clone, store: Store, outcome: Outcome) -> None:
    where = clone.destination
    place = f"{where.name} ({where.url})"
    if where.name and not plan.remote:
        outcome.surviving.append(f"whatever was pushed to {place}; --remote removes it")
    elif where.name and where.fix:
        outcome.surviving.append(f"whatever is on {place}: {where.local_only}")
    elif where.name:
        with _collecting(outcome, f"checkpoints on {place}"):
            changed = retract(store, clone.settings, where, plan.session_id)
            outcome.removed.append(f"its part of {counted(changed, 'ref')} on {place}")
            outcome.surviving.append(
                f"unreachable objects on {where.name}, until its host prunes them, and its forks"
            )
    if others := [name for name in list_remotes(clone.repo) if name != where.name]:
        outcome.surviving.append(f"whatever was pushed to other remotes: {', '.join(others)}")


@contextmanager
def _collecting(outcome: Outcome, what: str) -> Iterator[None]:
    try:
        yield
    except GitplumbError as error:
        outcome.failures.append(error)
        outcome.surviving.append(f"{what}: {error.message}")


def _sessions_in(repo: Repository, settings: Settings) -> dict[str, list[str]]:
    """The checkpoints of each session."""
    found: dict[str, list[str]] = {}
    with Store(repo, settings.backend) as store:
        for checkpoint in Reader(store.objects).checkpoints(store.locations()):
            for session_id in {undated(one.id) for one in checkpoint.sessions if one.id}:
                found.setdefault(session_id, []).append(checkpoint.id)
    return found


def _choose(name: str, known: set[str]) -> str:
    start = name if any(one.startswith(name) for one in known) else undated(name)
    matches = [start] if start in known else sorted(o for o in known if o.startswith(start))
    if not matches or not start:
        raise NotFound(
            f"no session here has the ID '{name}'",
            hint="`gitplumb session list --all` shows the IDs; --remote also looks on the remote",
        )
    if len(matches) > 1:
        raise Ambiguous(name, "session", matches)
    return matches[0]


def _agent_copies(session_id: str) -> Iterator[str]:
    for name in registry.AGENT_NAMES:
        with suppress(GitplumbError, OSError):
            if path := registry.agent(name).place_of(session_id):
                yield f"the agent's own transcript, {path}"
