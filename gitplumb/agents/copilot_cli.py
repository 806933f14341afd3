"""GitHub Copilot CLI."""

import os
from collections.abc import Iterator, Mapping

from gitplumb.agents import places
from gitplumb.agents.base import HookCall, Moment, Restoration, SessionFile
from gitplumb.agents.blocks import is_injected
from gitplumb.agents.events import Reading
from gitplumb.agents.hook_settings import JsonHooksAgent
from gitplumb.agents.parser import Parser, readable, seconds
from gitplumb.agents.tools import Action
from gitplumb.files import Json

# Families of events that hold bookkeeping, or further copies of what other events hold.
_SILENT = (
    "abort",
    "assistant.turn_",
    "hook.",
    "model.",
    "permission.",
    "session.",
    "skill.",
    "subagent.",
    "system.",
    "tool.user_requested",
)


class CopilotParser(Parser):
    tools: Mapping[str, Action] = {
        "bash": "shell",
        "powershell": "shell",
        "create": "write",
        "edit": "edit",
        "str_replace": "edit",
        "str_replace_editor": "edit",
        "apply_patch": "patch",
    }
    refusals = ("The user rejected", "Permission denied and could not request")

    def record(self, record: Json) -> bool:
        kind, data = record["type"], record.get("data", {})
        self.time = seconds(record.get("timestamp"))
        self.message_id = record.get("id", "")
        self.subagent = record.get("agentId") or data.get("parentToolCallId") or ""
        if kind == "user.message":
            typed = not (self.subagent or data.get("source") or is_injected(data["content"]))
            self.say("prompt" if typed else "context", data["content"])
        elif kind == "assistant.message":
            self._reply(data)
        elif kind == "tool.execution_start":
            self.call(data["toolCallId"], data["toolName"], data.get("arguments"))
        elif kind == "tool.execution_complete":
            text = readable((data.get("result") or {}).get("content") or data.get("error"))
            self.result(data["toolCallId"], text, failed=not data.get("success"))
        elif kind == "permission.completed":
            self.approve(data.get("toolCallId", ""))
        elif kind.startswith("session."):
            self._session(kind.removeprefix("session."), data)
        elif kind == "result":  # ends a stream, and alone names its session
            self.identify(record.get("sessionId"))
        else:
            return bool(record.get("ephemeral") or kind.startswith(_SILENT))
        return True

    def _reply(self, data: Json) -> None:
        self.model = data.get("model", "")
        if "exact_usage" not in self.state:
            self.count(self.message_id, 0, 0, 0, data.get("outputTokens"))
        self.say("thinking", data.get("reasoningText"))
        self.say("reply", data.get("content"))
        for request in data.get("toolRequests") or ():
            self.call(request["toolCallId"], request["name"], request.get("arguments"))

    def _session(self, kind: str, data: Json) -> None:
        if kind == "start":
            self.identify(data["sessionId"], data.get("context", {}).get("cwd"))
        elif kind == "usage_record":
            self.state["exact_usage"] = True
            self._count(data["usage"].get("apiCallId") or self.message_id, data["usage"])
        elif kind == "binary_asset":
            self.attach(data["data"], data.get("mimeType", ""))
        elif kind == "title_changed":
            self.say("title", data["title"])
        elif kind == "compaction_complete":
            self.say("context", data.get("summaryContent"))
            self._count(self.message_id, data.get("compactionTokensUsed", {}))
        elif kind == "shutdown" and "exact_usage" not in self.state:
            # Older versions give input tokens only as totals, when they exit.
            for model, metrics in data.get("modelMetrics", {}).items():
                totals = metrics["usage"] | {"model": model, "outputTokens": 0}
                self._count(
                    f"{self.state.setdefault('first_exit', self.message_id)}-{model}", totals
                )

    def _count(self, response: str, usage: Json) -> None:
        self.model = usage.get("model", "")
        keys = ("inputTokens", "cacheWriteTokens", "cacheReadTokens", "outputTokens")
        self.count_inclusive(response, *map(usage.get, keys))


def _home(*parts: str) -> str:
    return os.path.join(places.folder("COPILOT_HOME", ".copilot"), *parts)


def _transcript(session_id: str) -> str:
    return _home("session-state", session_id, "events.jsonl")


class CopilotCli(JsonHooksAgent):
    name = "copilot-cli"
    display_name = "Copilot CLI"
    program = "copilot"
    trust_step = "trust the folder when Copilot CLI asks"
    project_hooks = ".github/hooks/gitplumb.json"
    personal_hooks = ".github/hooks/gitplumb.local.json"
    preamble: Mapping[str, object] = {"version": 1}
    events: Mapping[str, Moment] = {
        "userPromptSubmitted": "prompt",
        "agentStop": "turn_end",
        "sessionEnd": "session_end",
    }
    shell_events = ("preToolUse", "postToolUse")
    shell_tool = "bash"

    def user_hooks(self) -> str:
        return _home("hooks", "gitplumb.json")

    def hook_entry(self, event: str, command: str) -> Json:
        return {"type": "command", "bash": command}

    def is_stream(self, records: list[Json]) -> bool:
        kinds = [record.get("type") for record in records]
        return "session.start" not in kinds and any("ephemeral" in record for record in records)

    def read(self, data: bytes, cursor: Json) -> Reading:
        return CopilotParser(cursor).read_lines(data)

    def parse_hook(self, event: str, payload: Json, env: Mapping[str, str]) -> HookCall | None:
        session_id, cwd, prompt = (
            places.string(payload, k) for k in ("sessionId", "cwd", "prompt")
        )
        if event in self.events and places.is_plain_id(session_id):
            # A subagent's events have its own ID, but name the parent's file if they name any.
            path = places.string(payload, "transcriptPath") or _transcript(session_id)
            if session_id in path and not payload.get("parentAgentId"):
                return HookCall(self.events[event], session_id, path, cwd, prompt)
        return None

    def history(self) -> Iterator[SessionFile]:
        for path in places.matching(_home("session-state"), "*", "events.jsonl"):
            yield SessionFile(os.path.basename(os.path.dirname(path)), path)
        for path in places.matching(_home("session-state"), "*.jsonl"):  # the older layout
            if not os.path.exists(_transcript(places.stem(path))):
                yield SessionFile(places.stem(path), path)

    def restoration(self, session_id: str, transcript: bytes, project: str) -> Restoration:
        path = _transcript(places.plain_id(session_id))
        return Restoration(path, transcript, f"copilot --resume={session_id}")


ADAPTER = CopilotCli()
