"""Factory's Droid, from its documentation."""

import os
from collections.abc import Iterator, Mapping

from gitplumb.agents import places
from gitplumb.agents.base import Restoration, Scope, SessionFile
from gitplumb.agents.blocks import BlockParser
from gitplumb.agents.events import Reading, Usage
from gitplumb.agents.hook_settings import JsonHooksAgent
from gitplumb.agents.parser import seconds
from gitplumb.agents.tools import Action
from gitplumb.files import Json, json_object, read_bytes

_TOTALS = ("inputTokens", "cacheCreationTokens", "cacheReadTokens", "outputTokens")


class DroidParser(BlockParser):
    tools: Mapping[str, Action] = {
        "Execute": "shell",
        "Create": "write",
        "Write": "write",
        "Edit": "edit",
        "MultiEdit": "edit",
        "ApplyPatch": "patch",
    }

    def record(self, record: Json) -> bool:
        kind = record["type"]
        self.time = seconds(record.get("timestamp"))
        self.message_id = record.get("id", "")
        if kind == "message":
            message = record["message"]
            self.count_usage(message.get("usage") or {})
            return self.blocks(message["role"], message["content"])
        if kind == "session_start":
            self.identify(record["id"], record.get("cwd"))
            self.say("title", record.get("title"))
        elif kind == "compaction_state":
            self.say("context", record.get("summaryText"))
        else:
            return kind in ("session_end", "session_event", "todo_state")
        return True


def _home(*parts: str) -> str:
    return os.path.join(os.path.expanduser("~/.factory"), *parts)


class Droid(JsonHooksAgent):
    name = "factoryai-droid"
    display_name = "Factory AI Droid"
    program = "droid"
    tested = False
    shell_tool = "Execute"
    project_hooks = ".factory/hooks.json"

    def user_hooks(self) -> str:
        return _home("hooks.json")

    def hook_file(self, scope: Scope, root: str) -> str | None:
        """A new `hooks.json` would hide the hooks in either older place, so ours join those."""
        path = super().hook_file(scope, root)
        if path and not os.path.exists(path):
            nested = os.path.join(os.path.dirname(path), "hooks", "hooks.json")
            settings = os.path.join(os.path.dirname(path), "settings.json")
            if os.path.exists(nested):
                return nested
            if "hooks" in json_object(read_bytes(settings) or b""):
                return settings
        return path

    def is_nested(self, settings: Json) -> bool:
        return "hooks" in settings

    def read(self, data: bytes, cursor: Json) -> Reading:
        return DroidParser(cursor).read_lines(data)

    def history(self) -> Iterator[SessionFile]:
        for layout in (["*", "*.jsonl"], ["*.jsonl"]):
            for path in places.matching(_home("sessions"), *layout):
                yield SessionFile(places.stem(path), path)

    def token_totals(self, transcript: str) -> Usage | None:
        beside = places.head(f"{transcript.removesuffix('.jsonl')}.settings.json", 1 << 20)
        counts = map(places.child(json_object(beside), "tokenUsage").get, _TOTALS)
        totals = Usage(*(n if isinstance(n, int) and 0 < n < 1 << 40 else 0 for n in counts))
        return totals if any(totals) else None

    def restoration(self, session_id: str, transcript: bytes, project: str) -> Restoration:
        folder = os.path.realpath(project).replace("/", "-")
        path = _home("sessions", folder, f"{places.plain_id(session_id)}.jsonl")
        return Restoration(path, transcript, f"droid --resume {session_id}")


ADAPTER = Droid()
