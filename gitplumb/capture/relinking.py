"""Carrying links over to the commits that amends and rebases make."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial

from gitplumb.capture.contribution import Contribution, contributions
from gitplumb.capture.patches import Patch, patch_of
from gitplumb.capture.state import drop_tip
from gitplumb.capture.tracker import Tracker
from gitplumb.checkpoints import additions, ids
from gitplumb.checkpoints.anchors import anchored_to
from gitplumb.checkpoints.store import Location, Store
from gitplumb.git import rebase
from gitplumb.git.invocation import commit_may_amend
from gitplumb.git.objects import Commit, Entry
from gitplumb.git.worktree import Difference, Status, commits_between
from gitplumb.problems import ProblemLog

MOST_COMMITS = 500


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

    def update(checkpoint_id: str, subject: str, **more: Sequence[str]) -> None:
        def build(place: Location) -> Entry:
            return objects.write_tree(additions.extended(objects, objects.tree(place.tree), **more))

        store.write(checkpoint_id, build, subject)

    problems, anchored = ProblemLog(store.repo.state_dir), []
    for checkpoint_id in dict.fromkeys(key for key in checkpoint_ids if key not in named):
        key = f"anchor {checkpoint_id}"
        if store.locate(checkpoint_id):
            subject = f"Anchor checkpoint {checkpoint_id} to {commit}"
            update(checkpoint_id, subject, commits=[commit])
            problems.clear(key)
            anchored.append(checkpoint_id)
        else:
            problems.record(
                key,
                f"commit {commit[:12]} lost its link to {checkpoint_id}, which is not here",
                f"gitplumb session attach {checkpoint_id} {commit[:12]}",
            )
    # A teammate fetches only what the trailers name, so one of those must lead on to the rest.
    if anchored and (leader := next(filter(store.locate, named), None)):
        update(leader, f"Name the companions of checkpoint {leader}", companions=anchored)


def carry_links(
    tracker: Tracker, rewritten: Sequence[tuple[str, str]], *, amended: bool = False
) -> None:
    """`rewritten` pairs each old commit with the one that replaced it."""
    repo, snapshots = tracker.repo, tracker.snapshots
    # Git pairs a commit that was skipped with the one below it, just as one that was squashed.
    base, squashed = rebase.new_base(repo), rebase.squashed_commits(repo)
    patch = cache(partial(patch_of, repo, snapshots))
    with tracker.store() as store:
        linked = checkpoints_of(store, [old for old, _ in rewritten])
        for old, new in rewritten:
            # An amend may leave work for a later commit, although its message keeps the trailer.
            named = [] if amended else _named_by(store, new)
            keys = [key for key in linked.get(old, ()) if key not in named]
            if not keys or new in (old, base):
                continue
            if result := patch(new):
                works = contributions(store, snapshots, old, keys)
                authors = {one.author for one in map(store.objects.commit, (old, new)) if one}
                is_kept = amended or old in squashed or len(authors) == 1
                holds = Contribution.may_be_in if is_kept else Contribution.is_found_in
                keys = [key for key in keys if holds(works[key], result)]
                if amended and not all(work.is_whole_in(result) for work in works.values()):
                    drop_tip(tracker.state, old)
            anchor(store, new, keys)


def outdated_trailers(tracker: Tracker, source: str, status: Status) -> list[str]:
    """Those that come with the message of the commit `source`, but without their work."""
    snapshots = tracker.snapshots
    with tracker.store() as store:
        found, keys = store.objects.commit(source), _named_by(store, source)
        if not (found and keys and status.staged):
            return []
        holds, changes = Contribution.is_found_in, status.staged
        if status.head and commit_may_amend():
            if not (amended := patch_of(tracker.repo, snapshots, status.head)):
                return []
            holds, changes = Contribution.may_be_in, dict(amended.changes)
            for path, change in status.staged.items():
                changes[path] = Difference(changes.get(path, change).old, change.new)
        works, result = contributions(store, snapshots, found.oid, keys), Patch(snapshots, changes)
        return [key for key in keys if not holds(works[key], result)]


def rebased_commits(tracker: Tracker, old_tip: str, new_tip: str) -> list[tuple[str, str]]:
    """Each commit that a rebase copied, with its copy: both have one author, date and subject."""

    def by_identity(base: str, tip: str) -> dict[tuple[str, str], list[str]]:
        commits = commits_between(tracker.repo, base, tip, MOST_COMMITS)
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


def _named_by(store: Store, commit: str) -> list[str]:
    found = store.objects.commit(commit)
    return ids.ids_in_message(found.message) if found else []
