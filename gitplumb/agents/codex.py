"""Codex."""

import os
import time
from collections.abc import Iterator
from functools import lru_cache

from gitplumb.agents import places
from gitplumb.agents.base import Restoration, SessionFile, Subagent
from gitplumb.agents.codex_records import CodexParser, parent_thread
from gitplumb.agents.events import Reading
from gitplumb.agents.hook_settings import JsonHooksAgent
from gitplumb.files import Json

_ID_LENGTH = 36
_DAY = 86_400


def _thread_id(path: str) -> str:
    return places.stem(path)[-_ID_LENGTH:]


def _home(*parts: str) -> str:
    return os.path.join(places.folder("CODEX_HOME", ".codex"), *parts)


def _folders(since: str = "", until: str = "~") -> Iterator[str]:
    """The folders of the days from `since` to `until`, as YYYY-MM-DD, and of archived sessions."""
    for year in places.names_in(_home("sessions")):
        for month in places.names_in(_home("sessions", year)):
            if since[:7] <= f"{year}-{month}" <= until:
                for day in places.names_in(_home("sessions", year, month)):
                    if since <= f"{year}-{month}-{day}" <= until:
                        yield _home("sessions", year, month, day)
    yield _home("archived_sessions")


def _subagents_in(folder: str) -> dict[str, tuple[str, Subagent]]:
    """By path, each with its parent's ID."""
    return _listed(folder, os.stat(folder).st_mtime_ns) if os.path.isdir(folder) else {}


@lru_cache(maxsize=1024)
def _listed(folder: str, changed: int) -> dict[str, tuple[str, Subagent]]:
    found = {}
    for path in places.matching(folder, "rollout-*.jsonl"):
        # The parent is named ahead of the long instructions, which most headers can then skip.
        if b"parent_thread_id" in places.head(path, 4096):
            header = places.child(places.first_record(path), "payload")
            if parent := parent_thread(header):
                about = (places.string(header, key) for key in ("agent_role", "agent_path"))
                found[path] = parent, Subagent(_thread_id(path), path, "", *about)
    return found


class Codex(JsonHooksAgent):
    name = "codex"
    display_name = "Codex"
    program = "codex"
    trust_step = "trust the folder, then approve the hooks with /hooks in Codex"
    project_hooks = ".codex/hooks.json"

    def user_hooks(self) -> str:
        return _home("hooks.json")

    def is_stream(self, records: list[Json]) -> bool:
        return any(record.get("type") == "thread.started" for record in records)

    def read(self, data: bytes, cursor: Json) -> Reading:
        return CodexParser(cursor).read_lines(data)

    def history(self) -> Iterator[SessionFile]:
        for folder in _folders():
            nested = _subagents_in(folder)
            for path in places.matching(folder, "rollout-*.jsonl"):
                if path not in nested:
                    yield SessionFile(_thread_id(path), path)

    def find_transcript(self, session_id: str) -> str | None:
        paths = (
            path for one in _folders() for path in places.matching(one, f"*{session_id}.jsonl")
        )
        return next((path for path in paths if _thread_id(path) == session_id), None)

    def subagents(self, transcript: str) -> list[Subagent]:
        """They are filed by day like any session, so look at the days on which this one ran."""
        if not os.path.isfile(transcript):
            return []
        since = os.path.basename(transcript).removeprefix("rollout-")[:10]
        until = time.strftime("%Y-%m-%d", time.gmtime(os.path.getmtime(transcript) + 2 * _DAY))
        family, found = {_thread_id(transcript)}, []
        folders = dict.fromkeys([os.path.dirname(transcript), *_folders(since, until)])
        for parent, subagent in (pair for one in folders for pair in _subagents_in(one).values()):
            if parent in family and subagent.agent_id not in family:
                family.add(subagent.agent_id)
                found.append(subagent)
        return found

    def restoration(self, session_id: str, transcript: bytes, project: str) -> Restoration:
        began = places.first_time(transcript, "timestamp")
        name = f"rollout-{began:%Y-%m-%dT%H-%M-%S}-{places.plain_id(session_id)}.jsonl"
        path = self.find_transcript(session_id) or _home("sessions", f"{began:%Y/%m/%d}", name)
        return Restoration(path, transcript, f"codex resume {session_id}")


ADAPTER = Codex()
