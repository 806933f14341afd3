"""`enable`, `disable` and `configure`."""

import json
import os
from typing import TYPE_CHECKING, Annotated

import typer

from gitplumb.errors import GitplumbError
from gitplumb.git.repository import Repository

from . import output

if TYPE_CHECKING:
    from gitplumb.hooks.agent_hooks import HookFile
    from gitplumb.settings.layers import Settings

Local = Annotated[
    bool, typer.Option("--local", help="For this clone alone: change no tracked file.")
]
Backend = Annotated[
    str | None,
    typer.Option(metavar="refs|branch", help="Store new checkpoints as refs or on one branch."),
]
Remote = Annotated[
    str | None,
    typer.Option(
        metavar="PROVIDER:OWNER/REPO",
        help="Push checkpoints to a separate github: or gitlab: repository; `none` unsets it.",
    ),
]
SkipPush = Annotated[
    bool | None,
    typer.Option(
        "--skip-push-sessions/--no-skip-push-sessions",
        help="Keep checkpoints in the clone when you push.",
        show_default=False,
    ),
]


def enable(
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", metavar="NAME", help="Repeatable. Default: every agent found."),
    ] = None,
    local: Local = False,
    everywhere: Annotated[
        bool, typer.Option("--global", help="Archive every session; write into no repository.")
    ] = False,
    replace_entire: Annotated[
        bool, typer.Option("--replace-entire", help="Remove Entire's hooks from this clone.")
    ] = False,
    checkpoint_backend: Backend = None,
    checkpoint_remote: Remote = None,
    skip_push_sessions: SkipPush = None,
    as_json: output.JsonFlag = False,
) -> None:
    """Install the Git and agent hooks, and say where transcripts will go."""
    from gitplumb.agents.registry import AGENT_NAMES
    from gitplumb.hooks import installation
    from gitplumb.settings import layers

    changes = _storage_changes(checkpoint_backend, checkpoint_remote, skip_push_sessions)
    if everywhere:
        if local or replace_entire or changes:
            raise typer.BadParameter("it goes only with --agent", param_hint="--global")
        data_dir = layers.load(None).data_dir
        files = installation.enable_globally(data_dir, agents or [])
        lines = ["Every session of these agents is now archived, in a repository or not."]
        lines += _agent_lines(files, None)
        lines += [
            f"They are kept encrypted in {data_dir} and are not sent anywhere.",
            "`gitplumb import` adds the sessions from before today.",
        ]
    else:
        repo = Repository.find()
        done = installation.enable(
            repo, agents or [], changes, local=local, replace_entire=replace_entire
        )
        settings, files = _settings_after_change(repo, changes, local), done.hook_files
        lines = [f"Removed Entire's hooks from {_short(path, repo)}" for path in done.replaced]
        lines += [
            f"gitplumb is enabled in {repo.root}",
            f"  Settings: {_short(done.settings_file, repo)} ({settings.backend})",
            f"  Git hooks: {_short(done.folders.ours, repo)}",
        ]
        if done.folders.redirected:
            lines[-1] += f", which also run those in {_short(done.folders.users, repo)}"
        lines += _agent_lines(files, repo)
        if done.shared and (changed := _uncommitted_setup(repo, new=True)):
            lines.append(f"To share this setup, commit {changed}.")
        lines.append(_where_transcripts_go(repo, settings))
        if not files and not repo.bare:
            output.warn(
                "no coding agent was found, so nothing is captured yet",
                f"run `gitplumb enable --agent NAME` with one of {', '.join(AGENT_NAMES)}",
            )
    if as_json:
        hooks = [
            {"agent": file.agent.name, "file": file.path, "trust_step": file.agent.trust_step}
            for file in files
        ]
        output.print_json({"enabled": True, "global": everywhere, "hooks": hooks})
    else:
        output.say("\n".join(lines))


def disable(
    uninstall: Annotated[
        bool, typer.Option("--uninstall", help="Also remove the hooks and restore earlier ones.")
    ] = False,
    everywhere: Annotated[bool, typer.Option("--global", help="Undo `enable --global`.")] = False,
    as_json: output.JsonFlag = False,
) -> None:
    """Stop capturing. Checkpoints, settings and the archive stay."""
    from gitplumb.hooks import installation
    from gitplumb.settings.consent import has_consent
    from gitplumb.settings.paths import data_dir

    if everywhere:
        installation.disable_globally(data_dir(), uninstall=uninstall)
        lines = ["Sessions are now archived only in clones where gitplumb is enabled."]
    else:
        repo = Repository.find()
        installation.disable(repo, uninstall=uninstall)
        lines = [f"gitplumb is disabled in {repo.root}. All its data is kept."]
        if uninstall and (changed := _uncommitted_setup(repo, new=False)):
            output.warn(
                f"tracked files differ from what is committed: {changed}",
                "committing that removes the hooks for your team too; `git restore` keeps them, "
                "and they do nothing here",
            )
        if has_consent(data_dir()):
            lines.append("Sessions are still archived; `gitplumb disable --global` stops that.")
    if as_json:
        output.print_json({"enabled": False, "global": everywhere, "uninstalled": uninstall})
    else:
        output.say("\n".join(lines + ["The hooks are removed."] * uninstall))


def configure(
    local: Local = False,
    checkpoint_backend: Backend = None,
    checkpoint_remote: Remote = None,
    skip_push_sessions: SkipPush = None,
    summarize: Annotated[
        bool | None,
        typer.Option(
            "--summarize/--no-summarize", help="Summarise each new checkpoint.", show_default=False
        ),
    ] = None,
    summarize_provider: Annotated[
        str | None, typer.Option(metavar="AGENT", help="The agent that writes summaries.")
    ] = None,
    summarize_model: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The model that it uses.")
    ] = None,
    as_json: output.JsonFlag = False,
) -> None:
    """Change settings. Without options, show each value and the layer that sets it."""
    from gitplumb.history.providers import PROVIDERS
    from gitplumb.settings import editing, layers, sources

    if summarize_provider is not None and summarize_provider not in PROVIDERS:
        raise GitplumbError(
            f"{summarize_provider!r} cannot write summaries", f"choose from {', '.join(PROVIDERS)}"
        )
    summaries = {
        layers.SUMMARIZE: summarize,
        layers.SUMMARY_PROVIDER: summarize_provider,
        layers.SUMMARY_MODEL: summarize_model,
    }
    changes = _storage_changes(checkpoint_backend, checkpoint_remote, skip_push_sessions)
    changes |= {key: value for key, value in summaries.items() if value is not None}
    repo = Repository.find()
    local = local or sources.cannot_share(repo)
    if changes:
        output.note(f"Wrote {_short(editing.change(repo, changes, local=local), repo)}")
    settings = _settings_after_change(repo, changes, local)
    choices = layers.choose(sources.read_sources(repo).layers)
    if as_json:
        output.print_json({key: choice._asdict() for key, choice in choices.items()})
        return
    shown = {key: choices[key] for key in changes} or choices
    width = max(map(len, shown))
    for key, (value, layer) in shown.items():
        output.say(f"{key:{width}}  {json.dumps(value)}  ", output.styled(f"({layer})", "dim"))
    if changes.keys() & {layers.CHECKPOINT_REMOTE, layers.PUSH_SESSIONS}:
        output.say(_where_transcripts_go(repo, settings))


def _storage_changes(
    backend: str | None, remote: str | None, skip: bool | None
) -> dict[str, object]:
    from gitplumb.settings import editing, layers

    changes: dict[str, object] = {}
    if backend is not None:
        changes[layers.BACKEND] = editing.backend_named(backend)
    if remote is not None:
        changes[layers.CHECKPOINT_REMOTE] = editing.remote_named(remote)
    if skip is not None:
        changes[layers.PUSH_SESSIONS] = not skip
    return changes


def _settings_after_change(repo: Repository, changes: dict[str, object], local: bool) -> "Settings":
    from gitplumb.checkpoints.ids import REFS_BACKEND
    from gitplumb.health.settings import settings_problems
    from gitplumb.settings import layers, sources

    choices = layers.choose(sources.read_sources(repo).layers)
    for key, value in changes.items():
        if (choices[key].value or None) != (value or None):
            output.warn(
                f"{key} stays {json.dumps(choices[key].value)}, as the {choices[key].layer} "
                "settings say",
                "" if local else "to change it for this clone, add --local",
            )
    settings = layers.load(repo)
    if layers.BACKEND in changes and settings.backend == REFS_BACKEND:
        from gitplumb.checkpoints.migration import refresh_migrated

        refresh_migrated(repo)
    for problem in settings_problems(repo, settings):
        output.warn(problem.message, problem.fix)
    return settings


def _agent_lines(files: list["HookFile"], repo: Repository | None) -> list[str]:
    lines = []
    for agent in dict.fromkeys(file.agent for file in files):
        places = dict.fromkeys(_short(file.path, repo) for file in files if file.agent is agent)
        untested = "" if agent.tested else " (not tested against the real program)"
        lines.append(f"  {agent.display_name}: {', '.join(places)}{untested}")
        if agent.trust_step:
            lines.append(f"    Before its hooks fire: {agent.trust_step}")
    return lines


def _uncommitted_setup(repo: Repository, *, new: bool) -> str:
    """The agents' changed or deleted project files; with `new`, also untracked and settings."""
    from gitplumb.agents.registry import AGENT_NAMES, agent
    from gitplumb.settings.paths import PROJECT_FILE

    files = [agent(name).hook_file("project", repo.root) or "" for name in AGENT_NAMES]
    paths = [_short(path, repo) for path in files if path]
    more = ["--others", "--exclude-standard", PROJECT_FILE, ".entire/.gitignore"] if new else []
    listed = repo.ask("ls-files", "--modified", *more, *paths) or ""
    return ", ".join(sorted(listed.splitlines()))


def _where_transcripts_go(repo: Repository, settings: "Settings") -> str:
    from gitplumb.sync.destination import describe

    place = describe(repo, settings)
    if place.local_only:
        why = "; ".join(filter(None, (place.local_only, place.fix)))
        return f"Redacted transcripts stay in this clone: {why}."
    return (
        f"`git push` sends redacted transcripts to {place.name} ({place.url}), where all its "
        "readers can see them.\n`gitplumb sync --dry-run` lists what would go; "
        "`gitplumb configure --skip-push-sessions` keeps them here."
    )


def _short(path: str, repo: Repository | None) -> str:
    return path.removeprefix(repo.root + os.sep) if repo else path
