"""Where lines were before a commit that only moved them or brought them back.

`git blame` follows a rename only if one commit holds both halves and most of the file.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gitplumb.git.blame import BlamedLine, Source
from gitplumb.git.log import Change, changes, following_commits
from gitplumb.git.objects import Commit
from gitplumb.git.partial import is_partial
from gitplumb.history.matching import added_lines, pair
from gitplumb.history.shelf import Shelf
from gitplumb.lines import DISTINCTIVE, TELLING, is_binary, weight

_SURELY_RENAMED = 4 * DISTINCTIVE  # unrelated files share a few imports
_NEARBY = 20  # commits, on each side, in which to look for the other half of a rename
_MOST_DONORS = 30


class Place(NamedTuple):
    revision: str
    path: str
    number: int
    sure: bool  # otherwise the two files may share the line by chance


class _Donor(NamedTuple):
    """A file that lost lines."""

    revision: str  # which still has them
    path: str
    whole: str  # its blob there
    rest: str  # and what was left of that
    kind: str  # "moved", "renamed", "split" for a rename over two commits, or "reverted"


def earlier_places(
    shelf: Shelf, commits: Mapping[str, Commit], asked: Mapping[Source, Sequence[BlamedLine]]
) -> dict[int, Place]:
    """By the lines' present numbers."""
    sources = [source for source in asked if len(commits[source.commit].parents) == 1]
    nearby = {s.commit: _nearby(shelf, commits[s.commit]) for s in sources if not s.previous}
    wanted = [*(s.commit for s in sources), *(oid for around in nearby.values() for oid in around)]
    undone = (oid for source in sources for oid in _reverted(commits[source.commit]))
    wanted += [oid for oid in undone if (one := shelf.objects.commit(oid)) and one.oid == oid]
    changed = changes(shelf.repo, [*dict.fromkeys(wanted)])
    places: dict[int, Place] = {}
    partial = is_partial(shelf.repo)
    for source in sources:
        around = {} if source.previous else nearby[source.commit]
        likely: list[_Donor] = []
        others: list[_Donor] = []
        for donor in _donors(source, commits[source.commit], around, changed):
            is_likely = donor.path == source.path or shelf.index.has_lines_of(donor.path)
            (likely if is_likely else others).append(donor)
        found: dict[int, Place] = {}
        # A partial clone would fetch each file that is read.
        for donor in (likely if partial else likely + others)[:_MOST_DONORS]:
            for number, place in _from_donor(shelf, source, asked[source], donor).items():
                if number not in found or place.sure > found[number].sure:
                    found[number] = place
        lines = (line for line in asked[source] if line.source_number in found)
        places |= {line.number: found[line.source_number] for line in lines}
    return places


def _nearby(shelf: Shelf, commit: Commit) -> dict[str, str]:
    """The commits around one, each with a revision that has what it deleted."""
    later = following_commits(shelf.repo, commit.oid)[:_NEARBY]
    around = dict.fromkeys(later, commit.parents[0])
    earlier = shelf.objects.commit(commit.parents[0])
    while earlier and earlier.parents and len(around) < len(later) + _NEARBY:
        around[earlier.oid] = earlier.parents[0]
        earlier = shelf.objects.commit(earlier.parents[0])
    return around


def _reverted(commit: Commit) -> list[str]:
    return re.findall(r"(?m)^This reverts commit ([0-9a-f]{40}|[0-9a-f]{64})\b", commit.message)


def _donors(
    source: Source,
    commit: Commit,
    around: Mapping[str, str],
    changed: Mapping[str, Sequence[Change]],
) -> Iterator[_Donor]:
    for oid in _reverted(commit):
        undone = [change for change in changed.get(oid, ()) if change.old]
        if oid in changed and not undone:  # a merge, which lists no changes
            sides = f"{oid}^:{source.path}", f"{oid}:{source.path}"
            yield _Donor(f"{oid}^", source.path, *sides, "reverted")
        # The file may have been renamed since.
        for change in [change for change in undone if change.old_path == source.path] or undone:
            yield _Donor(f"{oid}^", change.old_path, change.old, change.new, "reverted")
    for change in changed[commit.oid]:
        if change.old:
            kind = "moved" if change.new or source.previous else "renamed"
            yield _Donor(commit.parents[0], change.old_path, change.old, change.new, kind)
    for oid, revision in around.items():
        for path in (change.path for change in changed[oid] if not change.new):
            yield _Donor(revision, path, f"{revision}:{path}", "", "split")


def _from_donor(
    shelf: Shelf, source: Source, asked: Sequence[BlamedLine], donor: _Donor
) -> dict[int, Place]:
    """By the lines' numbers in `source`."""
    old = shelf.objects.blob(donor.whole) or b""
    shared_weights = [weight(one.text) for one in asked if one.text in old]
    is_telling = max(shared_weights, default=0) >= TELLING
    # A trivial line that is asked about alone may be part of a stretch that moved.
    is_alone = len(shared_weights) == len(asked)
    if is_binary(old) or not (is_telling or is_alone or donor.kind != "moved"):
        return {}
    names = donor.rest, source.previous, f"{source.commit}:{source.path}"
    rest, before, after = (one.data if one else b"" for one in shelf.objects.read_many(names))
    if donor.kind == "moved" and rest == after and is_telling:
        rest = before = b""  # within one file, two diffs may disagree on which part moved
    lost, gained = added_lines(rest, old), added_lines(before, after)
    pairs = pair(lost, gained, {"moved": DISTINCTIVE, "reverted": 1}.get(donor.kind, TELLING))
    shared = sum(lost[index].weight for index in pairs.values())
    shares = [shared / max(1, sum(mark.weight for mark in side)) for side in (lost, gained)]
    if donor.kind == "split" and min(shares) < 0.5:
        return {}
    enough = DISTINCTIVE if max(shares) >= 0.75 else _SURELY_RENAMED
    sure = donor.kind in ("moved", "reverted") or shared >= enough
    return {
        number: Place(donor.revision, donor.path, lost[index].number, sure)
        for number, index in pairs.items()
    }
