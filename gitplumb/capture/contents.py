"""A commit's changed lines with their owners."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from gitplumb.capture import owners
from gitplumb.capture.ledger import hunks, line_owners
from gitplumb.capture.owners import HUMAN, Owner
from gitplumb.capture.snapshots import MARKER, Snapshots
from gitplumb.capture.state import CommitRecord, CommittedFile, Version
from gitplumb.git.repository import Repository
from gitplumb.git.worktree import Content, Difference, renames
from gitplumb.lines import align, digest


def new_record(parent: str, branch: str, files: dict[str, CommittedFile]) -> CommitRecord:
    return CommitRecord(
        checkpoint_id="",
        parent=parent,
        commit="",
        branch=branch,
        files=files,
        folded=[],
        parts={},
        stale=True,
        errors=[],
    )


def renamed_files(
    repo: Repository, changes: Mapping[str, Difference], parent: str, commit: str | None
) -> dict[str, str]:
    possible = all(any(not change[side] for change in changes.values()) for side in (0, 1))
    found = renames(repo, parent, commit) if possible else {}
    return {new: old for new, old in found.items() if new in changes and old in changes}


def committed_files(
    snapshots: Snapshots,
    versions: Mapping[str, Version],
    renamed: Mapping[str, str],
    other_parents: Sequence[str] = (),
) -> dict[str, CommittedFile]:
    files = {}
    sources = set(renamed.values())
    for path, version in versions.items():
        if path in sources:
            movers = sorted({owner for _, owner in version["removed"]})
            files[path] = CommittedFile(content="", added=[], removed=[], other=movers)
        else:
            merged = [snapshots.content_at(parent, path) for parent in other_parents]
            files[path] = _changes(snapshots, versions[renamed.get(path, path)], version, merged)
    return files


def _changes(
    snapshots: Snapshots, source: Version, version: Version, merged: Sequence[Content]
) -> CommittedFile:
    old, new = snapshots.lines(source["base"]), snapshots.lines(version["content"])
    brought = {index for other in merged for index in align(snapshots.lines(other), new)}
    writers = line_owners(version)
    removers: defaultdict[str, list[Owner]] = defaultdict(list)
    for key, owner in source["removed"]:
        removers[key].append(owner)
    file = CommittedFile(content=version["content"], added=[], removed=[], other=[])
    for lost, gained in hunks(align(old, new), len(old), len(new)):
        for index in gained:
            if new[index].startswith(MARKER):
                file["other"].append(writers.get(index, HUMAN))
            elif index not in brought:
                file["added"].append((index + 1, digest(new[index]), writers.get(index, HUMAN)))
        for step, index in enumerate(lost):
            if claims := removers.get(digest(old[index])):
                removal = claims.pop(), False
            elif gained:
                removal = writers.get(gained[min(step, len(gained) - 1)], HUMAN), True
            else:
                removal = HUMAN, False
            if old[index].startswith(MARKER):
                file["other"].append(removal[0])
            elif not merged:
                file["removed"].append(removal)
    return file


def owners_of(file: CommittedFile) -> set[Owner]:
    """Everyone with a part in the file's change. To replace a line counts through the new one."""
    removers = (owner for owner, replaced in file["removed"] if not replaced)
    return {*(line[2] for line in file["added"]), *removers, *file["other"]}


def all_owners(record: CommitRecord) -> Iterator[Owner]:
    for file in record["files"].values():
        yield from owners_of(file)


def open_parts(record: CommitRecord) -> list[str]:
    """The sessions whose present turn may add to the commit's checkpoint."""
    return [key for key, part in record["parts"].items() if not part.get("closed")]


def linked_sessions(record: CommitRecord, resolve: Callable[[Owner], Owner]) -> list[str]:
    found = filter(owners.links, map(resolve, all_owners(record)))
    return sorted({owners.session_of(owner) for owner in found})
