"""Switching gitplumb on and off, in a clone or for the whole user."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from gitplumb.agents import registry
from gitplumb.errors import GitplumbError
from gitplumb.files import locked, remove
from gitplumb.git.repository import Repository
from gitplumb.hooks import agent_hooks, entire, git_hooks, launcher
from gitplumb.hooks.agent_hooks import HookFile
from gitplumb.hooks.record import RECORD, record_agents, recorded_agents
from gitplumb.settings import editing, layers, retained, sources
from gitplumb.settings.consent import LAUNCHER


class Outcome(NamedTuple):
    settings_file: str
    folders: git_hooks.Folders
    hook_files: list[HookFile]
    replaced: list[str]  # the files from which Entire's hooks were removed
    shared: bool  # as opposed to a personal setup, which changes no tracked file


def installed_agents() -> list[str]:
    """The agents whose program is on PATH, or that have left sessions on this machine."""
    import shutil

    agents = map(registry.agent, registry.AGENT_NAMES)
    return [a.name for a in agents if shutil.which(a.program) or next(a.history(), None)]


def enable(
    repo: Repository,
    names: Sequence[str],
    changes: Mapping[str, object],
    *,
    local: bool,
    replace_entire: bool = False,
) -> Outcome:
    """Everything that could be refused is checked before the first change."""
    local = local or sources.cannot_share(repo)
    found = sources.read_sources(repo)
    scopes = recorded_agents(repo.state_dir)
    names = names or list(dict.fromkeys([*scopes, *_agents_with_hooks(repo), *installed_agents()]))
    agents = [registry.agent(name) for name in dict.fromkeys(names)]
    plans = [agent_hooks.plan(repo, agent, found.data_dir, personal=local) for agent in agents]
    folders = git_hooks.find_folders(repo)
    if not replace_entire and (rival := entire.active_hooks(repo, folders)):
        raise GitplumbError(
            f"Entire's hooks are active here ({rival[0]}), and two tools must not capture a commit",
            hint="pass --replace-entire to remove them; its checkpoints and settings stay in use",
        )
    with _exclusive(repo.state_dir):
        replaced = entire.remove_hooks(repo, folders, keep_tracked=local) if replace_entire else []
        settings_file = _write_settings(repo, found.layers, changes, local)
        scopes |= {agent.name: "personal" if local else "project" for agent in agents}
        record_agents(repo.state_dir, scopes)
        folders = git_hooks.install(repo)
        for agent, files in zip(agents, plans, strict=True):
            agent_hooks.install(repo, agent, files, personal=local)
        launcher.write(repo.state_dir)
    layers.load(repo)  # so that the first hook finds the settings already validated
    hook_files = [file for files in plans for file in files]
    return Outcome(settings_file, folders, hook_files, replaced, shared=not local)


def repair(repo: Repository, data_dir: str) -> None:
    """Put back the hooks of an enabled clone, as they were asked for."""
    with _exclusive(repo.state_dir):
        launcher.write(repo.state_dir)
        if not entire.active_hooks(repo, git_hooks.find_folders(repo)):
            git_hooks.install(repo)
        for name, scope in recorded_agents(repo.state_dir).items():
            agent = registry.agent(name)
            if repo.bare or agent_hooks.active_file(repo, agent, data_dir):
                continue
            # A new file in a linked work tree would collide with the committed one at a merge.
            absent = not os.path.exists(agent.hook_file("project", repo.root) or "")
            personal = scope == "personal" or (absent and repo.git_dir != repo.common_dir)
            files = agent_hooks.plan(repo, agent, data_dir, personal=personal)
            agent_hooks.install(repo, agent, files, personal=personal)


def disable(repo: Repository, *, uninstall: bool) -> None:
    with _exclusive(repo.state_dir):
        for name in (LAUNCHER, launcher.MISSED):
            remove(os.path.join(repo.state_dir, name))
        if not uninstall:
            return
        git_hooks.uninstall(repo)
        scopes = recorded_agents(repo.state_dir)
        for name in registry.AGENT_NAMES:
            # Committed hooks that this clone never asked for are the team's.
            personal = scopes.get(name) != "project"
            agent_hooks.uninstall(repo, registry.agent(name), personal=personal)
        for name in (RECORD, sources.REMEMBERED_PROJECT, retained.FILE):
            remove(os.path.join(repo.state_dir, name))


def enable_globally(data_dir: str, names: Sequence[str]) -> list[HookFile]:
    scopes = recorded_agents(data_dir)
    chosen = dict.fromkeys(names or [*scopes, *installed_agents()])
    if not chosen:
        raise GitplumbError(
            "no coding agent was found on this machine",
            hint=f"name one with --agent: {', '.join(registry.AGENT_NAMES)}",
        )
    files = [agent_hooks.user_file(registry.agent(name), data_dir) for name in chosen]
    for file in files:
        file.wanted()
    with _exclusive(data_dir):
        record_agents(data_dir, scopes | dict.fromkeys(chosen, "user"))
        for file in files:
            file.install()
        launcher.write(data_dir)
    return files


def disable_globally(data_dir: str, *, uninstall: bool) -> None:
    with _exclusive(data_dir):
        for name in (LAUNCHER, launcher.MISSED):
            remove(os.path.join(data_dir, name))
        if uninstall:
            for agent in map(registry.agent, registry.AGENT_NAMES):
                if agent.hook_file("user", ""):
                    agent_hooks.user_file(agent, data_dir).uninstall()
            remove(os.path.join(data_dir, RECORD))


def _exclusive(state_dir: str) -> AbstractContextManager[None]:
    return locked(os.path.join(state_dir, "installation.lock"))


def _agents_with_hooks(repo: Repository) -> list[str]:
    """Those whose hooks a teammate has committed."""
    agents = map(registry.agent, registry.AGENT_NAMES)
    return [
        a.name for a in agents if agent_hooks.clone_files(repo, a, repo.root)["project"].has_hooks()
    ]


def _write_settings(
    repo: Repository, found: list[sources.Layer], changes: Mapping[str, object], local: bool
) -> str:
    present = {layer.name for layer in found}
    first: dict[str, object] = {}
    if not present & {"project", "local"}:
        chosen = layers.choose(found)[layers.BACKEND]
        backend = chosen.value if chosen.layer == "user" else "git-refs"
        first = {"enabled": True, layers.BACKEND: backend}
    elif "project" not in present and not local:
        # Sharing a personal setup: teammates should get the backend that is in use.
        first = {"enabled": True, layers.BACKEND: layers.choose(found)[layers.BACKEND].value}
    switch = layers.choose(found)["enabled"]
    if not switch.value and switch.layer == "local" and not local:
        editing.change(repo, {"enabled": True}, local=True)
    elif not switch.value:
        first["enabled"] = True
    return editing.change(repo, first | dict(changes), local=local)
