"""Gemini CLI: its log of changes to a conversation, the older whole documents, and its stream."""

import os
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from gitplumb.agents import places
from gitplumb.agents.base import Moment, Restoration, SessionFile, Subagent
from gitplumb.agents.blocks import is_injected
from gitplumb.agents.events import Edit, Kind, Reading
from gitplumb.agents.hook_settings import JsonHooksAgent
from gitplumb.agents.parser import Parser, is_indented, readable, seconds
from gitplumb.agents.tools import Action
from gitplumb.files import Json, read_bytes

_FINISHED = ("success", "error", "cancelled")
_NOTICES = ("info", "warning", "error")
_SUMMARY_ACCEPTED = "Got it. Thanks for the additional context!"
_REFERENCED_FILES = "--- Content from referenced files ---"


class GeminiParser(Parser):
    """The cursor lists the messages that stand, each with its kind and a checksum of its text."""

    tools: Mapping[str, Action] = {
        "run_shell_command": "shell",
        "write_file": "write",
        "replace": "edit",
    }
    refusals = ("User denied", "User did not allow", "denied by policy")

    def record(self, record: Json) -> bool:
        self.known: dict[str, list[Any]] = self.state.setdefault("messages", {})
        self.time = seconds(record.get("timestamp"))
        if "$rewindTo" in record:
            ids, target = list(self.known), record["$rewindTo"]
            self._remove(ids[ids.index(target) :] if target in ids else ids)
        elif "$patch" in record:
            patch = record["$patch"]
            for update in [patch, *patch.get("updates", ())]:
                if "content" in update and update.get("id") in self.known:
                    self._revise(update["id"], update["content"])
            self._remove(patch.get("removeIds", ()), replaced=True)
        elif "id" in record:
            return self._message(record)
        elif "$set" in record or "sessionId" in record or "messages" in record:
            return self._header(record.get("$set", record))
        else:
            return self._streamed(record)
        return True

    def split(self, document: Json) -> list[Json]:
        """The records that a log would need to arrive at this whole conversation."""
        header = {key: value for key, value in document.items() if key != "messages"}
        # Some checkpoints hold messages without IDs.
        messages = [{"id": str(n), **message} for n, message in enumerate(document["messages"])]
        ids = {message["id"] for message in messages}
        gone = [one for one in self.state.get("messages", ()) if one not in ids]
        return [{"$set": header}, *messages, {"$patch": {"removeIds": gone}}]

    def _header(self, header: Json) -> bool:
        self.identify(header.get("sessionId"))
        if header.get("summary", self.state.get("title")) != self.state.get("title"):
            self.state["title"] = header["summary"]
            self.say("title", header["summary"])
        records = self.split(header)[1:] if "messages" in header else []
        return all([self.record(record) for record in records])  # noqa: C419

    def _remove(self, ids: Any, *, replaced: bool = False) -> None:
        """What compaction replaces with a summary did happen, so it stays in our account."""
        gone = [one for one in ids if self.known.pop(one, None)]
        if not (replaced and self.state.pop("compacting", False)):
            self.retract(gone)

    def _message(self, message: Json) -> bool:
        role, parts = message["type"], _parts(message.get("content"))
        if role not in ("user", "gemini", *_NOTICES):
            return False
        self.message_id, self.model = message["id"] + "", message.get("model", "")
        if self.message_id in self.known:
            self._revise(self.message_id, parts)
        else:
            self._begin(role, message, parts)
        if self.message_id == self.state.get("latest"):  # only that one gains calls and tokens
            if tokens := message.get("tokens"):
                output = (tokens.get("output") or 0) + (tokens.get("thoughts") or 0)
                self.count_inclusive(
                    self.message_id, tokens.get("input"), 0, tokens.get("cached"), output
                )
            for call in message.get("toolCalls") or ():
                self._call(call)
        return True

    def _begin(self, role: str, message: Json, parts: list[Json]) -> None:
        text = _spoken(parts)
        kind: Kind = "reply" if role == "gemini" else "prompt" if role == "user" else "context"
        if self._is_compaction(message, text):
            self.known[self.message_id] = ["context", zlib.crc32(text.encode())]
            return
        if role == "user" and "<state_snapshot>" in text:
            kind = "context"
        elif role == "user" and any("functionResponse" in part for part in parts):
            kind, parts = "context", []  # a copy of the results in the message before
        self.known[self.message_id] = [kind, zlib.crc32(text.encode())]
        if role == "gemini":
            self.state.update(latest=self.message_id, finished=[], earlier=self.state.get("time"))
        self.state["time"] = self.time
        for thought in message.get("thoughts") or ():
            words = (thought.get("subject"), thought.get("description"))
            self.say("thinking", ": ".join(filter(None, words)))
        for part in parts:
            if is_injected(part.get("text", "")):
                self.say("context", part["text"])
        self.say(kind, _spoken(_parts(message.get("displayContent"))) or text)
        self._attachments(parts)

    def _is_compaction(self, message: Json, text: str) -> bool:
        """Compaction logs a summary, a fixed answer and copies of the latest messages."""
        if "model" in message:
            self.state.pop("compacting", None)
        elif message["type"] == "gemini" and text == _SUMMARY_ACCEPTED and self.known:
            self.state["compacting"] = True
            summary = next(reversed(self.known))
            if self.known[summary][0] == "prompt":  # the model left out the tag that marks it
                self.retract([summary])
        return "compacting" in self.state

    def _revise(self, message_id: str, content: object) -> None:
        text = _spoken(_parts(content))
        kind, checksum = self.known[message_id]
        if text and zlib.crc32(text.encode()) != checksum:
            self.known[message_id] = [kind, zlib.crc32(text.encode())]
            self.add(kind, text, message_id=message_id, revises=bool(checksum))

    def _call(self, call: Json) -> None:
        call_id, finished = call.get("id") or self.new_id(), call.get("status") in _FINISHED
        if call_id in self.state["finished"]:
            return
        stamp = seconds(call.get("timestamp"))
        # Older versions note a call only when it is over; it began after the message before.
        self.time = self.state["earlier"] if finished else stamp
        self.call(call_id, call["name"], call.get("args"))
        if finished:
            self.state["finished"].append(call_id)
            self.time, parts = stamp, _parts(call.get("result"))
            answers = [part["functionResponse"] for part in parts if "functionResponse" in part]
            text = readable([list(answer["response"].values()) for answer in answers])
            failed = call["status"] != "success"
            self.result(call_id, text or _spoken(parts), failed=failed, edits=_applied(call))
            self._attachments(parts)

    def _attachments(self, parts: list[Json]) -> None:
        for part in parts:
            if inline := part.get("inlineData"):
                self.attach(inline["data"], inline.get("mimeType", ""))

    def _streamed(self, record: Json) -> bool:
        kind = record["type"]
        if kind == "message" and record["role"] == "assistant":
            continues = "reply" in self.state
            self.message_id = self.state["reply"] = self.state.get("reply") or self.new_id()
            self.add("reply", record["content"], continues=continues)
            return True
        self.state.pop("reply", None)
        if kind == "init":
            self.identify(record["session_id"])
        elif kind in ("message", "error"):
            self.say("prompt" if kind == "message" else "context", record.get("content"))
            self.say("context", record.get("message"))
        elif kind == "tool_use":
            self.call(record["tool_id"], record["tool_name"], record.get("parameters"))
        elif kind == "tool_result":
            text = readable(record.get("output") or record.get("error"))
            self.result(record["tool_id"], text, failed=record["status"] != "success")
        elif kind == "result":
            stats = record.get("stats", {})
            for self.model, used in stats.get("models", {"": stats}).items():
                tokens = used.get("input_tokens"), 0, used.get("cached"), used.get("output_tokens")
                self.count_inclusive("", *tokens)
        else:
            return False
        return True


def _parts(content: object) -> list[Json]:
    items: list[Any] = content if isinstance(content, list) else [content] if content else []
    return [{"text": item} if isinstance(item, str) else item for item in items]


def _spoken(parts: list[Json]) -> str:
    texts = (part.get("text", "") for part in parts if not part.get("thought"))
    whole = "".join(text for text in texts if not is_injected(text))
    return whole.partition(_REFERENCED_FILES)[0].strip()


def _applied(call: Json) -> list[Edit]:
    """Gemini CLI corrects edits that do not fit, and records the file before and after."""
    shown = places.child(call, "resultDisplay")
    path = shown.get("filePath") or places.child(call, "args").get("file_path")
    if not path or "newContent" not in shown or call["args"].get("modified_by_user"):
        return []
    return [Edit(path, None, shown["newContent"], before=shown.get("originalContent"))]


def _home(*parts: str) -> str:
    return os.path.join(places.folder("GEMINI_CLI_HOME", ""), ".gemini", *parts)


def _project_folder(project: str) -> str:
    """Gemini CLI gives each project a folder, and marks it with the project's path."""
    for marker in places.matching(_home("tmp"), "*", ".project_root"):
        if (read_bytes(marker) or b"").strip() == os.fsencode(project):
            return os.path.dirname(marker)
    from hashlib import sha256

    # The old name, from which it takes the sessions over when it first starts in the project.
    return _home("tmp", sha256(os.fsencode(project)).hexdigest())


def _session_id(path: str) -> str:
    head = places.head(path, 400).decode(errors="replace")
    return "".join(head.partition('"sessionId"')[2].split('"')[1:2])


class Gemini(JsonHooksAgent):
    name = "gemini"
    display_name = "Gemini CLI"
    program = "gemini"
    fires_git_hooks = False
    chunked = False
    trust_step = "trust the folder when Gemini CLI asks"
    project_hooks = ".gemini/settings.json"
    allows_comments = True
    events: Mapping[str, Moment] = {
        "BeforeAgent": "prompt",
        "AfterAgent": "turn_end",
        "SessionEnd": "session_end",
    }
    shell_events = ("BeforeTool", "AfterTool")
    shell_tool = "run_shell_command"

    def user_hooks(self) -> str:
        return _home("settings.json")

    def is_document(self, head: bytes) -> bool:
        return is_indented(head) or b'"messages":' in head.partition(b"\n")[0]

    def is_stream(self, records: list[Json]) -> bool:
        return any(record.get("type") == "init" for record in records)

    def read(self, data: bytes, cursor: Json) -> Reading:
        parser = GeminiParser(cursor)
        if is_indented(data[:200]):
            return parser.read_document(data, parser.split)
        return parser.read_lines(data)

    def history(self) -> Iterator[SessionFile]:
        """Migrations leave older copies of a session behind, and resuming leaves stubs."""
        found: dict[str, list[str]] = {}
        for path in places.matching(_home("tmp"), "*", "chats", "session-*"):
            if path.endswith((".json", ".jsonl")):
                found.setdefault(_session_id(path) or places.stem(path), []).append(path)
        for session_id, paths in found.items():
            fullest = max(paths, key=lambda path: (path.endswith("l"), os.path.getsize(path)))
            yield SessionFile(session_id, fullest)

    def project_of(self, transcript: str) -> str:
        marker = os.path.join(os.path.dirname(os.path.dirname(transcript)), ".project_root")
        return os.fsdecode(read_bytes(marker) or b"").strip()

    def subagents(self, transcript: str) -> list[Subagent]:
        session_id = _session_id(transcript)
        if not places.is_plain_id(session_id):
            return []
        paths = places.matching(os.path.dirname(transcript), session_id, "*.jsonl")
        return [Subagent(places.stem(path), path) for path in paths]

    def restoration(self, session_id: str, transcript: bytes, project: str) -> Restoration:
        chats = os.path.join(_project_folder(os.path.realpath(project)), "chats")
        began = places.first_time(transcript, "startTime")
        ending = ".json" if self.is_document(transcript[:400]) else ".jsonl"
        name = f"session-{began:%Y-%m-%dT%H-%M}-{places.plain_id(session_id)[:8]}{ending}"
        return Restoration(os.path.join(chats, name), transcript, f"gemini --resume {session_id}")


ADAPTER = Gemini()
