"""Fetching checkpoints: the ones that are asked for, or all of them."""

from collections.abc import Iterable
from typing import NamedTuple

from gitplumb.checkpoints import ids, layout
from gitplumb.checkpoints.migration import refresh_migrated
from gitplumb.checkpoints.purged import was_purged
from gitplumb.checkpoints.store import Location, Store
from gitplumb.errors import GitplumbError, NotFound
from gitplumb.git.objects import TREE_MODE
from gitplumb.git.partial import omitted_objects
from gitplumb.git.refs import list_refs
from gitplumb.git.transport import Connection, Patience, Unreachable
from gitplumb.settings.layers import Settings
from gitplumb.sync.deliveries import left_behind, note_before_fetching, note_delivery, strangers
from gitplumb.sync.destination import Destination, resolve
from gitplumb.sync.download import advertised, download
from gitplumb.sync.excerpt import drop_excerpt, fetch_excerpt
from gitplumb.sync.reconcile import Reconciler
from gitplumb.sync.sieve import Sieve

_DESCRIPTIONS = (layout.METADATA, layout.PROMPTS, layout.ADDITIONS)


class Purged(NotFound):
    def __init__(self, checkpoint_id: str) -> None:
        super().__init__(f"checkpoint {checkpoint_id} was removed by `gitplumb session purge`")


class Fetched(NamedTuple):
    checkpoint_ids: list[str]  # new or changed here
    warnings: list[str]
    has_branches: bool = False


def obtain(
    store: Store, settings: Settings, checkpoint_ids: Iterable[str]
) -> dict[str, Location | GitplumbError]:
    """Each checkpoint, fetched if need be; else NotFound, or Unreachable if nobody can tell."""
    found: dict[str, Location | GitplumbError] = {}
    missing = []
    for checkpoint_id in dict.fromkeys(checkpoint_ids):
        if not ids.is_id(checkpoint_id):
            hint = "see `gitplumb checkpoint list`"
            found[checkpoint_id] = NotFound(f"{checkpoint_id} is not a checkpoint ID", hint)
        elif location := store.locate(checkpoint_id):
            found[checkpoint_id] = location
        elif was_purged(store.repo, checkpoint_id):
            found[checkpoint_id] = Purged(checkpoint_id)
        else:
            missing.append(checkpoint_id)
    if missing:
        found |= _fetch_missing(store, settings, missing)
    on_branch = [
        location
        for location in found.values()
        if isinstance(location, Location) and location.backend == ids.BRANCH_BACKEND
    ]
    return found | _fetch_omitted_files(store, settings, on_branch)


def fetch_again(store: Store, settings: Settings, location: Location) -> None:
    """Raises Unreachable."""
    destination = resolve(store.repo, settings)
    if destination.name and (location.ref == ids.EXCERPT_REF or not ids.is_branch(location.ref)):
        _fetch_singly(store, settings, destination, [location.id])
    elif destination.name:  # the branch is here, so only what is new on it comes
        fetch_all(store, settings, destination)


def fetch_all(store: Store, settings: Settings, destination: Destination | None = None) -> Fetched:
    """Fetch and merge everything that the destination has. Raises Unreachable."""
    repo = store.repo
    destination = destination or resolve(repo, settings)
    if not destination.name:
        return Fetched([], [])
    connection = destination.reader(repo, Patience.of_command())
    offered, has_branches = advertised(connection)
    sieve = Sieve(store, settings.data_dir)
    sieve.sift_branches()
    tips = list_refs(repo, ids.REF_PREFIX, ids.BRANCH_REF, destination.tracking_ref)
    tracked = tips.get(destination.tracking_ref)
    if store.backend == ids.REFS_BACKEND and tracked:
        tips.setdefault(ids.BRANCH_REF, tracked)  # nothing here needs a local branch
    if tips.get(ids.BRANCH_REF) != tracked:
        tips.pop(ids.BRANCH_REF, None)
    changed = [ref for ref, tip in sieve.as_sifted_before(offered).items() if tips.get(ref) != tip]
    new, warnings = [], []
    if changed:
        if ids.BRANCH_REF in changed and not destination.local_only:
            note_before_fetching(repo, destination.tracking_ref)
        before = {(location.id, location.tree) for location in store.locations()}
        # Merging a branch that we may only read would later carry it to another destination.
        joined = Reconciler(store, settings, destination).join(
            download(repo, connection, changed), move_branch=not destination.local_only
        )
        new = [found.id for found in store.locations() if (found.id, found.tree) not in before]
        warnings = joined.warnings
    _note_what_it_has(store, destination, offered)
    if ids.BRANCH_REF in offered:
        drop_excerpt(repo)
    if sieve.as_sifted_before(offered) != offered:
        warnings.append(
            f"{destination.name} holds a session that was purged here; it is left out, "
            "and `gitplumb session purge ID --remote` removes it there"
        )
    if ids.BRANCH_REF in offered and not destination.separate:
        _fetch_omitted_descriptions(store, connection)
    if ids.BRANCH_REF in offered and store.backend == ids.REFS_BACKEND:
        refresh_migrated(repo)
    return Fetched(sorted(new), warnings, has_branches)


def _note_what_it_has(store: Store, destination: Destination, offered: dict[str, str]) -> None:
    repo, there = store.repo, destination.identity
    noted = {ref: offered[ref] for ref in offered.keys() & left_behind(repo, there)}
    noted.pop(ids.BRANCH_REF, None)
    branch = None if destination.local_only else store.objects.commit(destination.tracking_ref)
    if branch and ids.BRANCH_REF in offered and not strangers(store, there, lambda: branch.oid):
        noted[ids.BRANCH_REF] = branch.oid
    note_delivery(repo, there, noted)


def _fetch_missing(
    store: Store, settings: Settings, missing: list[str]
) -> dict[str, Location | GitplumbError]:
    destination = resolve(store.repo, settings)
    if not destination.name:
        why, fix = destination.local_only, destination.fix or "add the remote that has it"
        return {
            one: NotFound(f"checkpoint {one} does not exist here: {why}", fix) for one in missing
        }
    offered: set[str | None] = set()
    failure = None
    try:
        offered = _fetch_singly(store, settings, destination, missing)
    except Unreachable as error:
        failure = error

    def why_not(one: str) -> GitplumbError:
        if failure:
            return _unknown(one, failure)
        absent = f"checkpoint {one} does not exist here or on {destination.name}"
        hint = "its author may not have pushed it yet: they can run `gitplumb sync`"
        return Purged(one) if one in offered else NotFound(absent, hint)

    return {one: store.locate(one) or why_not(one) for one in missing}


def _fetch_singly(
    store: Store, settings: Settings, destination: Destination, names: list[str]
) -> set[str | None]:
    """Returns those that came, if only to be left out as purged. Raises Unreachable."""
    connection = destination.reader(store.repo, Patience.of_command())

    def bring(refs: list[str]) -> set[str | None]:
        if downloaded := download(store.repo, connection, refs):
            Reconciler(store, settings, destination).join(downloaded, move_branch=False)
        return set(map(ids.id_of_ref, downloaded))

    offered = bring([ref for one in names for ref in _spellings(one)])
    if on_branch := [one for one in names if ids.is_hex(one) and one not in offered]:
        try:
            offered.update(fetch_excerpt(store, destination, on_branch))
            Sieve(store, settings.data_dir).sift_branches()
        except Unreachable:  # it has just answered, so it may only be unable to omit files
            bring([ids.BRANCH_REF])
    return offered


def _fetch_omitted_descriptions(store: Store, connection: Connection) -> None:
    """What a partial clone needs to list the branch's checkpoints offline."""
    trees = [location.tree for location in store.locations() if location.tree]
    omitted, wanted = omitted_objects(store.repo, trees), set()
    while omitted and trees:
        folders = [found.entries() for found in store.objects.read_many(trees) if found]
        entries = [row for folder in folders for row in folder.items()]
        wanted |= {entry.oid for name, entry in entries if name in _DESCRIPTIONS} & omitted
        trees = [entry.oid for name, entry in entries if entry.mode == TREE_MODE]
    if wanted:
        connection.fetch_objects(wanted)


def _fetch_omitted_files(
    store: Store, settings: Settings, locations: list[Location]
) -> dict[str, GitplumbError]:
    """A partial clone would fetch these one at a time, and with no deadline."""
    repo = store.repo
    omitted = omitted_objects(repo, [location.tree for location in locations if location.tree])
    destination = resolve(repo, settings) if omitted else Destination()
    if destination.name and not destination.separate:
        try:
            destination.reader(repo, Patience.of_command()).fetch_objects(omitted)
        except Unreachable as error:
            return {location.id: _unknown(location.id, error) for location in locations}
    return {}


def _unknown(checkpoint_id: str, error: Unreachable) -> Unreachable:
    return Unreachable(f"checkpoint {checkpoint_id} is not here, and {error.message}", error.hint)


def _spellings(checkpoint_id: str) -> set[str]:
    shard = checkpoint_id[-2:]
    return {f"{ids.REF_PREFIX}{s}/{checkpoint_id}" for s in (shard.lower(), shard.upper())}
