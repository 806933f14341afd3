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
from gitplumb.lines import is_binary, weight

_TELLING = 5  # lighter lines, such as `end` or `else:`, are no evidence
_SURELY_MOVED = 40  # what `git blame -C` asks for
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
    rest: str  # the blob that was left of it
    kind: str  # "moved", "renamed", "split" for a rename over two commits, or "reverted"


def earlier_places(
    shelf: Shelf, commits: Mapping[str, Commit], asked: Mapping[Source, Sequence[BlamedLine]]
) -> dict[int, Place]:
    """By the lines' present numbers."""
    sources = [source for source in asked if len(commits[source.commit].parents) == 1]
    nearby = {s.commit: _nearby(shelf, commits[s.commit]) for s in sources if not s.previous}
    wanted = [*(s.commit for s in sources), *(oid for around in nearby.values() for oid in around)]
    changed = changes(shelf.repo, [*dict.fromkeys(wanted)])
    places: dict[int, Place] = {}
    for source in sources:
        around = {} if source.previous else nearby[source.commit]
        likely: list[_Donor] = []
        others: list[_Donor] = []
        for donor in _donors(source, commits[source.commit], around, changed):
            is_likely = donor.path == source.path or shelf.index.has_lines_of(donor.path)
            (likely if is_likely else others).append(donor)
        found: dict[int, Place] = {}
        # A partial clone would fetch each file that is read.
        for donor in (likely if is_partial(shelf.repo) else likely + others)[:_MOST_DONORS]:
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


def _donors(
    source: Source,
    commit: Commit,
    around: Mapping[str, str],
    changed: Mapping[str, Sequence[Change]],
) -> Iterator[_Donor]:
    for oid in re.findall(r"(?m)^This reverts commit ([0-9a-f]{40,64})\b", commit.message):
        yield _Donor(f"{oid}^", source.path, f"{oid}:{source.path}", "reverted")
    for change in changed[commit.oid]:
        if change.old:
            kind = "moved" if change.new or source.previous else "renamed"
            yield _Donor(commit.parents[0], change.old_path, change.new, kind)
    for oid, revision in around.items():
        yield from (_Donor(revision, c.path, "", "split") for c in changed[oid] if not c.new)


def _from_donor(
    shelf: Shelf, source: Source, asked: Sequence[BlamedLine], donor: _Donor
) -> dict[int, Place]:
    """By the lines' numbers in `source`."""
    old = shelf.objects.blob(f"{donor.revision}:{donor.path}") or b""
    least = _TELLING if donor.kind == "moved" else 0
    if is_binary(old) or not any(weight(one.text) >= least and one.text in old for one in asked):
        return {}
    names = donor.rest, source.previous, f"{source.commit}:{source.path}"
    rest, before, after = (one.data if one else b"" for one in shelf.objects.read_many(names))
    if donor.kind == "moved" and rest == after:
        rest = before = b""  # within one file, two diffs may disagree on which part moved
    lost, gained = added_lines(rest, old), added_lines(before, after)
    pairs = pair(lost, gained, {"moved": _SURELY_MOVED, "reverted": 1}.get(donor.kind, _TELLING))
    shared = sum(lost[index].weight for index in pairs.values())
    shares = [2 * shared >= sum(mark.weight for mark in side) for side in (lost, gained)]
    if donor.kind == "split" and not all(shares):
        return {}
    sure = donor.kind != "renamed" or shared >= _SURELY_MOVED or any(shares)
    return {
        number: Place(donor.revision, donor.path, lost[index].number, sure)
        for number, index in pairs.items()
    }
