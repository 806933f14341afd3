"""Following one session's transcript: its totals, its turns and its recent tool calls."""

import os
import re
import time
from collections.abc import Iterator
from typing import TypedDict

from gitplumb.agents import registry
from gitplumb.agents.base import Agent, Subagent
from gitplumb.agents.events import Event, Reading
from gitplumb.capture.calls import Call, is_instant
from gitplumb.capture.follow import Position, beginning, new_blocks, was_rewritten
from gitplumb.capture.state import Mark, Snapshot, read_record, write_record
from gitplumb.checkpoints.layout import total_tokens
from gitplumb.errors import GitplumbError
from gitplumb.files import Json, read_bytes


class Progress(TypedDict):
    position: Position
    cursor: Json
    usage: Json


class LastPrompt(TypedDict):
    count: int
    text: str
    time: float | None
    mark: Mark
    claimed: bool  # a turn was recorded for it


class Stored(TypedDict):
    """The redacted transcript that the session's latest checkpoint holds."""

    checkpoint_id: str
    fingerprint: str
    position: Position
    chunks: list[str]
    subagents: dict[str, Position]


class TurnRecord(TypedDict):
    prompt: str
    started: float
    line: int
    before: Snapshot | None
    after: Snapshot | None


class SessionRecord(TypedDict):
    agent: str
    transcript: str
    cwd: str
    model: str
    turns: int
    lines: int
    main: Progress
    subagents: dict[str, Progress]
    calls: list[Call]
    last_prompt: LastPrompt | None
    mark: Mark | None  # where the next checkpoint's part starts
    stored: Stored | None


def sessions_dir(folder: str) -> str:
    return os.path.join(folder, "sessions")


def is_safe_name(name: str) -> bool:
    """Whether an agent's ID can name a folder, here and in a checkpoint."""
    return re.fullmatch(r"\w[\w.-]{0,199}", name, re.ASCII) is not None


def _no_progress() -> Progress:
    return Progress(position=beginning(), cursor={}, usage={})


class Session:
    def __init__(self, folder: str, session_id: str) -> None:
        if not is_safe_name(session_id):
            raise GitplumbError(
                f"{session_id!r} cannot be a session ID",
                hint="an ID has only letters, digits, dots, hyphens and underscores",
            )
        self.id = session_id
        self.prompts_read: list[LastPrompt] = []
        self._refreshed = False
        self.folder = os.path.join(sessions_dir(folder), session_id)
        self.record: SessionRecord = read_record(self._path("session")) or SessionRecord(
            agent="",
            transcript="",
            cwd="",
            model="",
            turns=0,
            lines=0,
            main=_no_progress(),
            subagents={},
            calls=[],
            last_prompt=None,
            mark=None,
            stored=None,
        )

    @property
    def agent(self) -> Agent:
        return registry.agent(self.record["agent"])

    def save(self) -> None:
        if self.record["agent"]:
            write_record(self._path("session"), self.record)

    def read_turn(self, number: int) -> TurnRecord | None:
        turn: TurnRecord | None = read_record(self._path(f"turn-{number}"))
        return turn

    def turns(self) -> dict[int, TurnRecord]:
        """Those that have not expired, by number."""
        numbers = range(1, self.record["turns"] + 1)
        return {number: turn for number in numbers if (turn := self.read_turn(number))}

    def write_turn(self, number: int, turn: TurnRecord) -> None:
        write_record(self._path(f"turn-{number}"), turn)

    def position(self) -> Mark:
        record = self.record
        nested = total_tokens(progress["usage"] for progress in record["subagents"].values())
        usage = total_tokens([record["main"]["usage"]])
        return Mark(line=record["lines"], turn=record["turns"], usage=usage, subagent_usage=nested)

    def transcript(self) -> str:
        """The path, ready to be read even if it is a copy that is made on demand."""
        if not self._refreshed:
            self.agent.refresh(self.record["transcript"])
            self._refreshed = True
        return self.record["transcript"]

    def subagents(self) -> list[Subagent]:
        transcript = self.record["transcript"]
        found = self.agent.subagents(transcript) if transcript else []
        return [subagent for subagent in found if is_safe_name(subagent.agent_id)]

    def is_document(self, path: str) -> bool:
        try:
            with open(path, "rb") as file:
                return self.agent.is_document(file.read(200))
        except FileNotFoundError:
            return False

    def catch_up(self, *, keep_earlier_calls: bool) -> bool:
        """Read what the transcripts have gained; True if that was part of the conversation."""
        record = self.record
        self._refreshed = False
        if was_rewritten(self.transcript(), record["main"]["position"]):
            record["main"], record["lines"], record["mark"] = _no_progress(), 0, None
            keep_earlier_calls = False
        grew = False
        for reading, lines in self._readings(record["transcript"], record["main"]):
            grew = grew or bool(reading.events)
            for event in reading.events:
                if event.kind == "prompt" and not (event.subagent or event.revises):
                    self._note_prompt(event, keep_earlier_calls)
                self._note(event, record["main"])
            record["lines"] = lines
        if totals := self.agent.token_totals(record["transcript"]):
            record["main"]["usage"] |= totals._asdict()
        for subagent in self.subagents():
            progress = record["subagents"].setdefault(subagent.agent_id, _no_progress())
            for reading, _ in self._readings(subagent.transcript, progress):
                grew = grew or bool(reading.events)
                for event in reading.events:
                    self._note(event._replace(subagent=""), progress)
        return grew

    def _readings(self, path: str, progress: Progress) -> Iterator[tuple[Reading, int]]:
        """Each new piece, and the main transcript's length after it."""
        agent = self.agent
        if not self.is_document(path):
            for block in new_blocks(path, progress["position"]):
                reading = agent.read(block, progress["cursor"])
                yield reading, self.record["lines"] + block.count(b"\n")
                progress["cursor"] = reading.cursor
        elif document := read_bytes(path):
            reading = agent.read(document, progress["cursor"])
            yield reading, max(0, reading.records - 1)  # the messages, without the header
            progress["cursor"] = reading.cursor

    def _note_prompt(self, event: Event, keep_earlier_calls: bool) -> None:
        last = self.record["last_prompt"]
        self.record["last_prompt"] = prompt = LastPrompt(
            count=last["count"] + 1 if last else 1,
            text=event.text,
            time=event.time,
            mark=self.position(),
            claimed=False,
        )
        self.prompts_read.append(prompt)
        if not keep_earlier_calls:
            self.record["calls"] = []

    def _note(self, event: Event, progress: Progress) -> None:
        record = self.record
        if event.usage:
            if event.subagent:
                progress = record["subagents"].setdefault(event.subagent, _no_progress())
            usage = progress["usage"]
            responses = int(not event.continues)
            for key, count in (event.usage._asdict() | {"api_call_count": responses}).items():
                usage[key] = usage.get(key, 0) + count
        if event.model and progress is record["main"] and not event.subagent:
            record["model"] = event.model
        if event.kind in ("tool_call", "tool_result"):
            self._note_call(event)

    def _note_call(self, event: Event) -> None:
        calls, last_prompt = self.record["calls"], self.record["last_prompt"]
        call = next((c for c in reversed(calls[-64:]) if c["id"] == event.call_id), None)
        if call is None:
            if not (event.command or event.edits):
                return
            call = Call(
                id=event.call_id,
                prompt=last_prompt["count"] if last_prompt else 0,
                start=event.time,
                end=None,
                seen=time.time(),
                done=False,
                command=event.command,
                edits=[],
            )
            calls.append(call)
        if event.edits:
            cwd = self.record["cwd"]
            call["edits"] = [e._replace(path=os.path.join(cwd, e.path)) for e in event.edits]
        if event.kind == "tool_result":
            call["done"], call["end"], call["seen"] = True, event.time, time.time()
            call["start"] = event.started or call["start"]
            if event.failed:
                call["edits"] = []
            elif call["command"] and is_instant(call):
                call["start"] = None

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, f"{name}.json")
