"""Finding the settings files that count, without the slow imports or a git process if possible."""

import os
from contextlib import suppress
from typing import NamedTuple

from gitplumb import __version__
from gitplumb.files import Json, read_bytes, read_json, write_atomic, write_json
from gitplumb.git.repository import Git, GitError, Repository, neutral_environment
from gitplumb.settings import document, paths, retained
from gitplumb.settings.consent import has_consent

REMEMBERED_PROJECT = "project-settings.json"
_CACHE = "settings-cache.json"
_CACHED_TEXTS = 12


class Layer(NamedTuple):
    name: str  # user, project, local or environment
    path: str
    values: Json
    retained: Json = {}  # noqa: RUF012 (the values that its file has lost, by dotted key)


class Sources(NamedTuple):
    layers: list[Layer]  # in rising priority
    data_dir: str
    warnings: list[str]


def read_sources(repo: Repository | None) -> Sources:
    cached = _read_cache(repo)
    config_dir = cached.get("config_dir") or paths.config_dir()
    data_dir = cached.get("data_dir") or paths.data_dir()
    user_file = os.path.join(config_dir, "settings.json")
    files = [("user", user_file, document.read_text(user_file))]
    warnings: list[str] = []
    if repo:
        files += [("project", *read_project(repo))]
        files += [("local", one, document.read_text(one)) for one in _local_files(repo, warnings)]
    known: list[str] = cached.get("valid", [])
    layers, fresh = [], []
    for name, path, text in files:
        if text is None:
            continue
        layers.append(Layer(name, path, document.parse(path, text)))
        if text not in known:
            document.validate(path, layers[-1].values)
            fresh.append(text)
        if repo and name == "project":
            _remember_project(repo, text)
    if repo:
        _retain(repo, layers)
    # Reading settings must not be what first puts something of ours into a repository.
    if repo and (fresh or not cached) and os.path.isdir(repo.state_dir):
        cache = {"key": _cache_key(), "config_dir": config_dir, "data_dir": data_dir}
        with suppress(OSError):
            valid = (known + fresh)[-_CACHED_TEXTS:]
            write_json(
                os.path.join(repo.state_dir, _CACHE), cache | {"valid": valid}, durable=False
            )
    if backend := os.environ.get("ENTIRE_CHECKPOINTS_PRIMARY"):
        values = {"checkpoints": {"primary": {"type": backend}}}
        if backend not in ("git-refs", "git-branch"):
            document.validate("ENTIRE_CHECKPOINTS_PRIMARY", values)
        layers.append(Layer("environment", "ENTIRE_CHECKPOINTS_PRIMARY", values))
    return Sources(layers, data_dir, warnings)


def _retain(repo: Repository, layers: list[Layer]) -> None:
    for name, root, file in (
        ("project", repo.root, paths.PROJECT_FILE),
        ("local", paths.clone_root(repo), paths.LOCAL_FILE),
    ):
        path = os.path.join(root, file)
        own = [one for one in layers if one.name == name and (name != "local" or one.path == path)]
        values = own[0].values if own else None
        if lost := retained.missing(repo, name, values):
            place = sum(one.name in ("user", "project") for one in layers) - len(own)
            restored = Layer(name, path, retained.laid_under(lost, values or {}), lost)
            layers[place : place + len(own)] = [restored]


def _cache_key() -> list[str | None]:
    return [__version__, *map(os.environ.get, paths.DIRECTORY_VARIABLES)]


def _read_cache(repo: Repository | None) -> Json:
    with suppress(OSError, ValueError):
        cached = repo and read_json(os.path.join(repo.state_dir, _CACHE))
        if isinstance(cached, dict) and cached.get("key") == _cache_key():
            return cached
    return {}


def read_project(repo: Repository) -> tuple[str, str | None]:
    """Where the project's settings are, and their text if there are any."""
    path = os.path.join(repo.root, paths.PROJECT_FILE)
    if not os.path.exists(path):
        # Most hooks of a personal setup come here, and need not ask Git.
        may_be_committed = cannot_share(repo) or not has_consent(repo.state_dir)
        if may_be_committed and (text := _committed_project(repo)) is not None:
            return f"HEAD:{paths.PROJECT_FILE}", text
        # A branch from before the settings were committed must not send transcripts elsewhere.
        path = os.path.join(repo.state_dir, REMEMBERED_PROJECT)
    elif os.path.islink(path) or os.path.islink(os.path.dirname(path)):
        from gitplumb.git.sharing import escapes

        if escapes(repo, repo.root, path):
            raise document.SettingsError(path, "a committed symbolic link leads out of the project")
    return path, document.read_text(path)


def cannot_share(repo: Repository) -> bool:
    """Whether the project's file has no place here, as in a bare, sparse or empty work tree."""
    if repo.bare or os.path.exists(os.path.join(repo.root, paths.PROJECT_FILE)):
        return repo.bare
    if not os.path.exists(os.path.join(repo.git_dir, "index")):  # nothing was ever checked out
        return repo.ask("rev-parse", "--verify", "--quiet", "HEAD") is not None
    may_be_sparse = os.path.exists(os.path.join(repo.git_dir, "info", "sparse-checkout"))
    return may_be_sparse and repo.ask("config", "--type=bool", "core.sparseCheckout") == "true"


def _committed_project(repo: Repository) -> str | None:
    name = f"HEAD:{paths.PROJECT_FILE}"
    if not repo.ask("rev-parse", "--verify", "--quiet", name):
        return None
    try:
        return document.decode(name, repo.run("cat-file", "blob", name))
    except GitError as error:  # a partial clone has to fetch it
        raise document.SettingsError(name, f"it cannot be read: {error.stderr}") from None


def _remember_project(repo: Repository, text: str) -> None:
    path = os.path.join(repo.state_dir, REMEMBERED_PROJECT)
    with suppress(OSError):
        if has_consent(repo.state_dir) and read_bytes(path) != text.encode():
            write_atomic(path, text.encode())


def _local_files(repo: Repository, warnings: list[str]) -> list[str]:
    """The clone's local file, then this work tree's own."""
    found = []
    for root, git_dir in {paths.clone_root(repo): repo.common_dir, repo.root: repo.git_dir}.items():
        path = os.path.join(root, paths.LOCAL_FILE)
        if not os.path.exists(path):
            continue
        if is_local_file_shared(root, git_dir):
            warnings.append(f"{path} is ignored because Git tracks it, so it may not be yours")
        else:
            found.append(path)
    return found


def is_local_file_shared(root: str, git_dir: str) -> bool:
    """Whether a commit may have supplied the local file of the work tree `root`."""
    folder = os.path.dirname(paths.LOCAL_FILE)
    place = os.path.join(root, folder)
    indirect = os.path.islink(place) or os.path.exists(os.path.join(place, ".git"))
    index = read_bytes(os.path.join(git_dir, "index"))
    if index is None:
        return False
    # Versions 2 and 3 spell out every path, unless the index is split.
    spelled_out = index[7:8] in (b"\2", b"\3") and not any(
        name.startswith("sharedindex.") for name in os.listdir(git_dir)
    )
    if spelled_out and not indirect and paths.LOCAL_FILE.encode() not in index.lower():
        return False
    git = Git(root, neutral_environment() | {"GIT_DIR": git_dir, "GIT_WORK_TREE": root})
    return git.ask("ls-files", "--", f":(icase){folder if indirect else paths.LOCAL_FILE}") != ""
