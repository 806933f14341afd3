"""Changing a settings file, and keeping everything else in it."""

import copy
import json
import os
from collections.abc import Mapping

from gitplumb.errors import GitplumbError
from gitplumb.files import Json, locked
from gitplumb.git import sharing
from gitplumb.git.repository import Repository
from gitplumb.settings import document, layers, paths, retained, sources

_BACKENDS = {"refs": "git-refs", "branch": "git-branch"}


def backend_named(text: str) -> str:
    backend = _BACKENDS.get(text, text)
    if backend not in _BACKENDS.values():
        raise GitplumbError(
            f"{text!r} is not a checkpoint backend", "choose refs, branch, git-refs or git-branch"
        )
    return backend


def remote_named(text: str) -> Json | None:
    """`github:owner/name` as a setting. `none` unsets it."""
    if text in ("", "none"):
        return None
    provider, _, name = text.partition(":")
    remote = {"provider": provider, "repo": name.removesuffix(".git")}
    try:
        document.validate("", {"strategy_options": {"checkpoint_remote": remote}})
    except document.SettingsError:
        raise GitplumbError(
            f"{text!r} is not a checkpoint remote", "write github:OWNER/NAME or gitlab:OWNER/NAME"
        ) from None
    return remote


def target_file(repo: Repository, *, local: bool) -> str:
    if not local:
        return os.path.join(repo.root, paths.PROJECT_FILE)
    own = os.path.join(repo.root, paths.LOCAL_FILE)
    return own if os.path.exists(own) else os.path.join(paths.clone_root(repo), paths.LOCAL_FILE)


def change(repo: Repository, changes: Mapping[str, object], *, local: bool) -> str:
    """Set dotted keys in the project's file or the clone's, and return its path."""
    path = target_file(repo, local=local)
    root = os.path.dirname(os.path.dirname(path))
    sharing.check_stays_inside(repo, root, path)
    if local and sharing.is_tracked(repo, root, path):
        raise GitplumbError(
            f"Git tracks {path}, so it has no effect",
            hint=f"run `git rm --cached {paths.LOCAL_FILE}`",
        )
    clone_wide = not local or root == paths.clone_root(repo)
    with locked(os.path.join(repo.state_dir, "settings.lock")):
        paths.note_clone_root(repo)
        source, found = (path, document.read_text(path)) if local else sources.read_project(repo)
        text = found or ""
        before = document.parse(source, text)
        layer = "local" if local else "project"
        lost = retained.missing(repo, layer, before if text else None) if clone_wide else {}
        values = _changed(retained.laid_under(lost, before), changes, repo, local)
        document.validate(path, values)
        keep_local_file_ignored(repo, shared=not local)
        if values != before or not os.path.exists(path):
            written = json.dumps(values, indent=2, ensure_ascii=False) + "\n"
            written = written.replace("\n", "\r\n") if "\r\n" in text else written
            sharing.write_user_file(path, written.encode(errors="backslashreplace"))
        if clone_wide:
            retained.replace(repo, layer, values)
    return path


def keep_local_file_ignored(repo: Repository, *, shared: bool) -> None:
    sharing.exclude(repo, paths.LOCAL_FILE)
    if shared:
        folder, name = os.path.split(paths.LOCAL_FILE)
        ignore_file = os.path.join(repo.root, folder, ".gitignore")
        sharing.check_stays_inside(repo, repo.root, ignore_file)
        sharing.add_ignore_rule(ignore_file, name)


def _changed(before: Json, changes: Mapping[str, object], repo: Repository, local: bool) -> Json:
    values = copy.deepcopy(before)
    provider = layers.value_at(values, layers.SUMMARY_PROVIDER)
    if changes.get(layers.SUMMARY_PROVIDER, provider) != provider and provider is not layers.ABSENT:
        values["summary_generation"].pop("model", None)
    for key, value in changes.items():
        *blocks, last = key.split(".")
        place = values
        for block in blocks:
            if not isinstance(place.get(block), dict):
                place[block] = {}
            place = place[block]
        place[last] = value
        if value is None and not local:  # in the local file a null overrides the project
            del place[last]
    summary = values.get("summary_generation")
    if layers.SUMMARY_MODEL in changes and summary and not summary.get("provider"):
        # Entire refuses a model without a provider.
        summary["provider"] = layers.load(repo).summary_provider
    return values
