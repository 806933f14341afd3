"""Which earlier commits a new one takes work from, after a reset, an amend, a squash or a pick."""

import os
import re
from collections.abc import Iterator, Mapping

from gitplumb.capture.contents import owners_of
from gitplumb.capture.contribution import contributions
from gitplumb.capture.owners import AGENT, Owner, kind_of
from gitplumb.capture.patches import Patch
from gitplumb.capture.relinking import MOST_COMMITS, checkpoints_of
from gitplumb.capture.state import CommitRecord
from gitplumb.capture.tracker import Tracker
from gitplumb.checkpoints import ids
from gitplumb.checkpoints.anchors import AnchorIndex
from gitplumb.checkpoints.store import Store
from gitplumb.files import read_bytes
from gitplumb.git.rebase import REBASE_FOLDERS
from gitplumb.git.worktree import Difference, commits_between, differences

_MOST_PICKED = 50


def folded_checkpoints(
    tracker: Tracker, store: Store, record: CommitRecord, changes: dict[str, Difference]
) -> list[str]:
    """The checkpoints of commits whose work this one takes over."""
    repo, state, head = tracker.repo, tracker.state, record["parent"]
    patch = Patch(tracker.snapshots, changes)
    folded: list[str] = []
    # A rebase keeps messages of its own where a squash does, and reports its result at the end.
    if not (record["commit"] or tracker.git_file_exists(*REBASE_FOLDERS)):
        folded += _taken_over(tracker, store, head, patch)
    for tip in list(state["dropped_tips"]):
        dropped = checkpoints_of(store, commits_between(repo, head, tip, MOST_COMMITS))
        undone = differences(repo, head, tip) if any(dropped.values()) else {}
        if undone:
            folded += _restored(tracker, store, record, patch, dropped, undone)
        is_spent = undone.keys().isdisjoint([*changes, *state["snapshot"]["files"]])
        if is_spent and not record["commit"]:  # one found afterwards may be older than the drop
            state["dropped_tips"].remove(tip)
    return list(dict.fromkeys(folded))


def _taken_over(tracker: Tracker, store: Store, head: str, patch: Patch) -> Iterator[str]:
    """By `merge --squash` or `cherry-pick -n`, whose messages stay when the work is discarded."""
    squash, picked = (
        os.fsdecode(read_bytes(os.path.join(tracker.repo.git_dir, name)) or b"")
        for name in ("SQUASH_MSG", "MERGE_MSG")
    )
    squashed = re.findall(r"(?m)^commit ([0-9a-f]{40,64})$", squash)[:MOST_COMMITS]
    sources = list(checkpoints_of(store, squashed[::-1]).items())
    named = ids.ids_in_message(picked)
    index = AnchorIndex(store, store.locations()) if named else None
    for key in named:
        # Git does not say which commit was picked; the checkpoint's own is as good.
        made_for = index.anchors(key) if index else []
        if commit := next(filter(store.objects.commit, made_for), None):
            sources.append((commit, [key]))
            if not tracker.git_file_exists("CHERRY_PICK_HEAD", "MERGE_HEAD"):
                yield from _picked_before(tracker, store, head, commit, patch)
        else:
            yield key
    for commit, keys in sources:
        works = contributions(store, tracker.snapshots, commit, keys)
        yield from (key for key in keys if works[key].may_be_in(patch))


def _picked_before(
    tracker: Tracker, store: Store, head: str, last: str, patch: Patch
) -> Iterator[str]:
    """`cherry-pick -n` keeps only the message of the last of its commits."""
    earlier = commits_between(tracker.repo, head, last, _MOST_PICKED)[:-1]
    for commit, keys in checkpoints_of(store, earlier).items():
        for key, work in contributions(store, tracker.snapshots, commit, keys).items():
            if work.shows_in(patch) and work.is_whole_in(patch):
                yield key


def _restored(
    tracker: Tracker,
    store: Store,
    record: CommitRecord,
    patch: Patch,
    dropped: Mapping[str, list[str]],
    undone: Mapping[str, Difference],
) -> Iterator[str]:
    """The checkpoints of the dropped commits that have some of their work in this one."""

    def is_agents(owner: Owner) -> bool:
        return kind_of(tracker.resolve(owner)) == AGENT

    changes = patch.changes
    # What an agent has written anew is its own, however like the old work it is.
    rewritten = {
        path: {key for _, key, owner in file["added"] if is_agents(owner)}
        for path, file in record["files"].items()
        if (path in undone or not changes[path].old)  # a new file may be one of them, renamed
        and set(map(is_agents, owners_of(file))) != {True}
    }
    oldest = store.objects.commit(next(iter(dropped)))
    is_squash = oldest and oldest.parents[:1] == [record["parent"]]
    if is_squash and all(path in rewritten and changes[path] == undone[path] for path in undone):
        yield from (key for keys in dropped.values() for key in keys)
        return
    for commit, keys in dropped.items():
        for key, work in contributions(store, tracker.snapshots, commit, keys).items():
            if work.shows_in(patch, rewritten):
                yield key
