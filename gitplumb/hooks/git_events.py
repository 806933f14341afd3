"""What each Git hook does."""

import os
import signal
import sys

from gitplumb.git.rebase import is_replay
from gitplumb.git.repository import Repository
from gitplumb.hooks.answer import DEADLINE_SECONDS, Invocation
from gitplumb.settings.consent import is_enabled
from gitplumb.settings.layers import Settings


def answer_git(invocation: Invocation, hook: str, arguments: list[str]) -> None:
    repo = Repository.find()
    if not is_enabled(repo):
        return
    invocation.repo = repo
    settings = invocation.settings()
    if settings and not settings.enabled:
        return
    if hook == "pre-push":
        if settings:
            from gitplumb.sync.push import before_push

            invocation.warnings += settings.reminders
            signal.alarm(0)  # sync keeps a deadline of its own
            invocation.warnings += before_push(repo, settings, arguments, sys.stdin.buffer.read())
    elif hook == "post-rewrite":
        _after_rewrite(repo, settings, arguments[0])
    elif hook == "prepare-commit-msg":
        if not is_replay(repo):
            _before_commit(invocation, repo, settings, arguments)
    else:
        _during_commit(invocation, repo, settings, hook, arguments)


def _before_commit(
    invocation: Invocation, repo: Repository, settings: Settings | None, arguments: list[str]
) -> None:
    from gitplumb.checkpoints import ids
    from gitplumb.hooks.ahead import compute_ahead

    # The library for IDs takes as long to import as all of capture.
    new_id = compute_ahead(lambda: ids.new_id(settings.backend) if settings else "")
    from gitplumb.capture import commits
    from gitplumb.capture.tracker import tracking

    with tracking(repo, settings) as tracker:
        commits.prepare_commit(tracker, commits.Draft(*arguments[:3]), os.environ, new_id)
    invocation.warnings += tracker.warnings
    plan = tracker.state["plan"]
    # With an editor, the commit is a long way off.
    if plan and plan["checkpoint_id"] and "trailers" not in plan:
        from gitplumb.hooks.handover import stay_for_post_commit

        if stay_for_post_commit(tracker.folder, lambda: __import__("gitplumb.capture.writer")):
            signal.alarm(DEADLINE_SECONDS)
            invocation.warnings = []
            _during_commit(invocation, repo, settings, "post-commit", [])


def _during_commit(
    invocation: Invocation,
    repo: Repository,
    settings: Settings | None,
    hook: str,
    arguments: list[str],
) -> None:
    from gitplumb.capture import commits
    from gitplumb.capture.tracker import tracking

    with tracking(repo, settings) as tracker:
        if hook == "commit-msg" and (plan := tracker.state["plan"]):
            commits.finish_message(repo, plan, arguments[0])
        elif hook == "post-commit":
            commits.finish_commit(tracker, os.environ)
    invocation.warnings += tracker.warnings


def _after_rewrite(repo: Repository, settings: Settings | None, command: str) -> None:
    from gitplumb.capture.relinking import carry_links
    from gitplumb.capture.tracker import tracking

    rows = [line.split() for line in sys.stdin.read().splitlines()]
    # A rebase amends as it squashes, then reports the whole result.
    if not (command == "amend" and is_replay(repo)):
        with tracking(repo, settings) as tracker:
            carry_links(tracker, [(row[0], row[1]) for row in rows], amended=command == "amend")
