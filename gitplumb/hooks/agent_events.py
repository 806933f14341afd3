"""What an agent's hooks do."""

import json
import os
from contextlib import suppress
from functools import cache

from gitplumb.agents import registry
from gitplumb.agents.base import Agent, HookCall
from gitplumb.archive.tombstones import is_purged
from gitplumb.errors import GitplumbError
from gitplumb.git.repository import Repository
from gitplumb.git.worktree import StatusRun
from gitplumb.hooks.answer import Invocation
from gitplumb.settings.consent import has_consent, is_enabled
from gitplumb.settings.layers import Settings, load
from gitplumb.settings.paths import data_dir


def answer_agent(
    invocation: Invocation, name: str, event: str, payload: bytes, *, everywhere: bool
) -> None:
    here = early = None
    # A fault shows again further on, once the session is in the queue.
    with suppress(GitplumbError, OSError):
        if not everywhere and (here := _enabled_repository(os.getcwd())):
            early = StatusRun(here)  # Git works while the rest of the hook loads
    agent = registry.agent(name)
    try:
        fields = dict(json.loads(payload))
    except (ValueError, TypeError, RecursionError) as error:
        raise GitplumbError(f"{name} sent no JSON object ({error})") from None
    call = agent.parse_hook(event, fields, os.environ)
    if call is None:
        return
    call = call._replace(cwd=call.cwd or os.getcwd())
    if everywhere:
        _archive_only(name, call)
        return
    # The agent may have changed into a folder outside the project whose hooks these are.
    invocation.repo = _enabled_repository(call.cwd) or here
    if invocation.repo is None:
        return
    settings = invocation.settings()
    user_dir = settings.data_dir if settings else data_dir()
    if (settings is None or settings.enabled) and not is_purged(user_dir, call.session_id):
        early = early if here and here.root == invocation.repo.root else None
        _capture(invocation, invocation.repo, settings, agent, call, user_dir, early)


def _capture(
    invocation: Invocation,
    repo: Repository,
    settings: Settings | None,
    agent: Agent,
    call: HookCall,
    user_dir: str,
    early: StatusRun | None,
) -> None:
    from gitplumb.capture.publishing import archive_later, delivered_refs
    from gitplumb.capture.tracker import tracking
    from gitplumb.capture.turns import begin_turn, edited_folders, end_turn, has_pushed

    if call.moment == "prompt":
        with tracking(repo, settings, early) as tracker:
            begin_turn(tracker, agent.name, call)
        invocation.warnings += tracker.warnings
        return
    try:
        archive_later(user_dir, agent.name, call, repo.root)
    finally:  # a data directory that is full or read-only must not cost the turn
        with tracking(repo, settings, early) as tracker:
            unfinished = delivered_refs(tracker)
            session = end_turn(tracker, agent.name, call)
    invocation.warnings += tracker.warnings
    if call.moment != "turn_end":
        return
    for other in filter(None, map(_enabled_repository, edited_folders(session, repo.root))):
        if (theirs := load(other)).enabled:
            with tracking(other, theirs) as tracker:
                end_turn(tracker, agent.name, call)
            invocation.warnings += tracker.warnings
    unseen_push = not agent.fires_git_hooks and has_pushed(session)
    if settings and (unseen_push or unfinished):
        from gitplumb.sync.push import push_queued

        invocation.warnings += push_queued(repo, settings, None if unseen_push else unfinished)


def _archive_only(name: str, call: HookCall) -> None:
    if call.moment != "prompt" and has_consent(user_dir := data_dir()):
        from gitplumb.capture.publishing import archive_later

        repo = Repository.find_if_any(call.cwd)
        archive_later(user_dir, name, call, repo.root if repo else "")


@cache
def _enabled_repository(folder: str) -> Repository | None:
    repo = Repository.find_if_any(folder)
    return repo if repo and not repo.bare and is_enabled(repo) else None
