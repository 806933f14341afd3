"""Who wrote each line of a file. When the evidence is not clear, the answer is `unknown`."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from gitplumb.checkpoints.additions import AGENT, HUMAN, UNKNOWN, Attribution, FileLines, Line
from gitplumb.checkpoints.reader import Checkpoint
from gitplumb.errors import GitplumbError, NotFound
from gitplumb.git.blame import BlamedLine, Source, blame
from gitplumb.git.log import shallow_commits
from gitplumb.git.objects import Commit, GitObject
from gitplumb.git.repository import GitError, Repository
from gitplumb.history.links import Links, links_of
from gitplumb.history.matching import Mark, added_lines, pair
from gitplumb.history.moves import Place, earlier_places
from gitplumb.history.recognition import agent_digests
from gitplumb.history.shelf import Shelf
from gitplumb.lines import digest, is_binary, split_lines
from gitplumb.text import counted

_MOST_MOVES = 10  # of one line


class Verdict(NamedTuple):
    author: str
    reason: str = ""  # for a line that is not an agent's
    checkpoint_id: str | None = None
    session_id: str | None = None
    prompt: str | None = None
    turn: int | None = None  # known only from line data
    call_id: str = ""


class Origin(NamedTuple):
    line: BlamedLine
    commit: Commit | None
    verdict: Verdict


def repository_of(name: str) -> Repository:
    """The repository that holds a file, which may be a submodule of the one that we are in."""
    folder = os.path.dirname(name)
    elsewhere = os.path.isdir(folder) and "GIT_DIR" not in os.environ
    return Repository.find(os.path.abspath(folder) if elsewhere else None)


def path_in(repo: Repository, name: str) -> str:
    """A path as the user gave it, from the root of the repository."""
    if repo.bare:
        return name
    folder, last = os.path.split(os.path.abspath(name))
    path = os.path.relpath(os.path.join(os.path.realpath(folder), last), repo.root)
    if path.split(os.sep)[0] == os.pardir:
        raise GitplumbError(
            f"{name} is outside this repository", hint=f"name a file in {repo.root}"
        )
    return path


def origins(shelf: Shelf, path: str, number: int | None = None) -> list[Origin]:
    """The origin of every line of the file at `path`, or of one."""
    found = _judged(shelf, _blamed(shelf.repo, path, number))
    try:
        return _followed(shelf, found, _MOST_MOVES)
    except GitError as error:  # as in a partial clone that is offline
        shelf.warn(f"moved lines could not be followed: {error.message}")
        return found


def _followed(shelf: Shelf, judged: Sequence[Origin], moves_left: int) -> list[Origin]:
    """Moving a line, or reverting its removal, does not make one its author."""
    found = {origin.line.number: origin for origin in judged}
    commits, asked = {}, defaultdict(list)
    for line, commit, verdict in found.values() if shelf.here and moves_left else ():
        if commit and commit.parents and verdict.author != AGENT:
            commits[commit.oid] = commit
            asked[line.source].append(line)
    by_file: defaultdict[tuple[str, str], dict[int, Place]] = defaultdict(dict)
    for number, place in earlier_places(shelf, commits, asked).items():
        by_file[place.revision, place.path][number] = place
    for (revision, path), places in by_file.items():
        wanted = {place.number for place in places.values()}
        then = blame(shelf.repo, path, min(wanted) if len(wanted) == 1 else None, revision)
        earlier = _judged(shelf, [one for one in then if one.number in wanted])
        by_number = {one.line.number: one for one in _followed(shelf, earlier, moves_left - 1)}
        for number, place in places.items():
            first, present = by_number[place.number], found[number]
            if first.verdict.author == present.verdict.author:
                continue
            if place.sure:
                found[number] = first._replace(line=first.line._replace(number=number))
            elif present.verdict.author == HUMAN:
                doubt = Verdict(UNKNOWN, f"the line may have come from {path}")
                found[number] = present._replace(verdict=doubt)
    return list(found.values())


def _judged(shelf: Shelf, lines: Sequence[BlamedLine]) -> list[Origin]:
    by_source = defaultdict(list)
    for line in lines:
        by_source[line.source].append(line)
    sources = [source for source in by_source if source.commit]
    found = shelf.objects.read_many({source.commit for source in sources})
    commits = {one.oid: Commit.parse(one) for one in found if one}

    known: dict[str, set[str]] = {}

    def resembles_agent_work(commit: Commit) -> bool:
        for source in (source for source in sources if source.commit == commit.oid):
            if source.path not in known:
                others = map(shelf.attribution, shelf.load(shelf.index.touching([source.path])))
                known[source.path] = {d for one in others for d in agent_digests(one, source.path)}
            if any(digest(line.text) in known[source.path] for line in by_source[source]):
                return True
        return False

    links = links_of(shelf, list(commits.values()), resembles_agent_work)
    cut = shallow_commits(shelf.repo)
    verdicts: dict[int, Verdict] = {}
    for source in sources:
        case = _Case(shelf, source, links[source.commit], source.commit in cut)
        verdicts |= case.decide(by_source[source])
    uncommitted = Verdict(UNKNOWN, "the line is not committed yet")
    return [
        Origin(line, commits.get(line.source.commit), verdicts.get(line.number, uncommitted))
        for line in lines
    ]


def _blamed(repo: Repository, path: str, number: int | None) -> list[BlamedLine]:
    place = os.path.join(repo.root, path)
    if repo.bare or os.path.islink(place):
        return blame(repo, path, number)
    if not os.path.isfile(place):
        what = "a folder" if os.path.isdir(place) else "not a file in the work tree"
        raise NotFound(f"{path} is {what}", hint="name a file; `git ls-files` lists them")
    with open(place, "rb") as file:
        content = file.read()
    if is_binary(content):
        raise GitplumbError(
            f"{path} is a binary file, which has no lines",
            hint="find its commit with `git log`, and pass that to `gitplumb checkpoint explain`",
        )
    texts = split_lines(content)
    if number and number > len(texts):
        raise GitplumbError(
            f"{path} has {counted(len(texts), 'line')}, so there is no line {number}",
            hint="give a line number in that range",
        )
    try:
        return blame(repo, path, number)
    except GitError:
        if repo.ask("rev-parse", "--verify", "--quiet", f"HEAD:{path}"):
            raise
    new = [BlamedLine(n, text, Source("", path, ""), n) for n, text in enumerate(texts, 1)]
    return new[number - 1 : number] if number else new


class _Case:
    """The lines that one commit added to one file, and what its checkpoints say about them."""

    def __init__(self, shelf: Shelf, source: Source, links: Links, shallow: bool) -> None:
        self._shelf, self._source, self._links, self._shallow = shelf, source, links, shallow
        self._doubts: dict[int, Verdict] = {}
        self._denied: set[int] = set()  # recorded as written by no session

    def decide(self, lines: Sequence[BlamedLine]) -> dict[int, Verdict]:
        """An agent's claim wins, the newest first. Then any doubt. What is left is the human's."""
        digests = {line.source_number: digest(line.text) for line in lines}
        claims: dict[int, Verdict] = {}
        for checkpoint in self._links.checkpoints:
            if open_lines := {n: d for n, d in digests.items() if n not in claims}:
                attribution = self._shelf.attribution(checkpoint)
                if attribution:
                    claims |= self._from_line_data(checkpoint, attribution, open_lines)
                else:
                    claims |= self._from_edit_calls(checkpoint, set(open_lines))
        for checkpoint in self._shelf.load(self._links.copies.doubtful):
            written = agent_digests(self._shelf.attribution(checkpoint), self._source.path)
            alike = [number for number, line in digests.items() if line in written]
            self._doubt(alike, checkpoint.id, "a session wrote such a line in another commit")
        return {
            line.number: claims.get(line.source_number) or self._unclaimed(line.source_number)
            for line in lines
        }

    def _unclaimed(self, number: int) -> Verdict:
        links = self._links
        if number in self._doubts:
            return self._doubts[number]
        if links.dangling:
            reason = self._shelf.failures[links.dangling[0]].message
            self._shelf.warn(reason)
            return Verdict(UNKNOWN, reason, links.dangling[0])
        if number not in self._denied:
            if self._shallow:
                return Verdict(UNKNOWN, "history is cut off here; run `git fetch --unshallow`")
            anchors = (self._shelf.index.anchors(one.id)[:1] for one in links.checkpoints)
            # Line data that was made for this commit would have listed a line that it added.
            if links.checkpoints and (
                [self._source.commit] in anchors or number not in self._added_numbers
            ):
                reason = "the commit's line data does not cover the line"
                return Verdict(UNKNOWN, reason, links.checkpoints[0].id)
        if links.checkpoints:
            return Verdict(HUMAN, "none of the commit's sessions wrote the line")
        return Verdict(HUMAN, "the commit has no checkpoint")

    def _from_line_data(
        self, checkpoint: Checkpoint, attribution: Attribution, digests: dict[int, str]
    ) -> dict[int, Verdict]:
        claims = {}
        for file in self._recorded_files(attribution, set(digests.values())):
            paired = self._paired(checkpoint, file, digests)
            not_human = {line.digest for line in file.lines if line.author.kind != HUMAN}
            for number, line in digests.items():
                author = paired[number].author if number in paired else None
                if author and author.kind == AGENT:
                    turn = attribution.turns.get((author.session_id, author.turn))
                    prompt = turn.prompt if turn else None
                    where = checkpoint.id, author.session_id, prompt, author.turn, author.call_id
                    claims[number] = Verdict(AGENT, "", *where)
                elif author and author.kind == HUMAN:
                    self._denied.add(number)
                elif author:
                    self._doubt([number], checkpoint.id, "capture could not tell who wrote it")
                elif line in not_human:
                    self._doubt([number], checkpoint.id, "several lines are alike")
        return claims

    def _recorded_files(self, attribution: Attribution, digests: set[str]) -> Iterator[FileLines]:
        """The file's record; else those of files that were renamed before a squash or rebase."""
        if self._source.path in attribution.files:
            yield attribution.files[self._source.path]
            return
        for path, file in attribution.files.items():
            alike = any(line.digest in digests for line in file.lines)
            if alike and not self._shelf.objects.read(f"{self._source.commit}:{path}"):
                yield file

    def _paired(
        self, checkpoint: Checkpoint, file: FileLines, digests: dict[int, str]
    ) -> dict[int, Line]:
        by_number = {line.number: line for line in file.lines}
        # This spares reading the file as of each commit.
        made_for_it = self._shelf.index.anchors(checkpoint.id)[:1] == [self._source.commit]
        fits = all(n in by_number and by_number[n].digest == line for n, line in digests.items())
        if (made_for_it and fits) or file.blob == self._blob.oid:
            return by_number
        if self._shallow:
            return {}
        recorded = [Mark(line.number, line.digest) for line in file.lines]
        return {n: file.lines[index] for n, index in pair(recorded, self._added).items()}

    def _from_edit_calls(self, checkpoint: Checkpoint, numbers: set[int]) -> dict[int, Verdict]:
        # Adapters are slow to import, and line data makes them needless.
        from gitplumb.history.conversation import Conversation
        from gitplumb.history.edits import Version, writers

        version = Version(self._source.path, self._blob.oid, self._blob.data, self._added)
        claims: dict[int, Verdict] = {}
        for session in reversed(checkpoint.sessions):
            if wanted := numbers - claims.keys():
                found = writers(Conversation(self._shelf, checkpoint, session), version, wanted)
                for number in wanted & found.keys():
                    call_id, prompt = found[number]
                    where = checkpoint.id, session.id, prompt, None, call_id
                    claims[number] = Verdict(AGENT, "", *where)
        reason = "the checkpoint has no line data, and no edit call explains the line"
        self._doubt(list(numbers - claims.keys()), checkpoint.id, reason)
        return claims

    def _doubt(self, numbers: Sequence[int], checkpoint_id: str, reason: str) -> None:
        for number in numbers:
            self._doubts.setdefault(number, Verdict(UNKNOWN, reason, checkpoint_id))

    @cached_property
    def _blob(self) -> GitObject:
        found = self._shelf.objects.read(f"{self._source.commit}:{self._source.path}")
        return found or GitObject("none", "blob", b"")

    @cached_property
    def _added(self) -> list[Mark]:
        return added_lines(self._shelf.objects.blob(self._source.previous) or b"", self._blob.data)

    @cached_property
    def _added_numbers(self) -> set[int]:
        return {mark.number for mark in self._added}
