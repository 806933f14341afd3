"""Cursor, from its documentation."""

import os
from collections.abc import Iterator, Mapping

from gitplumb.agents import places
from gitplumb.agents.base import HookCall, Moment, Restoration, SessionFile, Subagent
from gitplumb.agents.blocks import BlockParser, between
from gitplumb.agents.events import Reading
from gitplumb.agents.hook_settings import JsonHooksAgent
from gitplumb.agents.tools import Action
from gitplumb.errors import GitplumbError
from gitplumb.files import Json


class CursorParser(BlockParser):
    tools: Mapping[str, Action] = {
        "Shell": "shell",
        "Write": "write",
        "StrReplace": "edit",
        "ApplyPatch": "patch",
    }

    def record(self, record: Json) -> bool:
        if record.get("role") in ("user", "assistant"):
            return self.blocks(record["role"], record["message"]["content"])
        return record.get("type") == "turn_ended"

    def user_text(self, text: str) -> None:
        super().user_text(between(text, "user_query") or text)


def _home(*parts: str) -> str:
    return os.path.join(os.path.expanduser("~/.cursor"), *parts)


class Cursor(JsonHooksAgent):
    name = "cursor"
    display_name = "Cursor"
    program = "cursor-agent"
    tested = False
    trust_step = "trust the workspace when Cursor asks"
    project_hooks = ".cursor/hooks.json"
    preamble: Mapping[str, object] = {"version": 1}
    events: Mapping[str, Moment] = {
        "beforeSubmitPrompt": "prompt",
        "stop": "turn_end",
        "sessionEnd": "session_end",
    }
    shell_events = ()

    def user_hooks(self) -> str:
        return _home("hooks.json")

    def hook_entry(self, event: str, command: str) -> Json:
        return {"command": command}

    def read(self, data: bytes, cursor: Json) -> Reading:
        return CursorParser(cursor).read_lines(data)

    def parse_hook(self, event: str, payload: Json, env: Mapping[str, str]) -> HookCall | None:
        session_id, roots = (
            places.string(payload, "conversation_id"),
            payload.get("workspace_roots"),
        )
        if event not in self.events or not places.is_plain_id(session_id):
            return None
        if payload.get("parent_conversation_id"):
            return None
        cwd = str(roots[0]) if isinstance(roots, list) and roots else places.string(payload, "cwd")
        # Its command-line agent names no transcript.
        folder = _home("projects", places.dashed(cwd.lstrip("/")), "agent-transcripts")
        flat = os.path.join(folder, f"{session_id}.jsonl")
        nested = os.path.join(folder, session_id, f"{session_id}.jsonl")
        path = places.string(payload, "transcript_path") or (
            flat if os.path.exists(flat) else nested
        )
        return HookCall(self.events[event], session_id, path, cwd, places.string(payload, "prompt"))

    def history(self) -> Iterator[SessionFile]:
        paths = [
            path
            for layout in (["*.jsonl"], ["*", "*.jsonl"])
            for path in places.matching(_home("projects"), "*", "agent-transcripts", *layout)
        ]
        yield from map(SessionFile._make, {places.stem(path): path for path in paths}.items())

    def subagents(self, transcript: str) -> list[Subagent]:
        paths = places.matching(os.path.dirname(transcript), "subagents", "*.jsonl")
        return [Subagent(places.stem(path), path) for path in paths]

    def restoration(self, session_id: str, transcript: bytes, project: str) -> Restoration:
        raise GitplumbError(
            "Cursor cannot continue a session from its transcript",
            hint="give a new chat the output of `gitplumb checkpoint explain --full`",
        )


ADAPTER = Cursor()
