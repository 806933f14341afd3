"""Where checkpoints live: one ref each, or folders on one branch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from gitplumb.checkpoints import ids
from gitplumb.checkpoints.push_queue import PushQueue
from gitplumb.errors import NotFound
from gitplumb.git.objects import (
    TREE_MODE,
    Commit,
    Entry,
    NewCommit,
    Objects,
    Tree,
    current_identity,
)
from gitplumb.git.refs import RefUpdate, list_refs, update_refs
from gitplumb.git.repository import GitError, Repository

_ATTEMPTS = 5


class Location(NamedTuple):
    id: str
    backend: str
    ref: str
    tip: str  # the commit that `ref` points at
    tree: str | None  # the checkpoint's own folder; None if it is yet to be written

    @property
    def prefix(self) -> str:
        """What the pointers in the root `metadata.json` start with."""
        return "" if self.backend == ids.REFS_BACKEND else "/" + ids.branch_folder(self.id)


class Store:
    """Both backends of one repository. `backend` is the configured one."""

    def __init__(self, repo: Repository, backend: str) -> None:
        self.repo = repo
        self.backend = backend
        self.objects = Objects(repo)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.objects.__exit__(*failure)

    def locate(self, checkpoint_id: str) -> Location | None:
        if not ids.is_id(checkpoint_id):
            return None
        if not ids.is_hex(checkpoint_id):
            return self._in_refs(checkpoint_id)
        if self.backend == ids.REFS_BACKEND:
            return self._in_refs(checkpoint_id) or self._on_branch(checkpoint_id)
        return self._on_branch(checkpoint_id) or self._in_refs(checkpoint_id)

    def locations(self) -> list[Location]:
        """Every local checkpoint once, where `locate` would find it."""
        refs = list_refs(self.repo, ids.REF_PREFIX, ids.BRANCH_REF, *ids.BRANCH_COPIES)
        named = {ref: found for ref in refs if (found := ids.id_of_ref(ref))}
        tips = self.objects.read_many(refs[ref] for ref in named)
        in_refs = [
            Location(checkpoint_id, ids.REFS_BACKEND, ref, tip.oid, Commit.parse(tip).tree)
            for (ref, checkpoint_id), tip in zip(named.items(), tips, strict=True)
            if tip and tip.kind == "commit"
        ]
        on_branch = [
            location
            for ref in _branches(refs)
            for location in self.branch_locations(ref, refs[ref])
        ]
        ranked = in_refs + on_branch if self.backend == ids.REFS_BACKEND else on_branch + in_refs
        return list({location.id: location for location in reversed(ranked)}.values())

    def branch_locations(self, ref: str, tip: str) -> list[Location]:
        """The checkpoints in one commit of the branch."""
        shards = {n: e for n, e in self.objects.tree(f"{tip}^{{tree}}").items() if len(n) == 2}
        folders = self.objects.read_many(entry.oid for entry in shards.values())
        return [
            Location(shard + name, ids.BRANCH_BACKEND, ref, tip, entry.oid)
            for shard, folder in zip(shards, folders, strict=True)
            if folder and folder.kind == "tree"
            for name, entry in folder.entries().items()
            if entry.mode == TREE_MODE and ids.is_id(shard + name) and ids.is_hex(shard + name)
        ]

    def write(
        self,
        checkpoint_id: str,
        build: Callable[[Location], Entry],
        message: str,
        *,
        create: bool = False,
        parents: Sequence[str] = (),
        identity: str | None = None,
        sign: bool = False,
    ) -> Location:
        """Replace a checkpoint's folder by what `build` makes of it, and queue the result.

        An update goes to the backend that holds the checkpoint. `parents` are for a new ref.
        `build` runs again if another tool moved the ref meanwhile.
        """
        identity = identity or current_identity(self.repo)
        queue = PushQueue(self.repo)
        for attempts_left in reversed(range(_ATTEMPTS)):
            with queue.held():
                place = self._place_for_writing(checkpoint_id, create)
                folder = build(place)
                if folder.oid == place.tree:
                    break
                commit = self._commit_for(place, folder, message, parents, identity)
                tip = self._write_commit(commit, identity, sign)
                queue.add([place.ref])  # first, so that no crash leaves a ref unqueued
                try:
                    update_refs(self.repo, [RefUpdate(place.ref, tip, place.tip or None)])
                except GitError:
                    if attempts_left:
                        continue
                    raise
                return place._replace(tip=tip, tree=folder.oid)
        return place

    def _place_for_writing(self, checkpoint_id: str, create: bool) -> Location:
        found = self.locate(checkpoint_id)
        if not found and not create:
            raise NotFound(f"checkpoint {checkpoint_id} is not here", hint="run `gitplumb sync`")
        if found and found.backend == ids.REFS_BACKEND:
            return found
        if not ids.is_hex(checkpoint_id):
            return Location(checkpoint_id, ids.REFS_BACKEND, ids.ref_of(checkpoint_id), "", None)
        branch = self.objects.commit(ids.BRANCH_REF)
        tip, tree = branch.oid if branch else "", found.tree if found else None
        return Location(checkpoint_id, ids.BRANCH_BACKEND, ids.BRANCH_REF, tip, tree)

    def _commit_for(
        self, place: Location, folder: Entry, message: str, parents: Sequence[str], identity: str
    ) -> NewCommit:
        if place.backend == ids.REFS_BACKEND:
            return NewCommit(folder.oid, [place.tip] if place.tip else parents, message)
        objects = self.objects
        tip = place.tip or objects.write_commit(
            NewCommit(objects.write_tree({}).oid, [], "Initialize checkpoints branch"), identity
        )
        root = with_folders(objects, objects.tree(f"{tip}^{{tree}}"), {place.id: folder.oid})
        return NewCommit(root.oid, [tip], message)

    def _write_commit(self, commit: NewCommit, identity: str, sign: bool) -> str:
        if sign:
            with suppress(GitError):  # an unsigned checkpoint is better than none
                return self.objects.write_signed_commit(commit)
        return self.objects.write_commit(commit, identity)

    def _in_refs(self, checkpoint_id: str) -> Location | None:
        shard = checkpoint_id[-2:]
        for spelling in dict.fromkeys((shard, shard.lower(), shard.upper())):
            ref = f"{ids.REF_PREFIX}{spelling}/{checkpoint_id}"
            if tip := self.objects.commit(ref):
                return Location(checkpoint_id, ids.REFS_BACKEND, ref, tip.oid, tip.tree)
        return None

    def _on_branch(self, checkpoint_id: str) -> Location | None:
        def search(refs: Sequence[str]) -> Location | None:
            for ref in refs:
                tip = self.objects.commit(ref)
                folder = tip and self.objects.read(f"{tip.oid}:{ids.branch_folder(checkpoint_id)}")
                if tip and folder and folder.kind == "tree":
                    return Location(checkpoint_id, ids.BRANCH_BACKEND, ref, tip.oid, folder.oid)
            return None

        return search([ids.BRANCH_REF]) or search(
            _branches(list_refs(self.repo, *ids.BRANCH_COPIES))
        )


def with_folders(objects: Objects, root: Tree, folders: Mapping[str, str]) -> Entry:
    """A root tree in the branch's layout, with these checkpoints' folders put in."""
    shards = dict(root)
    for checkpoint_id, folder in folders.items():
        shard, _, name = ids.branch_folder(checkpoint_id).partition("/")
        siblings = objects.tree(shards[shard].oid if shard in shards else None)
        shards[shard] = objects.write_tree(siblings | {name: Entry(TREE_MODE, folder)})
    return objects.write_tree(shards)


def _branches(refs: Iterable[str]) -> list[str]:
    """In the order of reading: a whole branch that has an excerpt's checkpoint came after it."""
    return sorted(filter(ids.is_branch, refs), key=lambda ref: ref == ids.EXCERPT_REF)
