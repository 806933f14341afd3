"""OpenCode. Its sessions are read in the form that `opencode export` prints."""

import os
from collections.abc import Iterator, Mapping

from gitplumb.agents import opencode_storage as storage
from gitplumb.agents import places
from gitplumb.agents.base import HookCall, Moment, Restoration, SessionFile, Subagent
from gitplumb.agents.copies import Copies
from gitplumb.agents.events import Reading
from gitplumb.agents.hook_plugins import PluginAgent
from gitplumb.agents.hook_settings import claude_style_call
from gitplumb.agents.parser import Parser, is_indented, readable, seconds
from gitplumb.agents.tools import Action
from gitplumb.files import Json, write_atomic

_SILENT_PARTS = ("agent", "compaction", "patch", "retry", "snapshot", "step-finish", "step-start")
_PLUGIN = """
export const Gitplumb = async ({ client, directory }) => {
  const roots = new Map(); // from each session to the one whose turn it works for
  const rootOf = async (id) => {
    if (!roots.has(id)) {
      const found = await client.session.get({ path: { id } }).catch(() => null);
      roots.set(id, found?.data?.parentID ? await rootOf(found.data.parentID) : id);
    }
    return roots.get(id);
  };
  const report = (event, id, prompt) => {
    if (id && roots.get(id) === id) tell(event, { session_id: id, cwd: directory, prompt });
  };
  const around = (event, tool, args) => {
    if (tool === "bash") tell(event, { cwd: directory, command: args?.command });
  };
  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      await rootOf(sessionID);
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      report("chat.message", sessionID, typed.map((part) => part.text).join("\\n"));
    },
    "tool.execute.before": async ({ tool }, { args }) => around("tool.execute.before", tool, args),
    "tool.execute.after": async ({ tool, args }) => around("tool.execute.after", tool, args),
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.GITPLUMB_OPENCODE_SESSION_ID = await rootOf(sessionID);
    },
    event: async ({ event }) => {
      if (event.type === "session.idle") report(event.type, event.properties.sessionID);
    },
    dispose: async () => {
      for (const id of roots.keys()) report("dispose", id);
    },
  };
};
"""


class OpenCodeParser(Parser):
    """The cursor lists each message with the parts already reported, or True when it is over."""

    tools: Mapping[str, Action] = {
        "bash": "shell",
        "write": "write",
        "edit": "edit",
        "multiedit": "edit",
        "apply_patch": "patch",
        "patch": "patch",
    }
    refusals = ("The user rejected permission", "The user has specified a rule")

    def split(self, document: Json) -> Iterator[Json]:
        yield {"session": document["info"]}
        yield from document["messages"]
        ids = {places.child(message, "info").get("id") for message in document["messages"]}
        known = self.state.get("messages", {})
        self.retract([one for one in list(known) if one not in ids and known.pop(one) is not None])

    def label(self, record: Json) -> str:
        kinds = {str(part.get("type")) for part in record.get("parts", [record])}
        return "/".join(sorted(kinds))

    def record(self, record: Json) -> bool:
        if "session" in record:
            self._session(record["session"])
            return True
        if "info" in record:
            return self._message(record["info"], record["parts"])
        return self._streamed(record)

    def _session(self, info: Json) -> None:
        self.identify(info["id"], info.get("directory"))
        # A fork's copies keep their times.
        self.state["forked_at"] = seconds(info.get("time", {}).get("created")) or 0
        title = info.get("title", "")
        if title != self.state.get("title") and not title.startswith("New session - "):
            self.state["title"] = title
            self.say("title", title)

    def _message(self, info: Json, parts: list[Json]) -> bool:
        self.message_id, self.model = info["id"] + "", info.get("modelID", "")
        messages = self.state.setdefault("messages", {})
        reported = messages.setdefault(self.message_id, [])
        if reported is True:
            return True
        times, known = info.get("time", {}), True
        over = bool(times.get("completed") or info.get("error"))
        # The summary of a compaction is the model's, but not a reply.
        role = "context" if info.get("summary") is True else info["role"]
        for number, part in enumerate(parts):
            self.time = seconds(times.get("created"))
            key = part.get("id", number)
            if key not in reported:
                known &= self._part(role, part) if over or _is_whole(role, part) else True
                reported += [key] * _is_whole(role, part)
                if part["type"] == "tool" and part["state"]["status"] == "running":
                    self._tool(part)
        if over:
            messages[self.message_id] = True
            self.time = seconds(times.get("completed") or times.get("created"))
            self._count(self.message_id, info.get("tokens", {}))
        return known

    def _part(self, role: str, part: Json) -> bool:
        kind = part["type"]
        self.time = seconds(part.get("time", {}).get("start")) or self.time
        if kind == "text" and (part.get("synthetic") or role == "context"):
            self.say("context", part["text"])
        elif kind == "text":
            self.say("prompt" if role == "user" else "reply", part["text"])
        elif kind == "reasoning":
            self.say("thinking", part.get("text"))
        elif kind == "subtask":
            self.say("prompt", part["prompt"])
        elif kind == "file":
            self._file(part)
        elif kind == "tool":
            self._tool(part)
        else:
            return kind in _SILENT_PARTS
        return True

    def _file(self, part: Json) -> None:
        if part["url"].startswith("data:"):
            self.attach(part["url"], name=part.get("filename", ""))

    def _tool(self, part: Json) -> None:
        state = part["state"]
        times = state.get("time", {})
        # `start` is moved up by later progress reports, but the part's ID holds when it began.
        self.time = _created(part.get("id", ""), times.get("start")) or self.time
        self.call(part["callID"], part["tool"], state.get("input"))
        if state["status"] in ("completed", "error"):
            self.time = seconds(times.get("end"))
            failed = state["status"] == "error" or state.get("metadata", {}).get("exit")
            text = readable(state.get("output") or state.get("error"))
            self.result(part["callID"], text, failed=failed)
            for attachment in state.get("attachments", ()):
                self._file(attachment)

    def _count(self, response: str, tokens: Json) -> None:
        cache, output = (
            tokens.get("cache", {}),
            tokens.get("output", 0) + tokens.get("reasoning", 0),
        )
        self.count(response, tokens.get("input"), cache.get("write"), cache.get("read"), output)

    def _streamed(self, record: Json) -> bool:
        self.identify(record.get("sessionID"))
        self.time = seconds(record.get("timestamp"))
        if record["type"] == "error":
            self.say("context", readable(record.get("error")))
            return True
        if "part" not in record:
            return False
        part = record["part"]
        self.message_id = part.get("messageID", "")
        if part["type"] == "step-finish":
            self._count(self.message_id, part["tokens"])
        return self._part("assistant", part)


def _is_whole(role: str, part: Json) -> bool:
    """Parts are updated in place while the model writes and tools run."""
    if part["type"] == "tool":
        return part["state"]["status"] in ("completed", "error")
    return role == "user" or "time" not in part or "end" in part["time"]


def _created(part_id: str, start: int | None) -> float | None:
    """An ID starts with the low 36 bits of the millisecond at which it was made."""
    try:
        age = (start - int(part_id[4:13], 16)) % 2**36 if start else 0
    except ValueError:
        age = 0
    return seconds(start and start - age * (age < 3_600_000))


class OpenCode(PluginAgent):
    name = "opencode"
    display_name = "OpenCode"
    program = "opencode"
    appends = False
    chunked = False
    project_plugins = ".opencode/plugins"
    suffix = ".js"
    plugin = _PLUGIN
    events: Mapping[str, Moment] = {
        "chat.message": "prompt",
        "session.idle": "turn_end",
        "dispose": "session_end",
    }
    shell_events = ("tool.execute.before", "tool.execute.after")
    _copies = Copies("opencode")

    def user_plugins(self) -> str:
        return os.path.join(places.folder("XDG_CONFIG_HOME", ".config"), "opencode", "plugins")

    def is_document(self, head: bytes) -> bool:
        start = b"".join(head.lstrip(b"\xef\xbb\xbf").split())
        return is_indented(head) or start.startswith((b'{"info":', b'{"messages":'))

    def is_stream(self, records: list[Json]) -> bool:
        return any("sessionID" in record and "type" in record for record in records)

    def read(self, data: bytes, cursor: Json) -> Reading:
        parser = OpenCodeParser(cursor)
        if self.is_document(data[:200]):
            return parser.read_document(data, parser.split)
        return parser.read_lines(data)

    def parse_hook(self, event: str, payload: Json, env: Mapping[str, str]) -> HookCall | None:
        call = claude_style_call(self.events.get(event), payload)
        if call is None or not places.is_plain_id(call.session_id):
            return None
        return call._replace(transcript=self._copies.path(call.session_id))

    def history(self) -> Iterator[SessionFile]:
        for session_id in storage.children_of(None):
            yield SessionFile(session_id, self._copies.path(session_id))

    def find_transcript(self, session_id: str) -> str | None:
        return self._copies.path(session_id) if self.place_of(session_id) else None

    def place_of(self, session_id: str) -> str | None:
        return storage.place_of(session_id) if places.is_plain_id(session_id) else None

    def refresh(self, transcript: str) -> None:
        if self._is_copy(transcript) and (content := storage.document(places.stem(transcript))):
            self._copies.write(places.stem(transcript), content)

    def state_of(self, transcript: str) -> object:
        return storage.state_of(places.stem(transcript)) if self._is_copy(transcript) else None

    def forget(self, session_id: str) -> None:
        if places.is_plain_id(session_id):
            self._copies.forget(session_id)

    def subagents(self, transcript: str) -> list[Subagent]:
        found = [
            Subagent(one, self._copies.path(one), description=title)
            for one, title in storage.descendants_of(places.stem(transcript)).items()
        ]
        for subagent in found:
            self.refresh(subagent.transcript)
        return found

    def restoration(self, session_id: str, transcript: bytes, project: str) -> Restoration:
        from shlex import quote

        path = self._copies.handover_path(places.plain_id(session_id))
        if present := storage.document(session_id):  # for the caller to compare with
            write_atomic(path, present)
        steps = f"opencode import {quote(path)}", f"rm {quote(path)}", "opencode --session"
        return Restoration(path, transcript, f"{' && '.join(steps)} {session_id}")

    def _is_copy(self, transcript: str) -> bool:
        return transcript == self._copies.path(places.stem(transcript))


ADAPTER = OpenCode()
