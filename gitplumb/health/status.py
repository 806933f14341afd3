"""What can be told of gitplumb's health at once: no network, no hook run, no change."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gitplumb.archive import queue
from gitplumb.archive.folders import Folders
from gitplumb.capture import recovery
from gitplumb.cloud import state as backup_state
from gitplumb.errors import GitplumbError, describe
from gitplumb.git.repository import Repository
from gitplumb.health import hooks
from gitplumb.health.settings import settings_problems
from gitplumb.hooks.git_hooks import find_folders
from gitplumb.hooks.record import recorded_agents
from gitplumb.problems import Problem, ProblemLog
from gitplumb.search.outsiders import edited_from_above
from gitplumb.settings import layers, paths
from gitplumb.settings.consent import has_consent, yields_to_entire
from gitplumb.sync import destination
from gitplumb.text import counted

FLUSH = "gitplumb archive flush"
_STALLED_SECONDS = 3600
_RECENT_SECONDS = 7 * 24 * 3600


def can_write(folder: str) -> bool:
    """Whether the folder takes new files, or else can be made."""
    while not os.path.exists(folder):
        folder = os.path.dirname(os.path.abspath(folder))
    return os.access(folder, os.W_OK)


class Status:
    def __init__(self, repo: Repository | None) -> None:
        """Outside a repository only the user's side is described."""
        self.repo = repo
        self.problems: list[Problem] = []
        self.notes: list[str] = []
        self.settings: layers.Settings | None = None  # None while they are invalid
        self.enabled = False
        self.agents: list[str] = []
        self.global_agents: list[str] = []
        self.sync: destination.Description | None = None
        self.backup: backup_state.Health | None = None
        self.jobs = queue.Health(0, 0, [])
        with self.examining():
            self.settings = layers.load(repo)
            self.problems += settings_problems(repo, self.settings)
        self.data_dir = self.settings.data_dir if self.settings else paths.data_dir()
        if repo:
            self._examine_clone(repo)
        self._examine_user_data()

    def enable_command(self) -> str:
        """Someone who chose a personal setup must not be steered into changing tracked files."""
        with suppress(GitplumbError, OSError):
            if self.repo and set(recorded_agents(self.repo.state_dir).values()) == {"personal"}:
                return "gitplumb enable --local"
        return "gitplumb enable"

    @contextmanager
    def examining(self) -> Iterator[None]:
        """One part that cannot be read is a problem, and must not hide the others."""
        try:
            yield
        except (GitplumbError, OSError) as error:
            hint = error.hint if isinstance(error, GitplumbError) else ""
            self.problems.append(Problem(describe(error), hint or "mend that, then run doctor"))

    def _examine_clone(self, repo: Repository) -> None:
        consent, paused = has_consent(repo.state_dir), self.settings and not self.settings.enabled
        self.enabled = consent and not paused and not yields_to_entire(repo)
        if consent:
            if paused:
                message = "the settings say enabled: false, so nothing is captured"
                self.problems.append(Problem(message, self.enable_command()))
            self.problems += hooks.launcher_problems(repo.state_dir)
            with self.examining():
                self.problems += hooks.git_hook_problems(repo, find_folders(repo))
            with self.examining():
                self.agents = list(recorded_agents(repo.state_dir))
                self.problems += hooks.agent_problems(repo, self.agents, self.data_dir)
            with self.examining():
                self._note_skipped_files(recovery.skipped_files(repo))
            with self.examining():
                self._note_outsiders(repo)
        with self.examining():
            self.problems += recovery.unfinished(repo) + ProblemLog(repo.state_dir).read()
        with self.examining():
            for tree in recovery.other_unfinished_trees(repo):
                self.problems += recovery.unfinished(tree)
        if self.settings:
            with self.examining():
                self.sync = destination.describe(repo, self.settings)
                if consent and self.sync.fix:
                    message = f"checkpoints stay local: {self.sync.local_only}"
                    self.problems.append(Problem(message, self.sync.fix))
                if self.sync.local_only:  # a push that failed is no longer wanted
                    self.problems = [p for p in self.problems if p.key != destination.PROBLEM_KEY]
                # Not a problem: the new destination may have readers that the old one did not.
                if self.sync.left_behind:
                    left = counted(self.sync.left_behind, "checkpoint")
                    self.notes.append(
                        f"{left} went to an earlier destination and may be missing at this one; "
                        f"{self.sync.how_to_fill}"
                    )

    def _note_skipped_files(self, skipped: dict[str, str]) -> None:
        if skipped:
            some = ", ".join(f"{path} ({why})" for path, why in list(skipped.items())[:3])
            more = f" and {len(skipped) - 3:,} more" if len(skipped) > 3 else ""
            self.notes.append(f"snapshots leave out {some}{more}")

    def _note_outsiders(self, repo: Repository) -> None:
        """Not a problem, which would have no end if the work is never committed."""
        recent = edited_from_above(self.data_dir, repo.root, time.time() - _RECENT_SECONDS)
        for session in [one for one in recent if not one.commits][:3]:
            self.notes.append(
                f"a session started in {session.cwd} edited files here, unseen by this clone's "
                f"hooks; link its work with `gitplumb session attach {session.session_id} COMMIT`"
            )

    def _examine_user_data(self) -> None:
        if not can_write(self.data_dir):
            message = f"{self.data_dir} cannot be written, so no session is archived"
            self.problems.append(Problem(message, "make it writable, or set XDG_DATA_HOME"))
        if has_consent(self.data_dir):
            with self.examining():
                self.global_agents = list(recorded_agents(self.data_dir))
                self.problems += hooks.global_problems(self.global_agents, self.data_dir)
        with self.examining():
            self.problems += ProblemLog(self.data_dir).read()
            self.jobs = queue.health(self.data_dir)
        with self.examining():
            if (archive := Folders(self.data_dir)).exists():
                archive.require_key_file()
        if failed := self.jobs.set_aside:
            message = f"{counted(len(failed), 'job')} set aside after failing repeatedly"
            last = failed[-1]
            subject = last.payload.get("session_id") or last.payload.get("checkpoint_id") or ""
            detail = f"{last.kind} {subject}".strip()
            self.problems.append(Problem(f"{message} ({detail}: {last.error})", FLUSH))
        if self.jobs.oldest_seconds > _STALLED_SECONDS:
            message = f"the queue has not moved for over an hour: {self.jobs.waiting:,} waiting"
            self.problems.append(Problem(message, FLUSH))
        with self.examining():
            self.backup = backup_state.health(self.data_dir)
