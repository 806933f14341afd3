"""gitplumb's own files in a checkpoint: anchors and line attribution.

The root file holds the anchors and the lines that no session wrote. Each session's folder holds
its own lines and turns, so that it can be merged or purged whole.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from gitplumb.checkpoints.ids import is_id
from gitplumb.checkpoints.layout import ADDITIONS
from gitplumb.errors import GitplumbError, NewerFormat
from gitplumb.files import Json
from gitplumb.git.objects import Entry, Objects, Tree

VERSION = 1
AGENT, HUMAN, UNKNOWN = "agent", "human", "unknown"
_DIGEST_LENGTH = 8


class Author(NamedTuple):
    kind: str  # AGENT, HUMAN or UNKNOWN
    session_id: str = ""
    turn: int = 0
    call_id: str = ""  # the tool call that wrote the line, where known


class Line(NamedTuple):
    """A line that the commit added."""

    number: int  # from 1, in the committed file
    digest: str
    author: Author


class FileLines(NamedTuple):
    blob: str  # the committed content, to which the line numbers apply
    lines: list[Line]


class Turn(NamedTuple):
    prompt: str
    transcript_line: int  # lines of the transcript before this turn


class Attribution(NamedTuple):
    files: dict[str, FileLines]
    turns: dict[tuple[str, int], Turn]  # by session ID and turn number


def decode(data: bytes | None) -> Json:
    """One `gitplumb.json`; empty where the checkpoint has none."""
    if data is None:
        return {}
    try:
        record: Json = json.loads(data)
        version = record["version"]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise _damaged(error) from None
    if version != VERSION:
        raise NewerFormat(f"a checkpoint's {ADDITIONS}", version)
    return record


def write(objects: Objects, record: Json) -> Entry:
    text = json.dumps({"version": VERSION} | record, separators=(",", ":"))
    return objects.write_blob(text.encode() + b"\n")


def read(objects: Objects, folder: Tree) -> Json:
    return decode(objects.blob(folder[ADDITIONS].oid) if ADDITIONS in folder else None)


def anchors(root: Json) -> list[str]:
    """The commits that a checkpoint is known to belong to, the original first."""
    commits = root.get("commits")
    return [oid for oid in commits if _is_oid(oid)] if isinstance(commits, list) else []


def companions(root: Json) -> list[str]:
    """The checkpoints that are anchored to a commit whose trailer names this one."""
    names = root.get("companions")
    listed = names if isinstance(names, list) else []
    return [one for one in listed if isinstance(one, str) and is_id(one)]


def links(*roots: Json) -> Json:
    """The anchors and the companions of all these root files, in order."""
    commits, named = ([*dict.fromkeys(chain(*map(part, roots)))] for part in (anchors, companions))
    return {"commits": commits} | ({"companions": named} if named else {})


def extended(objects: Objects, folder: Tree, **more: Sequence[str]) -> Tree:
    """The checkpoint's folder with more `commits` or `companions`."""
    root = read(objects, folder)
    return folder | {ADDITIONS: write(objects, root | links(root, more))}


def encode_runs(lines: Iterable[Line]) -> list[Json]:
    """Neighbouring lines of one author as one record."""
    runs: list[Json] = []
    following: tuple[int, Author] | None = None
    for number, digest, author in lines:
        if (number, author) != following:
            origin = {"turn": author.turn, "call": author.call_id} if author.kind == AGENT else {}
            runs.append({"start": number, "author": author.kind, **origin, "digests": []})
        runs[-1]["digests"].append(digest)
        following = number + 1, author
    return [run | {"digests": "".join(run["digests"])} for run in runs]


def attribution(root: Json, sessions: Sequence[Json]) -> Attribution | None:
    """Who wrote each added line, or None for a checkpoint without line data."""
    if "files" not in root:
        return None
    try:
        files = {
            path: FileLines(str(entry["blob"]), list(_decode_runs(entry["runs"], "")))
            for path, entry in root["files"].items()
        }
        turns = {}
        for session in filter(None, sessions):
            session_id = str(session["session_id"])
            for turn in session["turns"]:
                key = session_id, int(turn["number"])
                turns[key] = Turn(str(turn["prompt"]), int(turn["transcript_line"]))
            for path, runs in session["files"].items():
                entry = files.setdefault(path, FileLines("", []))
                entry.lines.extend(_decode_runs(runs, session_id))
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise _damaged(error) from None
    for entry in files.values():
        entry.lines.sort()
    return Attribution(files, turns)


def _decode_runs(runs: Iterable[Json], session_id: str) -> Iterator[Line]:
    for run in runs:
        if run["author"] == AGENT and session_id:
            author = Author(AGENT, session_id, int(run["turn"]), str(run["call"]))
        else:
            author = Author(HUMAN if run["author"] == HUMAN else UNKNOWN)
        digests, start = str(run["digests"]), int(run["start"])
        for step, offset in enumerate(range(0, len(digests), _DIGEST_LENGTH)):
            yield Line(start + step, digests[offset : offset + _DIGEST_LENGTH], author)


def _is_oid(value: Any) -> bool:
    return isinstance(value, str) and len(value) in (40, 64) and not value.strip("0123456789abcdef")


def _damaged(error: Exception) -> GitplumbError:
    return GitplumbError(
        f"a checkpoint's {ADDITIONS} is damaged ({error})",
        hint="its transcript is still readable with `gitplumb checkpoint explain`",
    )
