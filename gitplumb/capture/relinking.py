"""Carrying links over to the commits that amends, rebases, resets and squashes make."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gitplumb.capture.contents import owners_of
from gitplumb.capture.contribution import Changes, Contribution
from gitplumb.capture.owners import AGENT, Owner, kind_of
from gitplumb.capture.state import CommitRecord, drop_tip
from gitplumb.capture.tracker import Tracker
from gitplumb.checkpoints import additions, ids
from gitplumb.checkpoints.anchors import anchored_to
from gitplumb.checkpoints.store import Location, Store
from gitplumb.files import read_bytes
from gitplumb.git.objects import Commit, Entry
from gitplumb.git.worktree import Difference, Status, commits_between, differences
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
    objects, named = store.objects, _named_by(store, commit)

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


def carry_links(
    tracker: Tracker, rewritten: Sequence[tuple[str, str]], *, amended: bool = False
) -> None:
    """`rewritten` pairs each old commit with the one that replaced it."""
    with tracker.store() as store:
        linked = checkpoints_of(store, [old for old, _ in rewritten])
        for old, new in rewritten:
            # An amend may leave work for a later commit, although its message keeps the trailer.
            named = [] if amended else _named_by(store, new)
            keys = [key for key in linked.get(old, ()) if key not in named]
            if old == new or not keys:
                continue
            works, changes = _contributions(tracker, store, old, keys), _changes_of(store, new)
            anchor(store, new, (key for key in keys if not works[key].is_gone_from(changes)))
            if amended and not all(work.is_whole_in(changes) for work in works.values()):
                drop_tip(tracker.state, old)


def outdated_trailers(tracker: Tracker, source: str, status: Status) -> list[str]:
    """Those that come with the message of the commit `source`, but without their work."""
    with tracker.store() as store:
        found, head = store.objects.commit(source), status.head
        keys = _named_by(store, source)
        if not (found and keys and head) or (found.oid == head and not status.staged):
            return []
        # Git does not tell a hook whether the commit will replace HEAD or follow it.
        replacing = _changes_of(store, head)
        for path, change in status.staged.items():
            replacing[path] = Difference(replacing.get(path, change).old, change.new)
        readings = [replacing] if found.oid == head else [replacing, status.staged]
        works = _contributions(tracker, store, found.oid, keys)
        return [key for key in keys if all(map(works[key].is_gone_from, readings))]


def rebased_commits(tracker: Tracker, old_tip: str, new_tip: str) -> list[tuple[str, str]]:
    """Each commit that a rebase copied, with its copy: both have one author, date and subject."""

    def by_identity(base: str, tip: str) -> dict[tuple[str, str], list[str]]:
        commits = commits_between(tracker.repo, base, tip, _MOST_FOLDED)
        found = tracker.snapshots.objects.read_many(commits)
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
    tracker: Tracker, store: Store, record: CommitRecord, changes: Changes
) -> list[str]:
    """The checkpoints of commits whose work this one takes over."""
    repo, state, head = tracker.repo, tracker.state, record["parent"]
    folded = []
    # A rebase keeps messages of its own in these files, and reports its result at the end.
    if not (record["commit"] or tracker.git_file_exists("rebase-merge", "rebase-apply")):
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
        if not undone.keys().isdisjoint([*changes, *state["snapshot"]["files"]]):
            folded += _restored(tracker, store, record, changes, dropped, undone)
        elif not record["commit"]:  # one found afterwards may be older than the drop
            state["dropped_tips"].remove(tip)
    return list(dict.fromkeys(folded))


def _restored(
    tracker: Tracker,
    store: Store,
    record: CommitRecord,
    changes: Changes,
    dropped: Mapping[str, list[str]],
    undone: Changes,
) -> Iterator[str]:
    """The checkpoints of the dropped commits that have some of their work in this one."""

    def is_agents(owner: Owner) -> bool:
        return kind_of(tracker.resolve(owner)) == AGENT

    # What an agent has written anew is its own, however like the old work it is.
    rewritten = {
        path: {key for _, key, owner in file["added"] if is_agents(owner)}
        for path, file in record["files"].items()
        if path in undone and set(map(is_agents, owners_of(file))) != {True}
    }
    oldest = store.objects.commit(next(iter(dropped)))
    is_squash = oldest and oldest.parents[:1] == [record["parent"]]
    if is_squash and all(path in rewritten and changes[path] == undone[path] for path in undone):
        yield from (key for keys in dropped.values() for key in keys)
        return
    for commit, keys in dropped.items():
        for key, work in _contributions(tracker, store, commit, keys).items():
            if any(work.shows_in(path, changes, digests) for path, digests in rewritten.items()):
                yield key


def _contributions(
    tracker: Tracker, store: Store, commit: str, checkpoint_ids: Sequence[str]
) -> dict[str, Contribution]:
    changes = _changes_of(store, commit) if checkpoint_ids else {}
    return {key: Contribution(store, tracker.snapshots, key, changes) for key in checkpoint_ids}


def _changes_of(store: Store, commit: str) -> dict[str, Difference]:
    parent = store.objects.commit(f"{commit}^")  # none at the root, or where a shallow clone ends
    return differences(store.repo, parent.oid if parent else "", commit)


def _named_by(store: Store, commit: str) -> list[str]:
    found = store.objects.commit(commit)
    return ids.ids_in_message(found.message) if found else []
