"""From a commit to its checkpoints, by trailer, anchor or content, and back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitplumb.checkpoints import ids
from gitplumb.checkpoints.reader import Checkpoint
from gitplumb.errors import NotFound
from gitplumb.git.log import walk
from gitplumb.git.objects import Commit
from gitplumb.history.recognition import Copies, recognise
from gitplumb.history.shelf import Shelf

# Entire's own branches carry trailers too.
CODE_REFS = ("--exclude=entire/*", "--branches", "--exclude=*/entire/*", "--remotes", "--tags")
_MONTH = 30 * 86400


class Links(NamedTuple):
    checkpoints: list[Checkpoint]  # newest first
    dangling: list[str]  # named by a trailer, but not to be had
    copies: Copies  # what the commit's content added to, or hints at beyond, the named ones


def links_of(
    shelf: Shelf, commits: Sequence[Commit], worth_a_look: Callable[[Commit], bool] | None = None
) -> dict[str, Links]:
    """The links of each commit. `worth_a_look` can spare some the comparison of content."""
    trailers = {commit.oid: ids.ids_in_message(commit.message) for commit in commits}
    in_trailers = [name for names in trailers.values() for name in names]
    shelf.obtain(in_trailers)
    companions = list(shelf.reader.companions(shelf.load(in_trailers)))
    shelf.obtain(companions)
    for failure in filter(None, map(shelf.failures.get, companions)):
        if not isinstance(failure, NotFound):
            shelf.warn(failure.message)
    if not all(names or shelf.index.anchored_to(oid) for oid, names in trailers.items()):
        shelf.catch_up()
    named = {oid: [*names, *shelf.index.anchored_to(oid)] for oid, names in trailers.items()}
    shelf.load(name for names in named.values() for name in names)

    # A checkpoint that was made for this very commit already says who wrote all of it.
    rewritten = [
        commit
        for commit in commits
        if shelf.index
        and all(shelf.index.anchors(name)[:1] != [commit.oid] for name in named[commit.oid])
        and (worth_a_look is None or worth_a_look(commit))
    ]
    recognised = recognise(shelf, rewritten, named)
    links = {}
    for oid, names in named.items():
        copies = recognised.get(oid, Copies([], []))
        dangling = [name for name in trailers[oid] if name not in shelf.here]
        links[oid] = Links(shelf.load([*names, *copies.certain]), dangling, copies)
    return links


def commits_of(shelf: Shelf, checkpoint: Checkpoint) -> list[str]:
    """The commits on any branch that the checkpoint belongs to; failing those, its anchors."""
    head = ["HEAD"] if shelf.objects.commit("HEAD") else []
    search = (*CODE_REFS, "--fixed-strings", f"--grep={checkpoint.id}")

    def carrying(*limit: str) -> list[str]:
        found = walk(shelf.repo, head, *search, *limit)
        return [one.oid for one in found if checkpoint.id in ids.ids_in_message(one.message)]

    anchors = shelf.index.anchors(checkpoint.id)
    # A commit is hardly older than its checkpoint, and a long history is slow to search.
    commits = carrying(f"--max-age={max(0, int(checkpoint.created or 0) - _MONTH)}")
    if others := [oid for oid in anchors if oid not in commits and shelf.objects.commit(oid)]:
        excluded = ("--not", *CODE_REFS, *head, "--not")
        abandoned = {one.oid for one in walk(shelf.repo, others, *excluded)}
        commits += [oid for oid in others if oid not in abandoned]
    return commits or carrying() or anchors
