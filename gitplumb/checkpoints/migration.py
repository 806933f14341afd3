"""Copying the checkpoints of the branch into one ref each."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from gitplumb.checkpoints import ids, layout
from gitplumb.checkpoints.contents import json_file, take_apart
from gitplumb.checkpoints.merge import merge_checkpoint
from gitplumb.checkpoints.push_queue import PushQueue
from gitplumb.checkpoints.store import Location, Store
from gitplumb.errors import GitplumbError
from gitplumb.git.ancestry import Ancestry
from gitplumb.git.objects import TREE_MODE, Entry, NewCommit, Objects, Tree, current_identity
from gitplumb.git.refs import RefUpdate, list_refs, update_refs
from gitplumb.git.repository import Repository

_IMPORT = "Import checkpoint"


class Migration(NamedTuple):
    migrated: list[str]  # checkpoint IDs
    skipped: list[str]
    refs: list[str]  # of both


class _Copy(NamedTuple):
    """A checkpoint of the branch, beside its ref."""

    id: str
    ref: str
    tip: str | None  # of the ref, if it exists
    folder: Tree
    metadata: bytes | None  # to put in place of the folder's
    done: bool  # the ref has, or once had, this very version

    def write(self, objects: Objects) -> str:
        moved = {layout.METADATA: objects.write_blob(self.metadata)} if self.metadata else {}
        return objects.write_tree(self.folder | moved).oid


def migrate(store: Store, *, dry_run: bool = False, queue: bool = True) -> Migration:
    """The branch is left alone. Commits are unsigned, because signing takes a process each."""
    if store.backend == ids.REFS_BACKEND:
        raise GitplumbError(
            "the backend is already git-refs, so the refs may be newer than the branch",
            hint="nothing needs doing: checkpoints on the branch stay readable",
        )
    repo, objects = store.repo, store.objects
    identity = current_identity(repo)
    result, updates = Migration([], [], []), []
    for copy in _copies(store, lambda ref, tip: True):
        (result.skipped if copy.done else result.migrated).append(copy.id)
        result.refs.append(copy.ref)
        if not copy.done and not dry_run:
            message = f"{_IMPORT} {copy.id} (migrated from git-branch)"
            commit = NewCommit(copy.write(objects), [copy.tip] if copy.tip else [], message)
            updates.append(RefUpdate(copy.ref, objects.write_commit(commit, identity), copy.tip))
    if result.refs and not dry_run:
        waiting = PushQueue(repo)
        with waiting.held():
            if queue and (new := set(result.refs).difference(waiting.read())):
                waiting.add(sorted(new))
            update_refs(repo, updates)
    return result


def refresh_migrated(repo: Repository, only: Collection[str] | None = None) -> None:
    """Under `git-refs` a ref hides the branch's copy, so it takes in what that copy has gained."""
    with Store(repo, ids.BRANCH_BACKEND) as branch, Store(repo, ids.REFS_BACKEND) as refs:
        for copy in _copies(branch, lambda ref, tip: bool(tip) and (only is None or ref in only)):
            if not copy.done:
                message = f"Merge checkpoint {copy.id} from git-branch"
                with suppress(GitplumbError):  # one damaged checkpoint must not stop a sync
                    refs.write(copy.id, partial(_merged, refs.objects, copy), message)


def _merged(objects: Objects, copy: _Copy, place: Location) -> Entry:
    """Either side may be the older one, so neither counts as the base."""
    own, other = str(place.tree), copy.write(objects)
    kept, offered = ({s.session_id for s in take_apart(objects, t).sessions} for t in (own, other))
    if not offered <= kept:  # a purge may have taken the session out of the ref
        return Entry(TREE_MODE, own)
    tip = objects.commit(place.tip)
    sides = (other, own) if tip and tip.message.startswith(_IMPORT) else (own, other)
    return Entry(TREE_MODE, merge_checkpoint(objects, copy.id, "", None, *sides))


def _copies(store: Store, is_wanted: Callable[[str, str | None], bool]) -> Iterator[_Copy]:
    """`store` reads the branch first. `is_wanted` is asked with each ref and its tip."""
    objects, tips = store.objects, list_refs(store.repo, ids.REF_PREFIX)
    spelled = {ids.id_of_ref(ref): ref for ref in tips}
    on_branch = sorted(found for found in store.locations() if found.backend == ids.BRANCH_BACKEND)
    refs = {source: spelled.get(source.id) or ids.ref_of(source.id) for source in on_branch}
    refs = {source: ref for source, ref in refs.items() if is_wanted(ref, tips.get(ref))}
    history = Ancestry(store.repo, [tips[ref] for ref in refs.values() if ref in tips])
    for source, ref in refs.items():
        tip, folder = tips.get(ref), objects.tree(source.tree)
        metadata = _moved_metadata(objects, folder, source)
        versions = history.walk(tip) if tip else ()
        done = any(_has(objects, old, folder, metadata) for old in versions)
        yield _Copy(source.id, ref, tip, folder, metadata, done)


def _moved_metadata(objects: Objects, folder: Tree, source: Location) -> bytes | None:
    """The root metadata for a ref, byte for byte as Entire writes it; None if it stays as it is."""
    old = json_file(objects, folder, layout.METADATA)
    new = {key: value for key, value in old.items() if key != "checkpoint_version"}

    def moved(value: object) -> object:
        inside = isinstance(value, str) and value.startswith(source.prefix + "/")
        return str(value).removeprefix(source.prefix) if inside else value

    if isinstance(old.get("sessions"), list):
        new["sessions"] = [
            {key: moved(value) for key, value in entry.items()}
            if isinstance(entry, dict)
            else entry
            for entry in old["sessions"]
        ]
    return None if new == old else layout.encode_json(new, sort_keys=True)


def _has(objects: Objects, commit: str, folder: Tree, metadata: bytes | None) -> bool:
    """Whether the commit's tree is `folder` with that metadata. A dry run may write no tree."""
    tree = objects.tree(f"{commit}^{{tree}}")
    if metadata is None or layout.METADATA not in tree:
        return tree == folder
    written = tree[layout.METADATA]
    return tree == folder | {layout.METADATA: written} and objects.blob(written.oid) == metadata
