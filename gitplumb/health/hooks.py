"""Whether the hooks that `enable` installed are still in place."""

import os

from gitplumb.agents import registry
from gitplumb.capture.recovery import FIX
from gitplumb.errors import GitplumbError
from gitplumb.git.repository import Repository
from gitplumb.hooks import agent_hooks, entire, git_hooks, launcher, slots
from gitplumb.hooks.conditions import CONDITIONS
from gitplumb.hooks.git_hooks import Folders
from gitplumb.problems import Problem
from gitplumb.settings.consent import yields_to_entire


def launcher_problems(state_dir: str) -> list[Problem]:
    problems = []
    if fault := launcher.fault(state_dir):
        problems.append(Problem(fault, FIX))
    if os.path.exists(missed := os.path.join(state_dir, launcher.MISSED)):
        message = "a hook could not start gitplumb, so work from that time may not be captured"
        problems.append(Problem(message, FIX, time=os.path.getmtime(missed)))
    return problems


def git_hook_problems(repo: Repository, folders: Folders) -> list[Problem]:
    if yields_to_entire(repo) or entire.git_hook_files(folders):
        message = "Entire's hooks are active in this clone, so gitplumb captures nothing here"
        return [Problem(message, "gitplumb enable --replace-entire, or gitplumb disable")]
    wanted = git_hooks.wanted_shims(folders)
    if folders.active != folders.ours:
        message = (
            f"Git now takes its hooks from {folders.active}, "
            f"so gitplumb lost {', '.join(CONDITIONS)}"
        )
        return [Problem(message, FIX)]
    found = (_hook_problem(repo, folders, name, shim) for name, shim in wanted.items())
    return [problem for problem in found if problem]


def _hook_problem(repo: Repository, folders: Folders, name: str, shim: bytes) -> Problem | None:
    path = slots.shim_path(folders.ours, name)
    if slots.is_ours(path):
        if not os.access(path, os.X_OK):
            return Problem(f"the {name} hook is not executable, so Git skips it", FIX)
        if slots.is_edited(path):
            return Problem(
                f"gitplumb's {name} hook was edited, and lines added to it may never run",
                f"move your lines to a script {slots.kept_path(folders.ours, name)}, then {FIX}",
            )
        if slots.content_of(path) != shim:
            return Problem(f"the {name} hook is from another version of gitplumb", FIX)
        return None
    if not os.path.lexists(path):
        return Problem(f"the {name} hook is missing", FIX)
    if name not in CONDITIONS or git_hooks.is_run_by_lefthook(repo, folders, name):
        return None
    if slots.is_lefthook(path):
        return Problem(
            f"lefthook took back the {name} hook, as it does after each change to its settings",
            f"{FIX}, which lasts until the next change; for good, add to lefthook-local.yml:\n"
            + git_hooks.lefthook_settings(name),
        )
    return Problem(f"another program replaced the {name} hook", FIX)


def agent_problems(repo: Repository, names: list[str], data_dir: str) -> list[Problem]:
    problems = []
    for agent in map(registry.agent, [] if repo.bare else names):
        try:
            if not agent_hooks.active_file(repo, agent, data_dir):
                message = f"{agent.display_name}'s hooks are missing or outdated in this work tree"
                problems.append(Problem(message, FIX))
            if setting := agent.switched_off(repo.root):
                message = f"{agent.display_name} runs no hooks here, so its work is not captured"
                problems.append(Problem(message, f"remove {setting}"))
        except GitplumbError as error:
            problems.append(Problem(error.message, error.hint))
    return problems


def global_problems(names: list[str], data_dir: str) -> list[Problem]:
    problems = launcher_problems(data_dir)
    for agent in map(registry.agent, names):
        file = agent_hooks.user_file(agent, data_dir)
        try:
            if not file.is_current():
                message = f"{agent.display_name}'s hooks in {file.path} are missing or outdated"
                problems.append(Problem(message, FIX))
        except GitplumbError as error:
            problems.append(Problem(error.message, error.hint))
    return problems
