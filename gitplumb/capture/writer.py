"""Turning a commit's record and its sessions into a checkpoint."""

import time
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitplumb import __version__
from gitplumb.capture import owners
from gitplumb.capture.contents import owners_of
from gitplumb.capture.owners import HUMAN, Owner
from gitplumb.capture.sessions import Session
from gitplumb.capture.state import CommitRecord, CommittedFile, Mark
from gitplumb.capture.transcripts import Transcripts, store_transcripts
from gitplumb.checkpoints import additions, ids, layout
from gitplumb.checkpoints.reader import Reader
from gitplumb.checkpoints.store import Location, Store
from gitplumb.files import Json
from gitplumb.git.objects import Entry, Objects, Tree
from gitplumb.git.worktree import blob_of
from gitplumb.redact.redactor import Redactor
from gitplumb.times import format_time

# The transcript has a longer prompt whole.
_LONGEST_PROMPT = 200_000


class _Share(NamedTuple):
    """One session's part of a checkpoint, all but the time of writing."""

    session: Session
    transcripts: Transcripts
    folder: Tree
    metadata: Json


def write_checkpoint(
    store: Store,
    redactor: Redactor,
    record: CommitRecord,
    sessions: Sequence[Session],
    resolve: Callable[[Owner], Owner],
    identity: str | None = None,
    sign: bool = False,
) -> None:
    objects, checkpoint_id = store.objects, record["checkpoint_id"]
    files = {path: _resolved(file, resolve) for path, file in record["files"].items()}
    shares = [_share(store, redactor, record, files, session) for session in sessions]
    unclaimed = {
        path: {"blob": blob_of(file["content"]), "runs": _runs(file, "")}
        for path, file in files.items()
        if file["added"]
    }

    def build(place: Location) -> Entry:
        return objects.write_tree(_root_folder(objects, place, record, files, shares, unclaimed))

    members = {session.id for session in sessions}
    # Purging a session must never have to rewrite a checkpoint that does not hold it.
    parents = [
        previous.location.tip
        for share in shares
        if (previous := share.transcripts.previous)
        and previous.location.backend == ids.REFS_BACKEND
        and all(held.id in members for held in previous.sessions)
    ]
    subject = "Finalize transcript for Checkpoint" if store.locate(checkpoint_id) else "Checkpoint"
    trailers = [f"Entire-Session: {session.id}" for session in sessions]
    trailers += [f"Entire-Strategy: {layout.STRATEGY}"]
    trailers += dict.fromkeys(f"Entire-Agent: {s.agent.display_name}" for s in sessions)
    store.write(
        checkpoint_id,
        build,
        "\n".join([f"{subject}: {checkpoint_id}", "", *trailers]),
        create=True,
        parents=list(dict.fromkeys(parents)),
        identity=identity,
        sign=sign,
    )
    for share in shares:
        share.session.record["stored"] = share.transcripts.stored


def _root_folder(
    objects: Objects,
    place: Location,
    record: CommitRecord,
    files: dict[str, CommittedFile],
    shares: Sequence[_Share],
    unclaimed: Json,
) -> Tree:
    earlier = Reader(objects).checkpoint(place) if place.tree else None
    root = dict(earlier.folder) if earlier else {}
    slots = {held.id: (held.metadata, held.folder) for held in earlier.sessions} if earlier else {}
    tasks = objects.tree(root[layout.TASKS].oid if layout.TASKS in root else None)
    now = format_time(time.time())
    for share in shares:
        # What others added, such as a summary, stays.
        known = slots[share.session.id][0] if share.session.id in slots else {}
        created = known.get("created_at", now)
        metadata = known | share.metadata | {"created_at": created}
        metadata["initial_attribution"] = _totals(files, {share.session.id}, created)
        stored = {layout.METADATA: objects.write_blob(layout.encode_json(metadata))}
        slots[share.session.id] = metadata, share.folder | stored
        tasks |= share.transcripts.tasks
    sessions = list(slots.values())
    root |= {str(index): objects.write_tree(folder) for index, (_, folder) in enumerate(sessions)}
    if tasks:
        root[layout.TASKS] = objects.write_tree(tasks)
    summary = layout.root_metadata(
        earlier.metadata if earlier else {}, place.id, place.prefix, sessions
    )
    summary["combined_attribution"] = _totals(files, set(slots), sessions[0][0].get("created_at"))
    if record["branch"]:
        summary["branch"] = record["branch"]
    root[layout.METADATA] = objects.write_blob(layout.encode_json(summary))
    links = additions.links({"commits": [record["commit"]]}, additions.read(objects, root))
    root[layout.ADDITIONS] = additions.write(objects, links | {"files": unclaimed})
    return root


def _share(
    store: Store,
    redactor: Redactor,
    record: CommitRecord,
    files: dict[str, CommittedFile],
    session: Session,
) -> _Share:
    objects, part = store.objects, record["parts"][session.id]
    start, end = part["start"], part["end"] or session.position()
    touched: dict[str, set[int]] = {}
    for path, file in files.items():
        for owner in filter(owners.links, owners_of(file)):
            if owners.session_of(owner) == session.id:
                touched.setdefault(path, set()).add(owners.turn_of(owner))
    numbers = set(range(start["turn"] + 1, end["turn"] + 1)).union(*touched.values())
    turns = {n: turn for n in sorted(numbers or {end["turn"]}) if (turn := session.read_turn(n))}
    prompts = {n: redactor.text(turn["prompt"])[:_LONGEST_PROMPT] for n, turn in turns.items()}
    spoken = [prompt for prompt in prompts.values() if prompt]
    # Work left over from an earlier turn is told from that turn on.
    carried_over = start["turn"] == end["turn"] and start["line"] == end["line"]
    lines = [turn["line"] for n, turn in turns.items() if carried_over or n != start["turn"]]
    first_line = min([start["line"], *lines])

    transcripts = store_transcripts(store, redactor, session, record["checkpoint_id"])
    folder = dict(transcripts.chunks)
    if spoken:
        text = layout.PROMPT_SEPARATOR.join(spoken)
        folder[layout.PROMPTS] = objects.write_blob(text.encode(errors="replace"))
    own = {
        "session_id": session.id,
        "turns": [
            {"number": number, "prompt": prompts[number], "transcript_line": turn["line"]}
            for number, turn in turns.items()
        ],
        "files": {path: runs for path in touched if (runs := _runs(files[path], session.id))},
    }
    folder[layout.ADDITIONS] = additions.write(objects, own)
    metadata = {
        "cli_version": __version__,
        "checkpoint_id": record["checkpoint_id"],
        "session_id": session.id,
        "strategy": layout.STRATEGY,
        **({"branch": record["branch"]} if record["branch"] else {}),
        "checkpoints_count": max(1, len(spoken)),
        "files_touched": sorted(touched),
        "agent": session.agent.display_name,
        "model": session.record["model"],
        "turn_id": f"{zlib.crc32(session.id.encode()):08x}{end['turn'] % 0x10000:04x}",
        "checkpoint_transcript_start": first_line,
        "transcript_lines_at_start": first_line,
        "token_usage": _tokens_between(start, end),
    }
    return _Share(session, transcripts, folder, metadata)


def _resolved(file: CommittedFile, resolve: Callable[[Owner], Owner]) -> CommittedFile:
    return CommittedFile(
        content=file["content"],
        added=[(number, key, resolve(owner)) for number, key, owner in file["added"]],
        removed=[(resolve(owner), replaced) for owner, replaced in file["removed"]],
        other=[resolve(owner) for owner in file["other"]],
    )


def _author(owner: Owner) -> additions.Author:
    if owner == HUMAN:
        return additions.Author(additions.HUMAN)
    if owners.kind_of(owner) not in (owners.AGENT, owners.LIKELY):
        return additions.Author(additions.UNKNOWN)
    _, session_id, turn, call_id = owner.split(" ", 3)
    return additions.Author(additions.AGENT, session_id, int(turn), call_id)


def _runs(file: CommittedFile, session_id: str) -> list[Json]:
    """The lines of one session, or for "" those of none."""
    authors = {owner: _author(owner) for owner in {line[2] for line in file["added"]}}
    return additions.encode_runs(
        additions.Line(number, key, authors[owner])
        for number, key, owner in file["added"]
        if authors[owner].session_id == session_id
    )


def _tokens_between(start: Mark, end: Mark) -> Json:
    def spent(before: Json, after: Json) -> Json:
        return {key: max(0, after.get(key, 0) - before.get(key, 0)) for key in layout.TOKEN_KEYS}

    usage = spent(start["usage"], end["usage"])
    nested = spent(start["subagent_usage"], end["subagent_usage"])
    return usage | {"subagent_tokens": nested} if any(nested.values()) else usage


def _totals(files: dict[str, CommittedFile], session_ids: set[str], moment: object) -> Json:
    """Entire's attribution figures. Other sessions' and unknown lines count only in the totals."""
    added = Counter(line[2] for file in files.values() for line in file["added"])
    removed = Counter(tuple(line) for file in files.values() for line in file["removed"])

    def is_ours(owner: object) -> bool:
        return _author(str(owner)).session_id in session_ids

    agent_lines = sum(count for owner, count in added.items() if is_ours(owner))
    agent_removed = sum(count for (owner, _), count in removed.items() if is_ours(owner))
    modified = min(added[HUMAN], removed[HUMAN, True])
    changed = added.total() + removed.total() - modified
    return {
        "calculated_at": moment,
        "agent_lines": agent_lines,
        "agent_removed": agent_removed,
        "human_added": added[HUMAN] - modified,
        "human_modified": modified,
        "human_removed": removed[HUMAN, True] + removed[HUMAN, False] - modified,
        "total_committed": added.total(),
        "total_lines_changed": changed,
        "agent_percentage": 100 * (agent_lines + agent_removed) / changed if changed else 0,
        "metric_version": 2,
    }
