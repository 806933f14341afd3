"""Reading checkpoints, whoever wrote them.

Real checkpoints skip folder numbers, carry wrong pointers and lack files, so the reader lists the
numeric folders and trusts nothing else. What it cannot read it names in `problems`.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from gitplumb.checkpoints import additions, layout
from gitplumb.checkpoints.store import Location
from gitplumb.errors import GitplumbError
from gitplumb.files import Json
from gitplumb.git.objects import TREE_MODE, GitObject, Objects, Tree
from gitplumb.times import parse_time

_PROMPT_START = 500
_ASSET_MARK = b"entire-asset:assets/"


class Session(NamedTuple):
    name: str  # its folder in the checkpoint: "0", "1", ...
    folder: Tree
    metadata: Json  # as stored; empty if unreadable

    @property
    def id(self) -> str:
        return text_of(self.metadata.get("session_id"))

    @property
    def agent(self) -> str:
        """The display name; old checkpoints have none, or just "Agent"."""
        return text_of(self.metadata.get("agent"))

    @property
    def created(self) -> float | None:
        return parse_time(self.metadata.get("created_at"))

    @property
    def files_touched(self) -> list[str]:
        return texts_of(self.metadata.get("files_touched"))

    @property
    def start(self) -> int:
        """Lines of the transcript (messages of a whole document) before this checkpoint's part."""
        keys = ("checkpoint_transcript_start", "transcript_lines_at_start")
        offsets = (self.metadata.get(key) for key in keys)
        return next((offset for offset in offsets if isinstance(offset, int) and offset > 0), 0)


class Checkpoint(NamedTuple):
    location: Location
    folder: Tree
    metadata: Json  # as stored; empty if unreadable
    sessions: list[Session]  # the latest last; a session ID may repeat
    problems: list[str]  # grows as files turn out to be missing or damaged

    @property
    def id(self) -> str:
        return self.location.id

    @property
    def created(self) -> float | None:
        return max(filter(None, (session.created for session in self.sessions)), default=None)

    @property
    def files_touched(self) -> list[str]:
        of_sessions = (path for session in self.sessions for path in session.files_touched)
        return sorted({*texts_of(self.metadata.get("files_touched")), *of_sessions})


class Task(NamedTuple):
    """A subagent's run."""

    call_id: str
    folder: Tree
    metadata: Json


def text_of(value: object) -> str:
    return value if isinstance(value, str) else ""


def texts_of(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


class Reader:
    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self.omitted: set[str] = set()  # blobs not to ask for, lest a partial clone fetch them

    def checkpoint(self, location: Location) -> Checkpoint:
        return self.checkpoints([location])[0]

    def checkpoints(self, locations: Sequence[Location]) -> list[Checkpoint]:
        """The metadata of many checkpoints, in order, read in batches."""
        read = self.objects.read_many
        roots = read(location.tree or "" for location in locations)
        loaded = [
            Checkpoint(location, _entries(root), {}, [], [])
            for location, root in zip(locations, roots, strict=True)
        ]
        slots = [(one, name) for one in loaded for name in _numbered(one.folder)]
        folders = read(one.folder[name].oid for one, name in slots)
        for (one, name), found in zip(slots, folders, strict=True):
            one.sessions.append(Session(name, _entries(found), {}))

        wanted = [(one, "", one.folder, one.metadata) for one in loaded]
        wanted += [
            (one, f"{s.name}/", s.folder, s.metadata) for one in loaded for s in one.sessions
        ]
        blobs = self._blobs(_oid(folder, layout.METADATA) for _, _, folder, _ in wanted)
        for (one, prefix, folder, metadata), blob in zip(wanted, blobs, strict=True):
            path = prefix + layout.METADATA
            data = _content(one, path, _oid(folder, layout.METADATA), blob)
            metadata.update(_record(one, path, data))
        return loaded

    def transcript(self, checkpoint: Checkpoint, session: Session) -> bytes | None:
        """The stored transcript, chunks joined; None if there is none or a chunk is missing."""
        names = layout.chunk_names(session.folder) or [layout.TRANSCRIPT]
        chunks = list(self._files(checkpoint, session.name, session.folder, names))
        present = [chunk for chunk in chunks if chunk is not None]
        if len(present) < len(chunks):
            return None
        if len(present) == 1:
            return present[0]
        return _joined_documents(present) or b"\n".join(present)

    def with_assets(self, checkpoint: Checkpoint, session: Session, transcript: bytes) -> bytes:
        """The transcript with the images that Entire moved out of it put back."""
        from base64 import b64encode

        assets = self.objects.tree(_oid(session.folder, "assets"))
        # Longest first, in case one name starts another.
        names = [
            name
            for name in sorted(assets, key=len, reverse=True)
            if name.isascii() and _ASSET_MARK + name.encode() in transcript
        ]
        images = self._files(checkpoint, f"{session.name}/assets", assets, names)
        for name, image in zip(names, images, strict=True):
            if image is not None:
                transcript = transcript.replace(_ASSET_MARK + name.encode(), b64encode(image))
        return transcript

    def prompts(self, checkpoint: Checkpoint, session: Session) -> list[str]:
        if layout.PROMPTS not in session.folder:
            return []
        (data,) = self._files(checkpoint, session.name, session.folder, [layout.PROMPTS])
        parts = (data or b"").decode(errors="replace").split(layout.PROMPT_SEPARATOR)
        return [part for part in parts if part.strip()]

    def first_prompts(self, sessions: Sequence[Session]) -> Iterator[str]:
        """The start of each session's first prompt, read in one batch."""
        for blob in self._blobs(_oid(session.folder, layout.PROMPTS) for session in sessions):
            text = blob.data[:_PROMPT_START].decode(errors="replace") if blob else ""
            yield text.lstrip().partition(layout.PROMPT_SEPARATOR)[0]

    def tasks(self, checkpoint: Checkpoint, session: Session | None = None) -> list[Task]:
        """The subagent runs of one session, or of all. Entire's do not say whose they are."""
        listed = self.objects.tree(_oid(checkpoint.folder, layout.TASKS))
        tasks = []
        for call_id, entry in listed.items():
            folder, place = self.objects.tree(entry.oid), f"{layout.TASKS}/{call_id}"
            names = [name for name in ("task.json", "checkpoint.json") if name in folder][:1]
            data = next(self._files(checkpoint, place, folder, names), None)
            metadata = _record(checkpoint, f"{place}/task.json", data)
            if folder and (not session or metadata.get("session_id", session.id) == session.id):
                tasks.append(Task(call_id, folder, metadata))
        return tasks

    def task_transcript(self, checkpoint: Checkpoint, task: Task) -> bytes | None:
        names = [n for n in task.folder if n.startswith("agent-") and n.endswith(".jsonl")][:1]
        place = f"{layout.TASKS}/{task.call_id}"
        return next(self._files(checkpoint, place, task.folder, names), None)

    def anchors(self, checkpoint: Checkpoint) -> list[str]:
        """The commits that the checkpoint names, the one it was made for first."""
        imported = {"commits": [checkpoint.metadata.get("commit_sha")]}
        ours = additions.anchors(self._additions(checkpoint, "", checkpoint.folder))
        return list(dict.fromkeys(ours + additions.anchors(imported)))

    def attribution(self, checkpoint: Checkpoint) -> additions.Attribution | None:
        """Who wrote each added line; None without line data. Raises if it is damaged or newer."""
        root = self._additions(checkpoint, "", checkpoint.folder)
        sessions = [self._additions(checkpoint, s.name, s.folder) for s in checkpoint.sessions]
        return additions.attribution(root, sessions)

    def companions(self, checkpoints: Iterable[Checkpoint]) -> Iterator[str]:
        for blob in self._blobs(_oid(one.folder, layout.ADDITIONS) for one in checkpoints):
            with suppress(GitplumbError):  # reported when its line data is read
                yield from additions.companions(additions.decode(blob.data if blob else None))

    def _blobs(self, oids: Iterable[str]) -> Iterator[GitObject | None]:
        return self.objects.read_many("" if oid in self.omitted else oid for oid in oids)

    def _additions(self, checkpoint: Checkpoint, place: str, folder: Tree) -> Json:
        names = [layout.ADDITIONS] if layout.ADDITIONS in folder else []
        data = next(self._files(checkpoint, place, folder, names), None)
        if names and data is None:  # going on would make that session's lines look like nobody's
            raise GitplumbError(f"a {layout.ADDITIONS} is missing", hint="run `gitplumb sync`")
        return additions.decode(data)

    def _files(
        self, checkpoint: Checkpoint, place: str, folder: Tree, names: Sequence[str]
    ) -> Iterator[bytes | None]:
        blobs = self._blobs(_oid(folder, name) for name in names)
        for name, blob in zip(names, blobs, strict=True):
            yield _content(checkpoint, f"{place}/{name}".lstrip("/"), _oid(folder, name), blob)


def _entries(found: GitObject | None) -> Tree:
    return found.entries() if found and found.kind == "tree" else {}


def _oid(folder: Tree, name: str) -> str:
    return folder[name].oid if name in folder else ""


def _numbered(folder: Tree) -> list[str]:
    names = (name for name, entry in folder.items() if entry.mode == TREE_MODE)
    return sorted(filter(layout.is_number, names), key=int)


def _content(checkpoint: Checkpoint, path: str, oid: str, found: GitObject | None) -> bytes | None:
    if found and found.kind == "blob":
        return found.data
    _report(checkpoint, f"{path} is missing" + (f" (blob {oid} is not here)" if oid else ""))
    return None


def _record(checkpoint: Checkpoint, path: str, data: bytes | None) -> Json:
    record = _parsed(data) if data is not None else {}
    if not isinstance(record, dict):
        _report(checkpoint, f"{path} is not a JSON object")
        return {}
    return record


def _report(checkpoint: Checkpoint, problem: str) -> None:
    if (message := f"checkpoint {checkpoint.id}: {problem}") not in checkpoint.problems:
        checkpoint.problems.append(message)


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _joined_documents(chunks: Sequence[bytes]) -> bytes | None:
    """Entire splits a whole-JSON transcript into documents that each hold some of the messages."""
    documents = []
    for chunk in chunks:
        document = _parsed(chunk) if b'"messages"' in chunk else None
        if not isinstance(document, dict) or not isinstance(document.get("messages"), list):
            return None
        documents.append(document)
    messages = [message for document in documents for message in document["messages"]]
    return layout.encode_json(documents[0] | {"messages": messages})
