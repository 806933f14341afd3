"""Proving each link from hook to destination, and mending those that can be mended."""

import os

from gitplumb.agents import registry
from gitplumb.archive import queue
from gitplumb.capture import recovery
from gitplumb.checkpoints import ids
from gitplumb.checkpoints.anchors import anchored_to
from gitplumb.checkpoints.purged import was_purged
from gitplumb.checkpoints.store import Store
from gitplumb.errors import GitplumbError, NotFound
from gitplumb.files import remove_leftovers
from gitplumb.git.log import walk
from gitplumb.git.repository import Repository, neutral_environment
from gitplumb.health import probe
from gitplumb.health.status import FLUSH, Status, can_write
from gitplumb.history import summaries
from gitplumb.hooks import agent_hooks, installation
from gitplumb.ingest.refresh import refresh
from gitplumb.problems import Problem, ProblemLog
from gitplumb.settings.consent import has_consent
from gitplumb.settings.layers import Settings, load
from gitplumb.sync import destination, fetch, push
from gitplumb.text import counted

RECENT_COMMITS = 100


class Diagnosis(Status):
    def __init__(self, repo: Repository | None) -> None:
        super().__init__(repo)
        self.proven: list[str] = ["the settings are valid"] if self.settings else []
        if repo and not has_consent(repo.state_dir):
            self.problems.insert(0, Problem("gitplumb is not enabled here", self.enable_command()))
        elif repo and self.enabled:
            with self.examining():
                self._probe_clone(repo)
        with self.examining():
            self._probe_global_hooks()
        with self.examining():
            self._move_queue()
        if repo and self.settings:
            with self.examining():
                self._resolve_trailers(repo, self.settings, self._reach(repo, self.settings))

    def _conclude(self, claim: str, problems: list[Problem]) -> None:
        self.problems += problems
        self.proven += [] if problems else [claim]

    def _probe_clone(self, repo: Repository) -> None:
        reached, problems = probe.probe_git_hooks(repo)
        self.problems += problems
        self.proven += [f"gitplumb is reached by Git's {', '.join(reached)}"] if reached else []
        for agent in map(registry.agent, self.agents):
            if file := agent_hooks.active_file(repo, agent, self.data_dir):
                problems = probe.probe_agent_hooks(file, repo.root, repo.env)
                self._conclude(f"gitplumb is reached by {agent.display_name}'s hooks", problems)
                if agent.trust_step:
                    self.notes.append(f"not checked, for {agent.display_name}: {agent.trust_step}")

    def _probe_global_hooks(self) -> None:
        for agent in map(registry.agent, self.global_agents):
            file = agent_hooks.user_file(agent, self.data_dir)
            if file.is_current():
                self._conclude(
                    f"gitplumb is reached by {agent.display_name}'s user-level hooks",
                    probe.probe_agent_hooks(file, os.sep, neutral_environment()),
                )

    def _move_queue(self) -> None:
        problems = [Problem(warning, FLUSH) for warning in refresh(self.data_dir)]
        if problems or (can_write(self.data_dir) and not self.jobs.set_aside):
            self._conclude("the archive's queue moves", problems)

    def _reach(self, repo: Repository, settings: Settings) -> bool:
        error = destination.probe(repo, settings)
        if error:
            self.problems.append(Problem(error.message, error.hint or "gitplumb sync"))
        elif self.sync and not self.sync.local_only:
            self.proven.append(f"{self.sync.name} answers")
        return error is None

    def _resolve_trailers(self, repo: Repository, settings: Settings, reachable: bool) -> None:
        commits = walk(repo, ["HEAD"], f"-{RECENT_COMMITS}", "--ignore-missing")
        named = {name: one.oid for one in commits for name in ids.ids_in_message(one.message)}
        # Those that are only unfinished have been reported, with a better fix.
        reported = " ".join(problem.message for problem in self.problems)
        with Store(repo, settings.backend) as store:
            absent = [name for name in named if not (store.locate(name) or was_purged(repo, name))]
            asked = [name for name in absent if name not in reported]
            answers = fetch.obtain(store, settings, asked) if asked and reachable else {}
            errors = {n: found for n, found in answers.items() if isinstance(found, GitplumbError)}
            anchored = anchored_to(store, [named[name] for name in errors]) if errors else {}
        me = repo.ask("config", "user.email")
        theirs = 0
        for name, error in errors.items():
            commit = named[name]
            if isinstance(error, fetch.Purged):
                continue
            if not isinstance(error, NotFound):
                self.problems.append(Problem(f"checkpoint {name}: {error.message}", error.hint))
            elif set(anchored[commit]) - named.keys():
                self.notes.append(f"commit {commit[:12]} has another checkpoint in place of {name}")
            elif (
                me
                and repo.ask("rev-list", "-1", "--no-commit-header", "--format=%ae", commit) != me
            ):
                theirs += 1
            else:
                message = f"commit {commit[:12]} names checkpoint {name}, which does not exist"
                fix = (
                    f"gitplumb session attach SESSION {commit[:12]}, or push from where it was made"
                )
                self.problems.append(Problem(message, fix))
        if theirs:
            self.notes.append(f"{counted(theirs, 'checkpoint')} of other authors never got here")
        if named and not errors and len(answers) == len(absent):
            self.proven.append(f"every trailer in the last {RECENT_COMMITS} commits resolves")


def mend(repo: Repository | None) -> tuple[list[Problem], list[str]]:
    """Never gives consent. Returns what was wrong before, and what went wrong while mending."""
    before = Diagnosis(repo)
    count, warnings = len(before.problems), []
    if has_consent(before.data_dir):
        with before.examining():
            installation.enable_globally(before.data_dir, before.global_agents)
    if repo and has_consent(repo.state_dir):
        with before.examining():
            installation.repair(repo, before.data_dir)
    if repo and before.settings:
        with before.examining():
            recovery.finish(repo, before.settings)
        with before.examining():
            for tree in recovery.other_unfinished_trees(repo):
                recovery.finish(tree, load(tree))
        with before.examining():
            summaries.retry_failed(repo)
        # Only a push that the user made, and whose checkpoints were left behind, is made up for.
        if any(problem.key == destination.PROBLEM_KEY for problem in before.problems):
            with before.examining():
                warnings += push.push_queued(repo, before.settings)
    with before.examining():
        if queue.waiting(before.data_dir) or any(p.fix == FLUSH for p in before.problems):
            from gitplumb.ingest.worker import flush

            warnings += flush(before.data_dir, lambda done, total: None).warnings
    for folder in (before.data_dir, *([repo.state_dir] if repo else [])):
        remove_leftovers(folder)
        if len(before.problems) == count:
            with before.examining():
                ProblemLog(folder).clear_unrecorded()
    return before.problems[:count], warnings + [one.message for one in before.problems[count:]]
