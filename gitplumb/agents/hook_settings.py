"""Agents that take their hooks from a JSON file, which other tools and the user share with us."""

import json
import os
from collections.abc import Callable, Mapping
from typing import Any

from gitplumb.agents.base import Agent, HookCall, Moment, Scope, ShellEvent
from gitplumb.agents.places import string
from gitplumb.errors import GitplumbError
from gitplumb.files import Json

CLAUDE_EVENTS: Mapping[str, Moment] = {
    "UserPromptSubmit": "prompt",
    "Stop": "turn_end",
    "SessionEnd": "session_end",
}


def claude_style_call(moment: Moment | None, payload: Json) -> HookCall | None:
    """A subagent's events, which have an `agent_id`, neither open nor close its parent's turn."""
    if moment is None or payload.get("agent_id") or not string(payload, "session_id"):
        return None
    keys = ("session_id", "transcript_path", "cwd", "prompt")
    return HookCall(moment, *(string(payload, key) for key in keys))


class JsonHooksAgent(Agent):
    """The defaults follow Claude Code, whose layout and payloads most agents have adopted."""

    events = CLAUDE_EVENTS
    shell_events: tuple[ShellEvent, ...] = ("PreToolUse", "PostToolUse")
    shell_tool = "Bash"
    project_hooks: str  # relative to the work tree
    personal_hooks = ""
    preamble: Mapping[str, object] = {}  # what a file must hold besides hooks
    allows_comments = False

    def user_hooks(self) -> str:
        raise NotImplementedError

    def is_nested(self, settings: Json) -> bool:
        """Whether the events are under the key "hooks", and not at the top of the file."""
        return True

    def hook_entry(self, event: str, command: str) -> Json:
        return {"hooks": [{"type": "command", "command": command}]}

    def parse_hook(self, event: str, payload: Json, env: Mapping[str, str]) -> HookCall | None:
        call = claude_style_call(self.events.get(event), payload)
        if call and not call.transcript:
            return call._replace(transcript=self.find_transcript(call.session_id) or "")
        return call

    def hook_file(self, scope: Scope, root: str) -> str | None:
        if scope == "user":
            return self.user_hooks()
        name = self.project_hooks if scope == "project" else self.personal_hooks
        return os.path.join(root, name) if name else None

    def with_hooks(self, content: bytes | None, command: Callable[[str], str]) -> bytes:
        settings = self._parse(content or b"")
        if not settings:
            settings.update(self.preamble)
        hooks = settings.setdefault("hooks", {}) if self.is_nested(settings) else settings
        for event in self.hooked_events:
            matcher = {"matcher": self.shell_tool} if event in self.shell_events else {}
            entries, ours = hooks.get(event, []), matcher | self.hook_entry(event, command(event))
            others = _without_ours(entries, event)
            # Left in place if it is there: Codex ties a hook's approval to its position.
            if ours not in entries or [one for one in entries if one != ours] != others:
                hooks[event] = [*others, ours]
        return self._written(settings, content or b"")

    def without_hooks(self, content: bytes) -> bytes | None:
        settings = self._parse(content)
        hooks = settings.get("hooks", {}) if self.is_nested(settings) else settings
        for event in self.hooked_events:
            others = _without_ours(hooks.get(event, []), event)
            if others != hooks.get(event, []):
                hooks[event] = others
                if not others:
                    del hooks[event]
                if not hooks:
                    settings.pop("hooks", None)
        if settings == self._parse(content):
            return content
        if settings in ({}, self.preamble) and self._plain(content) == content.decode("utf-8-sig"):
            return None
        return self._written(settings, content)

    def _plain(self, content: bytes) -> str:
        from gitplumb.agents.commented_json import without_comments

        text = content.decode("utf-8-sig")
        return without_comments(text) if self.allows_comments else text

    def _parse(self, content: bytes) -> Json:
        from gitplumb.settings.document import MAX_DEPTH, is_deeper

        hint = "mend the file, then run the command again"
        try:
            is_blank = not content.decode("utf-8-sig").strip()
            settings = {} if is_blank else json.loads(self._plain(content))
            too_deep = is_deeper(settings, MAX_DEPTH)
        except RecursionError:
            too_deep = True
        except ValueError as error:
            message = f"{self.display_name}'s hook settings are not valid JSON: {error}"
            raise GitplumbError(message, hint) from None
        if too_deep:
            fault = f"nested deeper than the limit of {MAX_DEPTH} levels"
            raise GitplumbError(f"{self.display_name}'s hook settings are {fault}", hint)
        hooks = settings
        if isinstance(settings, dict) and self.is_nested(settings):
            hooks = settings.get("hooks", {})
        if not isinstance(hooks, dict) or not all(
            isinstance(hooks.get(event, []), list) for event in self.hooked_events
        ):
            message = f"{self.display_name}'s hook settings must map each event to a list"
            raise GitplumbError(message, hint)
        return dict(settings)

    def _written(self, settings: Json, original: bytes) -> bytes:
        """The settings with the indentation, line endings and comments that the file had."""
        from gitplumb.agents.commented_json import updated

        if original and settings == self._parse(original):
            return original
        given, plain = original.decode("utf-8-sig"), self._plain(original)
        keyed = next((line for line in plain.split("\n") if line.lstrip()[:1] == '"'), "")
        indent = keyed.partition('"')[0] or "  "
        if given != plain:
            return updated(given, settings, indent).encode(errors="backslashreplace")
        text = json.dumps(settings, indent=indent, ensure_ascii=False) + "\n"
        data = text.encode(errors="backslashreplace")
        return data.replace(b"\n", b"\r\n") if b"\r\n" in original else data


def _without_ours(entries: list[Any], event: str) -> list[Any]:
    """An entry is a command, or a group of commands that may mix ours with the user's."""
    kept = []
    for entry in entries:
        if not isinstance(entry, dict):
            kept.append(entry)
        elif isinstance(entry.get("hooks"), list):
            others = _without_ours(entry["hooks"], event)
            if others or not entry["hooks"]:
                kept.append(entry | {"hooks": others})
        else:
            command = string(entry, "command") or string(entry, "bash")
            if "gitplumb" not in command or event not in command:
                kept.append(entry)
    return kept
