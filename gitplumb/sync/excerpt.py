"""Fetching single checkpoints out of the branch, whose one ref would bring them all."""

from collections.abc import Collection, Mapping

from gitplumb.checkpoints import ids
from gitplumb.checkpoints.push_queue import PushQueue
from gitplumb.checkpoints.store import Store, with_folders
from gitplumb.git.objects import NewCommit, Objects, current_identity
from gitplumb.git.outline import TIP, copy_folders, outline
from gitplumb.git.partial import missing_objects
from gitplumb.git.refs import RefUpdate, list_refs, update_refs
from gitplumb.git.repository import Repository
from gitplumb.git.transport import Patience
from gitplumb.sync.destination import Destination


def fetch_excerpt(store: Store, destination: Destination, wanted: Collection[str]) -> list[str]:
    """Returns those that the destination's branch has. Raises Unreachable."""
    repo, patience = store.repo, Patience.of_command()
    with (
        outline(repo, destination.fetch_from, ids.BRANCH_REF, patience) as scratch,
        Objects(scratch) as remote,
    ):
        found = remote.read_many(f"{TIP}:{ids.branch_folder(name)}" for name in wanted)
        folders = {
            name: folder.oid
            for name, folder in zip(wanted, found, strict=True)
            if folder and folder.kind == "tree"
        }
        if not folders:
            return []
        copy_folders(scratch, repo, folders.values())
    # A session's earlier checkpoints may have brought most of its transcript.
    if files := missing_objects(repo, folders.values()):
        destination.reader(repo, patience).fetch_objects(files)
    _keep(store, folders)
    return list(folders)


def drop_excerpt(repo: Repository) -> None:
    """Once the whole branch is here, it would only hold on to what was purged from that."""
    with PushQueue(repo).held():
        tips = list_refs(repo, ids.EXCERPT_REF)
        update_refs(repo, [RefUpdate(ref, None, tip) for ref, tip in tips.items()])


def _keep(store: Store, folders: Mapping[str, str]) -> None:
    repo, objects = store.repo, store.objects
    with PushQueue(repo).held():
        earlier = objects.commit(ids.EXCERPT_REF)
        root = with_folders(objects, objects.tree(earlier.tree if earlier else None), folders)
        commit = NewCommit(root.oid, [], "Checkpoints fetched on demand")
        tip = objects.write_commit(commit, current_identity(repo))
        update_refs(repo, [RefUpdate(ids.EXCERPT_REF, tip, earlier.oid if earlier else None)])
