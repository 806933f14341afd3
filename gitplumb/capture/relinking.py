"""Carrying links over to the commits that amends, rebases, resets and squashes make."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from gitplumb.capture.contents import owners_of
from gitplumb.capture.owners import AGENT, kind_of
from gitplumb.capture.state import CommitRecord
from gitplumb.capture.tracker import Tracker
from gitplumb.checkpoints import additions, ids
from gitplumb.checkpoints.anchors import anchored_to
from gitplumb.checkpoints.store import Location, Store
from gitplumb.files import read_bytes
from gitplumb.git.objects import Commit, Entry
from gitplumb.git.worktree import Difference, commits_between, differences
from gitplumb.lines import align, digest, weight
from gitplumb.problems import ProblemLog

_MOST_FOLDED = 500


def checkpoints_of(store: Store, commits: Sequence[str]) -> dict[str, list[str]]:
    """By trailer or by anchor."""
    anchored = anchored_to(store, commits) if commits else {}
    found = (Commit.parse(one) for one in store.objects.read_many(commits) if one)
    return {
        commit.oid: [
            *dict.fromkeys(ids.ids_in_message(commit.message) + anchored.get(commit.oid, []))
        ]
        for commit in found
    }


def anchor(store: Store, commit: str, checkpoint_ids: Iterable[str]) -> None:
    """Link the commit to those of the checkpoints that its message does not name."""
    objects, found = store.objects, store.objects.commit(commit)
    named = ids.ids_in_message(found.message) if found else []

    def build(place: Location) -> Entry:
        return objects.write_tree(
            additions.with_anchors(objects, objects.tree(place.tree), [commit])
        )

    problems = ProblemLog(store.repo.state_dir)
    for checkpoint_id in dict.fromkeys(checkpoint_ids):
        key = f"anchor {checkpoint_id}"
        if checkpoint_id not in named and not store.locate(checkpoint_id):
            problems.record(
                key,
                f"commit {commit[:12]} lost its link to {checkpoint_id}, which is not here",
                f"gitplumb session attach {checkpoint_id} {commit[:12]}",
            )
        elif checkpoint_id not in named:
            store.write(checkpoint_id, build, f"Anchor checkpoint {checkpoint_id} to {commit}")
            problems.clear(key)


def carry_links(store: Store, rewritten: Sequence[tuple[str, str]]) -> None:
    """`rewritten` pairs each old commit with the one that replaced it."""
    linked = checkpoints_of(store, [old for old, _ in rewritten])
    for old, new in rewritten:
        if old != new and linked.get(old):
            gone = _left_out(store, linked[old], old, new)
            anchor(store, new, (key for key in linked[old] if key not in gone))


def _left_out(store: Store, checkpoint_ids: Sequence[str], old: str, new: str) -> list[str]:
    """The checkpoints whose files the rewritten commit no longer changes, under any name."""
    from gitplumb.checkpoints.reader import Reader
    from gitplumb.git.log import changes

    commit = store.objects.commit(new)
    named = ids.ids_in_message(commit.message) if commit else []
    places = [place for key in checkpoint_ids if key not in named and (place := store.locate(key))]
    if not places or not commit or len(commit.parents) > 1:
        return []
    changed = changes(store.repo, [old, new])
    before, after = ({p for c in changed[oid] for p in (c.path, c.old_path)} for oid in (old, new))
    return [
        checkpoint.id
        for checkpoint in Reader(store.objects).checkpoints(places)
        if before.intersection(checkpoint.files_touched)
        and after <= before.difference(checkpoint.files_touched)
    ]


def rebased_commits(store: Store, old_tip: str, new_tip: str) -> list[tuple[str, str]]:
    """Each commit that a rebase copied, with its copy: both have one author, date and subject."""

    def by_identity(base: str, tip: str) -> dict[tuple[str, str], list[str]]:
        found = store.objects.read_many(commits_between(store.repo, base, tip, _MOST_FOLDED))
        groups = defaultdict(list)
        for commit in (Commit.parse(one) for one in found if one):
            groups[commit.author, commit.message.partition("\n")[0]].append(commit.oid)
        return groups

    originals, copies = by_identity(new_tip, old_tip), by_identity(old_tip, new_tip)
    return [
        pair
        for identity, old in originals.items()
        if len(old) == len(copies[identity])
        for pair in zip(old, copies[identity], strict=True)
    ]


def folded_checkpoints(
    tracker: Tracker, store: Store, record: CommitRecord, changes: Mapping[str, Difference]
) -> list[str]:
    """The checkpoints of commits whose work this one takes over, outside a rebase."""
    repo, state, head = tracker.repo, tracker.state, record["parent"]
    folded = []
    if not record["commit"]:
        squash, picked = (
            os.fsdecode(read_bytes(os.path.join(repo.git_dir, name)) or b"")
            for name in ("SQUASH_MSG", "MERGE_MSG")
        )
        squashed = re.findall(r"(?m)^commit ([0-9a-f]{40,64})$", squash)[:_MOST_FOLDED]
        folded += [key for keys in checkpoints_of(store, squashed[::-1]).values() for key in keys]
        folded += ids.ids_in_message(picked)
    for tip in list(state["dropped_tips"]):
        dropped = checkpoints_of(store, commits_between(repo, head, tip, _MOST_FOLDED))
        undone = differences(repo, head, tip) if any(dropped.values()) else {}
        if undone.keys().isdisjoint([*changes, *state["snapshot"]["files"]]):
            state["dropped_tips"].remove(tip)
            continue
        # What an agent has written anew is its own, however like the old work it is.
        restored = {
            path
            for path in undone.keys() & changes.keys()
            if {kind_of(tracker.resolve(o)) for o in owners_of(record["files"][path])} != {AGENT}
        }
        exact = {path for path in restored if undone[path].new == changes[path].new}
        for commit, keys in dropped.items():
            if keys and (
                exact == undone.keys() or _is_kept(tracker, record, commit, restored, exact)
            ):
                folded += keys
    return list(dict.fromkeys(folded))


def _is_kept(
    tracker: Tracker, record: CommitRecord, commit: str, restored: set[str], exact: set[str]
) -> bool:
    """Whether the new commit has some of what the dropped `commit` changed."""
    lines, found = tracker.snapshots.lines, tracker.snapshots.objects.commit(commit)
    parent = found.parents[0] if found and found.parents else ""
    for path, change in differences(tracker.repo, parent, commit).items():
        if path in exact:
            return True
        if path in restored:
            new = lines(change.new)
            kept = align(lines(change.old), new)
            written = {
                digest(line) for i, line in enumerate(new) if i not in kept and weight(line) > 1
            }
            added = record["files"][path]["added"]
            if any(key in written and kind_of(tracker.resolve(o)) != AGENT for _, key, o in added):
                return True
    return False
