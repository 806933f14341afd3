"""Claude Code."""

import os
from collections.abc import Iterator, Mapping
from functools import lru_cache

from gitplumb.agents import places
from gitplumb.agents.base import HookCall, Restoration, SessionFile, Subagent
from gitplumb.agents.blocks import BlockParser, between
from gitplumb.agents.events import Edit, Reading, Usage
from gitplumb.agents.hook_settings import JsonHooksAgent
from gitplumb.agents.parser import seconds
from gitplumb.agents.tools import Action
from gitplumb.files import Json, json_object, read_bytes

_TITLES = {"summary": "summary", "custom-title": "customTitle", "ai-title": "aiTitle"}
# Bookkeeping, and further copies of what other records hold.
_SILENT = frozenset(
    """agent-color agent-name agent-setting api-request api-request-blob api-request-route
    api-request-shape atis-latch attribution-snapshot auth_status content-replacement
    control_request control_response cost-state file-history-snapshot last-prompt mode
    permission-mode pr-link progress prompt_suggestion queue-operation rate_limit_event
    stream_event system tag tool_progress tool_use_summary tools-used worktree-state
    """.split()
)
_LONGEST_FOLDER_NAME = 200


class ClaudeParser(BlockParser):
    tools: Mapping[str, Action] = {
        "Bash": "shell",
        "PowerShell": "shell",
        "Write": "write",
        "Edit": "edit",
        "MultiEdit": "edit",
    }
    refusals = ("The user doesn't want to", "Permission to use", "Permission for this")

    def record(self, record: Json) -> bool:
        kind = record["type"]
        self.identify(record.get("sessionId") or record.get("session_id"), record.get("cwd"))
        if kind in _SILENT:
            return True
        self.time = seconds(record.get("timestamp"))
        self.message_id = record.get("uuid", "")
        if kind in ("user", "assistant"):
            return self._message(kind, record)
        if kind == "call-started":
            self.call(record["toolUseId"], record["name"], record["input"])
            self.approve(record["toolUseId"])
        elif kind == "attachment":
            self._attachment(record["attachment"])
        elif kind == "result":
            self._end_of_stream(record)
        elif kind in _TITLES:
            self.say("title", record[_TITLES[kind]])
        else:
            return False
        return True

    def _message(self, role: str, record: Json) -> bool:
        message, sidechain = record["message"], bool(record.get("isSidechain"))
        # Early versions kept subagents in the main file; in a file of their own all is sidechain.
        if sidechain != self.state.setdefault("sidechain", sidechain) and sidechain:
            self.subagent = record.get("agentId") or "sidechain"
        self.subagent = record.get("parent_tool_use_id") or self.subagent
        if role == "user":
            injected = record.get("isMeta") or record.get("isCompactSummary") or self.subagent
            outcome = record.get("toolUseResult") or record.get("tool_use_result")
            edits = _applied_edits(outcome) if isinstance(outcome, dict) else []
            return self.blocks("context" if injected else role, message["content"], edits)
        self.message_id = message.get("id") or self.message_id
        self.model = message.get("model", "").removeprefix("<synthetic>")
        origin = record.get("requestSessionId") or record.get("sessionId")
        inherited = "forkedFrom" in record or origin != record.get("sessionId")
        if message.get("usage") and not inherited:
            if "session_id" in record and not self.subagent:
                self.state.setdefault("streamed", {})[self.message_id] = message["usage"].get(
                    "output_tokens", 0
                )
            self.count_usage(message["usage"])
        return self.blocks(role, message["content"])

    def _end_of_stream(self, record: Json) -> None:
        """A stream's messages carry the usage known when they began; the rest comes last."""
        streamed = self.state.pop("streamed", {})
        rest = record.get("usage", {}).get("output_tokens", 0) - sum(streamed.values())
        if streamed and rest > 0:
            usage = Usage(output_tokens=int(rest))
            self.add("usage", usage=usage, message_id=list(streamed)[-1], continues=True)

    def _attachment(self, attachment: Json) -> None:
        content = attachment.get("content")
        if attachment["type"] == "queued_command":  # typed while a turn was running
            typed = attachment.get("commandMode", "prompt") == "prompt"
            self.blocks("user" if typed else "context", attachment["prompt"])
        elif isinstance(content, dict) and "base64" in content.get("file", ()):
            name = os.path.basename(attachment.get("filename", ""))
            self.attach(content["file"]["base64"], content["file"].get("type", ""), name)

    def user_text(self, text: str) -> None:
        if text.startswith(("<command-name>", "<command-message>")):
            typed = f"{between(text, 'command-name')} {between(text, 'command-args')}".strip()
            # Commands that the model answers lead with their message, built-in ones with the name.
            self.say("prompt" if text.startswith("<command-message>") else "context", typed)
        elif text.startswith(("[Request interrupted by user", "<task-notification>")):
            self.say("context", text)
        else:
            super().user_text(text)


def _applied_edits(outcome: Json) -> list[Edit]:
    """What an edit tool really did: Claude Code adjusts quotes and white space to fit the file."""
    path, before = outcome.get("filePath"), outcome.get("originalFile")
    if not path or outcome.get("userModified"):  # the user's changes to a proposal are their own
        return []
    if "oldString" in outcome:
        old, everywhere = outcome["oldString"] or None, bool(outcome.get("replaceAll"))
        return [Edit(path, old, outcome["newString"], everywhere, before)]
    if outcome.get("type") in ("create", "update") and "content" in outcome:
        return [Edit(path, None, outcome["content"], before=before)]
    return []


def project_folder_name(project: str) -> str:
    name = places.dashed(project)
    if len(name) <= _LONGEST_FOLDER_NAME:
        return name
    code = 0  # Java's string hash, written in base 36
    for unit in memoryview(project.encode("utf-16", "surrogatepass")).cast("H")[1:]:
        code = (code * 31 + unit) % 2**32
    code, digits = min(code, 2**32 - code), ""
    while code:
        code, digit = divmod(code, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{name[:_LONGEST_FOLDER_NAME]}-{digits}"


def _subagent_files(folder: str, session_id: str) -> list[str]:
    try:
        names, beside = _listing(folder, os.stat(folder).st_mtime_ns)
    except (OSError, ValueError):
        return []
    paths: list[str] = []
    if session_id in names:
        own = os.path.join(folder, session_id, "subagents")
        paths += places.matching(own, "agent-*.jsonl")
        paths += places.matching(own, "workflows", "*", "agent-*.jsonl")
    # Version 2.0 and the first of 2.1 kept subagents beside the sessions.
    head = places.head(os.path.join(folder, f"{session_id}.jsonl"), 16_384) if beside else b""
    if any(b'"version":"%b' % version in head for version in (b"2.0.", b'2.1.0"', b'2.1.1"')):
        paths += (path for path, owner in _owners(beside).items() if owner == session_id)
    return paths


@lru_cache(maxsize=4)
def _listing(folder: str, changed: int) -> tuple[frozenset[str], tuple[str, ...]]:
    """The names in a project's folder, and the paths of the subagents among them."""
    names = places.names_in(folder)
    beside = (name for name in names if name.startswith("agent-") and name.endswith(".jsonl"))
    return frozenset(names), tuple(os.path.join(folder, name) for name in beside)


@lru_cache(maxsize=4)
def _owners(paths: tuple[str, ...]) -> dict[str, object]:
    return {path: places.first_record(path).get("sessionId") for path in paths}


def _home(*parts: str) -> str:
    return os.path.join(places.folder("CLAUDE_CONFIG_DIR", ".claude"), *parts)


class ClaudeCode(JsonHooksAgent):
    name = "claude-code"
    display_name = "Claude Code"
    program = "claude"
    trust_step = "trust the folder when Claude Code asks"
    project_hooks = ".claude/settings.json"
    shell_events = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
    personal_hooks = ".claude/settings.local.json"

    def user_hooks(self) -> str:
        return _home("settings.json")

    def switched_off(self, root: str) -> str:
        own = (os.path.join(root, name) for name in (self.personal_hooks, self.project_hooks))
        # The first to say anything decides.
        for path in filter(os.path.isfile, (*own, self.user_hooks())):
            said = json_object(read_bytes(path) or b"").get("disableAllHooks")
            if said is not None:
                return f"disableAllHooks in {path}" if said else ""
        return ""

    def is_stream(self, records: list[Json]) -> bool:
        return any("session_id" in record and "sessionId" not in record for record in records)

    def is_subagent(self, records: list[Json]) -> bool:
        return bool(records[0].get("isSidechain") and records[0].get("agentId"))

    def read(self, data: bytes, cursor: Json) -> Reading:
        return ClaudeParser(cursor).read_lines(data)

    def parse_hook(self, event: str, payload: Json, env: Mapping[str, str]) -> HookCall | None:
        # Cursor and Copilot CLI run these hooks too. Claude Code may itself run inside Copilot.
        ours = env.get("CLAUDE_CODE_SESSION_ID") == payload.get("session_id")
        if "cursor_version" in payload or (env.get("COPILOT_CLI") and not ours):
            return None
        return super().parse_hook(event, payload, env)

    def history(self) -> Iterator[SessionFile]:
        for path in places.matching(_home("projects"), "*", "*.jsonl"):
            if not (name := places.stem(path)).startswith("agent-"):
                yield SessionFile(name, path)

    def subagents(self, transcript: str) -> list[Subagent]:
        folder, name = os.path.split(transcript)
        found = []
        for path in _subagent_files(folder or ".", name.removesuffix(".jsonl")):
            about = places.first_record(path.removesuffix(".jsonl") + ".meta.json")
            facts = (places.string(about, key) for key in ("toolUseId", "agentType", "description"))
            found.append(Subagent(places.stem(path).removeprefix("agent-"), path, *facts))
        return found

    def restoration(self, session_id: str, transcript: bytes, project: str) -> Restoration:
        name = project_folder_name(os.path.realpath(project))
        path = _home("projects", name, f"{places.plain_id(session_id)}.jsonl")
        return Restoration(path, transcript, f"claude --resume {session_id}")


ADAPTER = ClaudeCode()
