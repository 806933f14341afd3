"""Pi."""

import json
import os
from collections.abc import Iterator, Mapping

from gitplumb.agents import places
from gitplumb.agents.base import HookCall, Moment, Restoration, SessionFile
from gitplumb.agents.events import Kind, Reading
from gitplumb.agents.hook_plugins import PluginAgent
from gitplumb.agents.hook_settings import claude_style_call
from gitplumb.agents.parser import Parser, seconds
from gitplumb.agents.tools import Action
from gitplumb.files import Json, json_object

_SILENT = ("context_edit", "custom", "label", "model_change", "thinking_level_change")
# Progress events of the stream; `message_end` has all that they announce.
_PROGRESS = (
    "agent_",
    "auto_",
    "compaction_",
    "entry_appended",
    "message_start",
    "message_update",
    "queue_update",
    "session_info_changed",
    "thinking_level_changed",
    "tool_execution_",
    "turn_",
)
_PLUGIN = """
export default function (pi) {
  for (const name of Object.keys(COMMANDS)) {
    pi.on(name, async (event, { cwd, sessionManager }) => {
      if (name.startsWith("tool_")) {
        if (event.toolName === "bash") tell(name, { cwd, command: event.input?.command });
        return;
      }
      const transcript_path = sessionManager.getSessionFile();
      const session_id = sessionManager.getSessionId();
      if (transcript_path) tell(name, { session_id, transcript_path, cwd, prompt: event.prompt });
    });
  }
}
"""


class PiParser(Parser):
    """Reads every branch of the session's tree: work on an abandoned one changed files too."""

    tools: Mapping[str, Action] = {"bash": "shell", "write": "write", "edit": "edit"}

    def record(self, record: Json) -> bool:
        kind = record["type"]
        self.time = seconds(record.get("timestamp"))
        self.message_id = record.get("id", "")
        if kind == "session":
            self.identify(record["id"], record.get("cwd"))
            if record.get("parentSession") or record.get("branchedFrom"):
                self.state["forked_at"] = self.time or 0
        elif kind in ("message", "message_end"):
            return self._message(record["message"])
        elif kind in ("compaction", "branch_summary", "usage"):
            self.say("context", record.get("summary"))
            self._count(record)
        elif kind == "custom_message":
            return self._content("context", record["content"])
        elif kind == "session_info":
            self.say("title", record.get("name"))
        else:
            return kind in _SILENT or kind.startswith(_PROGRESS)
        return True

    def _message(self, message: Json) -> bool:
        role = message["role"]
        self.time = self.time or seconds(message.get("timestamp"))
        if role == "assistant":
            self._count(message)
            return self._content("reply", message["content"])
        if role == "toolResult":
            blocks = message["content"]
            text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
            self.result(message["toolCallId"], text, failed=message.get("isError"))
            return self._content("context", [block for block in blocks if block["type"] != "text"])
        if role in ("user", "custom", "hookMessage"):
            return self._content("prompt" if role == "user" else "context", message["content"])
        if role == "bashExecution":  # the user's own command
            self.say("context", f"!{message['command']}\n{message.get('output', '')}")
        return role in ("bashExecution", "branchSummary", "compactionSummary", "system")

    def _content(self, kind: Kind, content: str | list[Json]) -> bool:
        known = True
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "text" and block["text"].startswith("<file name="):
                files, end, typed = block["text"].rpartition("</file>\n")
                self.say("context", files + end)
                self.say(kind, typed)
            elif block["type"] == "text":
                self.say(kind, block["text"])
            elif block["type"] == "thinking":
                self.say("thinking", block["thinking"])
            elif block["type"] == "toolCall":
                self.call(block["id"], block["name"], block.get("arguments"))
            elif block["type"] == "image":
                self.attach(block["data"], block.get("mimeType", ""))
            else:
                known = False
        return known

    def _count(self, holder: Json) -> None:
        self.model = holder.get("model", "")
        tokens = map(holder.get("usage", {}).get, ("input", "cacheWrite", "cacheRead", "output"))
        self.count(holder.get("responseId") or self.message_id, *tokens)


def _home(*parts: str) -> str:
    return os.path.join(places.folder("PI_CODING_AGENT_DIR", ".pi/agent"), *parts)


def _chosen_folder() -> str:
    """A folder that the user chose holds the sessions of all projects side by side."""
    return os.path.expanduser(os.environ.get("PI_CODING_AGENT_SESSION_DIR", ""))


class Pi(PluginAgent):
    name = "pi"
    display_name = "Pi"
    program = "pi"
    trust_step = "trust the project when Pi asks, or start it with --approve"
    project_plugins = ".pi/extensions"
    suffix = ".ts"
    plugin = _PLUGIN
    events: Mapping[str, Moment] = {
        "before_agent_start": "prompt",
        "agent_settled": "turn_end",
        "session_shutdown": "session_end",
    }
    shell_events = ("tool_call", "tool_result")

    def user_plugins(self) -> str:
        return _home("extensions")

    def is_stream(self, records: list[Json]) -> bool:
        return any(record.get("type") == "agent_start" for record in records)

    def read(self, data: bytes, cursor: Json) -> Reading:
        return PiParser(cursor).read_lines(data)

    def parse_hook(self, event: str, payload: Json, env: Mapping[str, str]) -> HookCall | None:
        return claude_style_call(self.events.get(event), payload)

    def history(self) -> Iterator[SessionFile]:
        chosen = places.matching(_chosen_folder(), "*.jsonl") if _chosen_folder() else ()
        for path in dict.fromkeys([*places.matching(_home("sessions"), "*", "*.jsonl"), *chosen]):
            yield SessionFile(places.stem(path).split("_", 1)[-1], path)

    def restoration(self, session_id: str, transcript: bytes, project: str) -> Restoration:
        project = os.path.realpath(project)
        flattened = project[1:].translate(str.maketrans("/\\:", "---"))
        folder = _chosen_folder() or _home("sessions", f"--{flattened}--")
        began = places.first_time(transcript, "timestamp")
        stamp = f"{began:%Y-%m-%dT%H-%M-%S}-{began.microsecond // 1000:03}Z"
        path = os.path.join(folder, f"{stamp}_{places.plain_id(session_id)}.jsonl")
        # Pi works in the folder that the header names.
        first, _, rest = transcript.partition(b"\n")
        header = json_object(first)
        if header.get("cwd", project) != project:
            first = json.dumps(header | {"cwd": project}, separators=(",", ":")).encode()
            transcript = first + b"\n" + rest
        return Restoration(path, transcript, f"pi --session {session_id}")


ADAPTER = Pi()
