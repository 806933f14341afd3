"""The one place to which a clone's checkpoints go, and from which they come."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gitplumb.checkpoints import ids
from gitplumb.checkpoints.push_queue import PushQueue
from gitplumb.checkpoints.store import Store
from gitplumb.errors import GitplumbError
from gitplumb.git.refs import list_refs
from gitplumb.git.remotes import (
    Address,
    Remote,
    expand_url,
    list_remotes,
    parse_address,
    without_credentials,
)
from gitplumb.git.repository import Repository
from gitplumb.git.transport import Connection, Patience
from gitplumb.settings.layers import CheckpointRemote, Settings
from gitplumb.sync.deliveries import left_behind

PROBLEM_KEY = "sync"  # of a push that failed
_PUBLIC_HOSTS = {"github": "github.com", "gitlab": "gitlab.com"}
_SEPARATE_TRACKING_NAME = "gitplumb-checkpoints"


class Destination(NamedTuple):
    name: str = ""  # a remote, or "github:owner/repo"; empty if there is none
    url: str = ""  # to show: it holds no credentials
    fetch_from: str = ""  # a remote or a URL
    push_to: str = ""
    read_back_from: str = ""  # `push_to` for fetching: a remote may push elsewhere than it fetches
    separate: bool = False  # a checkpoint remote, as opposed to a remote of the code
    local_only: str = ""  # why nothing may be pushed there
    fix: str = ""  # set if that is not what the settings ask for

    @property
    def tracking_ref(self) -> str:
        name = _SEPARATE_TRACKING_NAME if self.separate else self.name
        return f"refs/remotes/{name}/{ids.BRANCH_NAME}"

    @property
    def identity(self) -> str:
        """The same for one repository under another remote's name, or by another protocol."""
        found = parse_address(self.url)
        return f"{found.host}/{found.path.removesuffix('.git')}" if found else self.url

    def reader(self, repo: Repository, patience: Patience) -> Connection:
        return Connection(repo, self.fetch_from, self.name, patience)

    def writer(self, repo: Repository, patience: Patience) -> Connection:
        return Connection(repo, self.push_to, self.name, patience)

    def read_back(self, repo: Repository, patience: Patience) -> Connection:
        return Connection(repo, self.read_back_from, self.name, patience)

    def how_to_fill(self, missing: Iterable[str]) -> str:
        """The commands that send it these refs, and all others of their kind."""
        import shlex

        kinds = {ids.BRANCH_NAME if ids.is_branch(ref) else f"{ids.REF_PREFIX}*" for ref in missing}
        push = shlex.join(["git", "push", self.url if self.separate else self.name, *sorted(kinds)])
        return f"to send all to {self.name}, run `{push}`, then `gitplumb sync`"

    def refusal(self) -> GitplumbError:
        hint = self.fix or "see `gitplumb configure` and `git remote`"
        return GitplumbError(f"checkpoints stay local: {self.local_only}", hint)


class Description(NamedTuple):
    name: str  # empty if there is nowhere to fetch from or push to
    url: str
    local_only: str  # why nothing is pushed; empty if checkpoints go to `name`
    fix: str  # set if `local_only` is a problem and not a choice
    unsynced: int
    left_behind: int  # those of them that went to an earlier destination, and are not queued
    how_to_fill: str


def resolve(repo: Repository, settings: Settings, pushed: str = "") -> Destination:
    """`pushed` is the remote or URL of a push that is under way."""
    remotes = list_remotes(repo)
    chosen = settings.checkpoint_push_remote
    if not remotes:
        return Destination(local_only="this repository has no remote")
    elected = remotes.get(chosen or "") or remotes.get("origin") or next(iter(remotes.values()))
    if settings.checkpoint_remote:
        others = [remotes.get(pushed) or Remote(pushed, [pushed], [pushed])] if pushed else []
        others += [remotes["origin"]] if "origin" in remotes else []
        found = _separate(repo, settings.checkpoint_remote, elected, others)
    elif chosen and chosen not in remotes:
        found = Destination(
            local_only=f"checkpoint_push_remote names {chosen}, which is not a remote here",
            fix="add that remote, or correct strategy_options.checkpoint_push_remote",
        )
    else:
        found = _code_remote(elected)
    return found if settings.push_sessions else _by_choice(found)


def named(repo: Repository, settings: Settings, name: str) -> Destination:
    """The remote that the user names for one command."""
    remotes = list_remotes(repo)
    if name not in remotes:
        raise GitplumbError(f"there is no remote named {name}", hint="`git remote` lists them")
    found = _code_remote(remotes[name])
    return found if settings.push_sessions else _by_choice(found)


def describe(repo: Repository, settings: Settings) -> Description:
    """Asks no server."""
    found = resolve(repo, settings)
    with Store(repo, settings.backend) as store:
        waiting = set(unsynced(store, found, ready_refs(repo, settings)))
        earlier = [] if found.local_only else list(left_behind(repo, found.identity))
        # The remote-tracking branch may still be that of the remote's earlier URL.
        left = len(set(unsynced(store, Destination(), earlier)) - waiting)
    counts, advice = (len(waiting) + left, left), found.how_to_fill(earlier)
    return Description(found.name, found.url, found.local_only, found.fix, *counts, advice)


def probe(repo: Repository, settings: Settings) -> GitplumbError | None:
    """Why the destination does not answer, or None. Where nothing is pushed, nobody is asked."""
    found = resolve(repo, settings)
    try:
        if not found.local_only:
            found.read_back(repo, Patience.of_hook()).list_refs(ids.BRANCH_REF)
    except GitplumbError as error:
        return error
    return None


def ready_refs(repo: Repository, settings: Settings) -> list[str]:
    """The queue, without migrated refs that wait for the switch to `git-refs`."""
    refs = PushQueue(repo).read()
    if settings.backend == ids.REFS_BACKEND:
        return refs
    return [ref for ref in refs if not ids.is_migrated(ref)]


def unsynced(store: Store, destination: Destination, queued: Sequence[str]) -> list[str]:
    """The checkpoints in the queued refs that the destination is not known to have."""
    if not queued:
        return []
    tips = list_refs(store.repo, ids.REF_PREFIX, ids.BRANCH_REF, destination.tracking_ref)

    def folders(ref: str) -> set[tuple[str, str | None]]:
        found = store.branch_locations(ref, tips[ref]) if ref in tips else []
        return {(location.id, location.tree) for location in found}

    waiting = {found for ref in queued if ref in tips and (found := ids.id_of_ref(ref))}
    if ids.BRANCH_REF in queued:
        changed = folders(ids.BRANCH_REF) - folders(destination.tracking_ref)
        waiting.update(checkpoint_id for checkpoint_id, _ in changed)
    return sorted(waiting)


def _by_choice(found: Destination) -> Destination:
    return found._replace(local_only="strategy_options.push_sessions is false", fix="")


def _code_remote(remote: Remote) -> Destination:
    name, url = remote.name, remote.push_urls[0]
    read_back_from = name if url == remote.urls[0] else url
    shown = ", ".join(map(without_credentials, remote.push_urls))  # Git pushes to each
    return Destination(name, shown, name, name, read_back_from)


def _separate(
    repo: Repository, wanted: CheckpointRemote, elected: Remote, others: Sequence[Remote]
) -> Destination:
    """The checkpoint remote, on the server and over the protocol of the elected remote."""
    name = f"{wanted.provider}:{wanted.repo}"
    fix = "to use a repository of yours, run `gitplumb configure --local --checkpoint-remote`"
    path = wanted.repo.removesuffix(".git") + ".git"
    public_host = _PUBLIC_HOSTS.get(wanted.provider)
    # ".." would lead past the owner that is checked below.
    if not public_host or not re.fullmatch(r"[\w.-]+(/[\w.-]+)+", path) or ".." in path:
        return Destination(local_only=f"{name} is not PROVIDER:OWNER/REPOSITORY", fix=fix)

    def address(url: str) -> Address | None:
        found = parse_address(url)
        found = found if found and found.owner else parse_address(expand_url(repo, url))
        elsewhere = found and found.host != public_host and found.host in _PUBLIC_HOSTS.values()
        return None if elsewhere else found

    def beside(url: str) -> str:
        found = address(url)
        return (found.server if found else f"https://{public_host}/") + path

    fetch_from, push_to = beside(elected.urls[0]), beside(elected.push_urls[0])
    found = Destination(name, without_credentials(push_to), fetch_from, push_to, push_to, True)
    owner = path.partition("/")[0]
    for remote in (elected, *others):
        for url in dict.fromkeys(remote.urls + remote.push_urls):
            code = address(url)
            if not code or code.owner.lower() != owner.lower():
                whose = f"belongs to {code.owner}" if code and code.owner else "has no known owner"
                why = f"{name} belongs to {owner}, but {without_credentials(remote.name)} {whose}"
                return found._replace(local_only=why, fix=fix)
    return found
