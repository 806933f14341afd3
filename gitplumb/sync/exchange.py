"""What `sync` and `doctor migrate-checkpoints` do on request."""

from typing import NamedTuple

from gitplumb.checkpoints import ids
from gitplumb.checkpoints.migration import Migration, migrate
from gitplumb.checkpoints.store import Store
from gitplumb.errors import GitplumbError
from gitplumb.git.transport import Patience
from gitplumb.settings.layers import Settings
from gitplumb.sync.destination import Destination, ready_refs, resolve, unsynced
from gitplumb.sync.fetch import Fetched, fetch_all
from gitplumb.sync.push import send
from gitplumb.sync.sieve import Sieve


class Exchange(NamedTuple):
    destination: Destination
    fetched: list[str]  # checkpoint IDs
    pushed: list[str]
    waiting: list[str]
    warnings: list[str]
    error: GitplumbError | None = None


def preview(store: Store, settings: Settings) -> Exchange:
    """What waits to be pushed. Asks no server."""
    destination = resolve(store.repo, settings)
    waiting = unsynced(store, destination, ready_refs(store.repo, settings))
    return Exchange(destination, [], [], waiting, [])


def exchange(store: Store, settings: Settings) -> Exchange:
    """Fetch everything, then push what is queued."""
    destination = resolve(store.repo, settings)
    fetched = fetch_all(store, settings, destination)
    done = _push_all(store, settings, destination, fetched)
    Sieve(store, settings.data_dir).erase_leftovers()
    return done


def _push_all(
    store: Store, settings: Settings, destination: Destination, arrived: Fetched
) -> Exchange:
    repo = store.repo
    fetched, warnings, has_branches = arrived
    refs = ready_refs(repo, settings)
    outgoing = unsynced(store, destination, refs)
    if destination.local_only:
        error = destination.refusal() if destination.fix and outgoing else None
        return Exchange(destination, fetched, [], outgoing, warnings, error)
    if ids.BRANCH_REF in refs and not (has_branches or destination.separate):
        refs.remove(ids.BRANCH_REF)
        warnings.append(
            f"{destination.name} has no branch yet, and the checkpoint branch could become its "
            "default: push your code first"
        )
    sent = send(store, settings, destination, refs, Patience.of_command())
    waiting = unsynced(store, destination, ready_refs(repo, settings))
    pushed = sorted(set(outgoing).difference(waiting))
    return Exchange(destination, fetched, pushed, waiting, warnings + sent.warnings, sent.error)


def migrate_branch(store: Store, settings: Settings, *, dry_run: bool, queue: bool) -> Migration:
    if not dry_run:
        Sieve(store, settings.data_dir).sift_branches()
    return migrate(store, dry_run=dry_run, queue=queue)
