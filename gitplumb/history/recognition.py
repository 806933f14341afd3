"""Recognising a checkpoint's lines in a commit that does not name it.

A forge's squash drops trailers, and a rebase or cherry-pick leaves anchors behind.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gitplumb.checkpoints import ids
from gitplumb.checkpoints.additions import AGENT, Attribution
from gitplumb.checkpoints.reader import Checkpoint
from gitplumb.git.log import Change, Logged, changes, shallow_commits, walk
from gitplumb.git.objects import Commit
from gitplumb.history.shelf import Shelf
from gitplumb.lines import TELLING, digest, is_binary, split_lines, weight

# The weight of matching lines that it takes, by the share of a checkpoint's lines that are there.
_ENOUGH = ((1.0, 12), (0.5, 24), (0.0, 160))
_CLOCK_SKEW = 60
_DAY = 86400


class Copies(NamedTuple):
    certain: list[str]
    doubtful: list[str]  # they share lines with the commit, too few to tell


class _Content(NamedTuple):
    blob: str
    digests: set[str]
    fresh: dict[str, int]  # the weights of the lines that the parent lacks, except weightless ones


def agent_digests(attribution: Attribution | None, path: str) -> set[str]:
    lines = attribution.files[path].lines if attribution and path in attribution.files else []
    return {line.digest for line in lines if line.author.kind == AGENT}


def commit_time(commit: Commit) -> int:
    seconds = commit.committer.rpartition("> ")[2].partition(" ")[0]
    return int(seconds) if seconds.isdecimal() else 0


def recognise(
    shelf: Shelf, commits: Sequence[Commit], named: Mapping[str, Sequence[str]]
) -> dict[str, Copies]:
    """For each commit, the checkpoints beyond those in `named` whose lines it brought."""
    cut = shallow_commits(shelf.repo)
    commits = [commit for commit in commits if commit.oid not in cut]
    changed = changes(shelf.repo, [commit.oid for commit in commits])
    suspects = {}
    for commit in commits:
        comparison = _Comparison(shelf, changed[commit.oid], named[commit.oid])
        latest = commit_time(commit) + _CLOCK_SKEW
        if found := [one for one in comparison.suspects() if _began(shelf, one) <= latest]:
            suspects[commit.oid] = comparison, found
    if not suspects:
        return {}
    oldest = min(_began(shelf, one) for _, found in suspects.values() for one in found)
    recent = walk(shelf.repo, suspects, f"--max-age={max(0, int(oldest) - _DAY)}")
    graph = {one.oid: one for one in recent}
    copies = {}
    for oid, (comparison, found) in suspects.items():
        spent = _linked_before(shelf, graph, oid)
        copies[oid] = comparison.judge([one for one in found if one.id not in spent])
    return copies


class _Comparison:
    """One commit's new lines, against checkpoints."""

    def __init__(self, shelf: Shelf, changed: Sequence[Change], named: Sequence[str]) -> None:
        self._shelf = shelf
        self._changes = {change.path: change for change in changed if change.new}
        self._named = named
        self._contents: dict[str, _Content] = {}

    def suspects(self) -> list[Checkpoint]:
        """The checkpoints that wrote a new line which no named one accounts for, newest first."""
        names = [n for n in self._shelf.index.touching(self._changes) if n not in self._named]
        linked = self._shelf.load(self._named)
        if not names or not all(map(self._shelf.attribution, linked)):
            return []
        for checkpoint in linked:
            self._account_for(checkpoint)
        return [one for one in self._shelf.load(names) if self._shared(one)]

    def judge(self, suspects: Iterable[Checkpoint]) -> Copies:
        """Of two checkpoints with the same lines, such as a redone attempt, the newer has them."""
        certain: list[Checkpoint] = []
        doubtful = []
        for checkpoint in suspects:
            if self._is_copied(checkpoint):
                certain.append(checkpoint)
                self._account_for(checkpoint)
            else:
                doubtful.append(checkpoint)
        # Later commits of a squashed branch may leave little of an earlier one.
        strands = {strand for checkpoint in certain for strand in _strands(checkpoint)}
        doubtful = [one for one in doubtful if self._shared(one)]
        certain += [one for one in doubtful if strands & _strands(one) and self._evidence(one)]
        names = [one.id for one in certain]
        return Copies(names, [one.id for one in doubtful if one.id not in names])

    def _is_copied(self, checkpoint: Checkpoint) -> bool:
        attribution = self._shelf.attribution(checkpoint)
        assert attribution
        recorded = present = 0
        same_files = True
        for path, file in attribution.files.items():
            digests, content = agent_digests(attribution, path), self._content(path)
            recorded += len(digests)
            present += len(digests & content.digests)
            same_files &= content.blob == file.blob
        evidence = self._evidence(checkpoint)
        enough = any(present >= share * recorded and evidence >= least for share, least in _ENOUGH)
        return enough or (same_files and evidence > 0)

    def _evidence(self, checkpoint: Checkpoint) -> int:
        return sum(heft for heft in self._shared(checkpoint) if heft >= TELLING)

    def _shared(self, checkpoint: Checkpoint) -> list[int]:
        """The weights of the commit's new lines that the checkpoint's agents wrote too."""
        return [
            self._content(path).fresh[line]
            for path, digests in self._written(checkpoint)
            for line in digests & self._content(path).fresh.keys()
        ]

    def _account_for(self, checkpoint: Checkpoint) -> None:
        for path, digests in self._written(checkpoint):
            for line in digests:
                self._content(path).fresh.pop(line, None)

    def _written(self, checkpoint: Checkpoint) -> list[tuple[str, set[str]]]:
        attribution = self._shelf.attribution(checkpoint)
        paths = attribution.files.keys() & self._changes.keys() if attribution else ()
        return [(path, agent_digests(attribution, path)) for path in paths]

    def _content(self, path: str) -> _Content:
        if path not in self._contents:
            _, old, new, _ = self._changes.get(path, Change(path, "", ""))
            blobs = (one.data if one else b"" for one in self._shelf.objects.read_many([old, new]))
            before, after = (set() if is_binary(b) else set(split_lines(b)) for b in blobs)
            fresh = {digest(line): w for line in after - before if (w := weight(line))}
            self._contents[path] = _Content(new, set(map(digest, after)), fresh)
        return self._contents[path]


def _strands(checkpoint: Checkpoint) -> set[tuple[str, str]]:
    """Its sessions, each with the branch that it worked on."""
    return {(session.id, str(session.metadata.get("branch"))) for session in checkpoint.sessions}


def _began(shelf: Shelf, checkpoint: Checkpoint) -> float:
    """When the checkpoint's lines were first committed."""
    own = (shelf.objects.commit(oid) for oid in shelf.index.anchors(checkpoint.id)[:1])
    times = [session.created or 0 for session in checkpoint.sessions]
    return min([*times, *(commit_time(commit) for commit in own if commit)], default=0)


def _linked_before(shelf: Shelf, graph: Mapping[str, Logged], commit: str) -> set[str]:
    """The checkpoints of the commit's ancestors: their lines came in there, not here."""
    linked: set[str] = set()
    seen, waiting = {commit}, [commit]
    while waiting:
        if one := graph.get(waiting.pop()):
            linked.update(ids.ids_in_message(one.message), shelf.index.anchored_to(one.oid))
            waiting += [parent for parent in one.parents if parent not in seen]
            seen.update(one.parents)
    return linked
