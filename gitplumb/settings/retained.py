"""Privacy settings outlast a Git command that takes their file away or puts an older one back.

Otherwise `git clean -x`, `git stash` or an old branch would send transcripts to the default remote.
"""

import os
from contextlib import suppress

from gitplumb.errors import NewerFormat
from gitplumb.files import Json, read_json, write_json
from gitplumb.git.repository import Repository
from gitplumb.settings import paths
from gitplumb.settings.consent import has_consent

FILE = "retained-settings.json"
VERSION = 1
_OPTIONS = ("push_sessions", "checkpoint_remote", "checkpoint_push_remote")


def missing(repo: Repository, layer: str, values: Json | None) -> Json:
    """The settings that the layer has lost without an edit, by dotted key.

    `values` is what its file holds now, or None without a file.
    """
    stored = _read(repo)
    present = _private(values or {})
    lost = {key: value for key, value in stored.get(layer, {}).items() if key not in present}
    if lost and values is not None and (layer == "local" or _is_edited(repo, stored)):
        lost = {}
    with suppress(OSError):
        _update(repo, stored, layer, lost | present)
    return lost


def replace(repo: Repository, layer: str, values: Json) -> None:
    """The user has chosen these values."""
    _update(repo, _read(repo), layer, _private(values))


def expect_older(repo: Repository, blob: str) -> None:
    """The project's file is about to be put back as `blob`, which no commit may have."""
    if stored := _read(repo):
        _write(repo, stored | {"put_back": blob})


def laid_under(lost: Json, values: Json) -> Json:
    """`values` with the lost settings back in their places."""
    merged = dict(values)
    for key, value in lost.items():
        block, _, name = key.partition(".")
        merged[block] = {**(merged.get(block) or {}), name: value} if name else value
    return merged


def _private(values: Json) -> Json:
    options = values.get("strategy_options")
    options = options if isinstance(options, dict) else {}
    found = {f"strategy_options.{name}": options[name] for name in _OPTIONS if name in options}
    return found | ({"redaction": values["redaction"]} if "redaction" in values else {})


def _is_edited(repo: Repository, stored: Json) -> bool:
    """Whether the project's file was changed by hand, and is not one that it was before."""
    path = paths.PROJECT_FILE
    if not repo.ask("status", "--porcelain", "-uall", "--ignored", "--", path):
        return False
    blob = repo.ask("hash-object", "--", path)
    search = ("-1", "--all", "--diff-merges=first-parent", "--no-patch", f"--find-object={blob}")
    return blob != stored.get("put_back") and not repo.ask("log", *search, "--", path)


def _read(repo: Repository) -> Json:
    path = os.path.join(repo.state_dir, FILE)
    stored: Json = read_json(path) or {"version": VERSION}
    if (version := stored.pop("version")) != VERSION:
        raise NewerFormat(path, version)
    return stored


def _update(repo: Repository, stored: Json, layer: str, settings: Json) -> None:
    kept = {key: value for key, value in settings.items() if value not in (True, None)}
    if kept != stored.get(layer, {}) and has_consent(repo.state_dir):
        _write(repo, stored | {layer: kept})


def _write(repo: Repository, stored: Json) -> None:
    write_json(os.path.join(repo.state_dir, FILE), {"version": VERSION, **stored})
