"""What the rest of gitplumb may ask of a source of sessions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple

from gitplumb.agents.events import Reading, Usage
from gitplumb.files import Json

Moment = Literal["prompt", "turn_end", "session_end"]
# What agents call the hooks before and after a tool. The launcher answers these without Python.
ShellEvent = Literal[
    "PreToolUse", "PostToolUse", "PostToolUseFailure", "BeforeTool", "AfterTool", "preToolUse",
    "postToolUse", "tool.execute.before", "tool.execute.after", "tool_call", "tool_result",
]  # fmt: skip
Scope = Literal["project", "personal", "user"]


class HookCall(NamedTuple):
    moment: Moment
    session_id: str
    transcript: str  # may not exist yet
    cwd: str
    prompt: str = ""


class Subagent(NamedTuple):
    """A subagent whose transcript is a file of its own."""

    agent_id: str
    transcript: str
    call_id: str = ""  # the tool call that started it
    kind: str = ""
    description: str = ""


class SessionFile(NamedTuple):
    session_id: str
    path: str


class Restoration(NamedTuple):
    """How to hand a transcript back to its agent."""

    path: str
    content: bytes
    command: str  # the shell command that continues the session, run in the project


class Source(ABC):
    name: str  # as on the command line
    display_name: str  # as in a checkpoint's metadata
    appends = True  # a JSONL file that only grows, as opposed to one document, rewritten

    def is_document(self, head: bytes) -> bool:
        """Whether the file that starts with `head` (200 bytes will do) must be read whole.

        Unlike `appends`, this also knows an agent's older formats and its event stream.
        """
        return not self.appends

    @abstractmethod
    def read(self, data: bytes, cursor: Json) -> Reading:
        """The events that are new since `cursor`, which is `{}` at first and is not changed.

        `data` is the next whole lines of a source that appends, else the whole document.
        An agent's adapter reads its transcripts and its event stream alike.
        Nothing in `data` makes this raise.
        """


class Agent(Source):
    program: str  # the executable's name
    fires_git_hooks = True
    chunked = True  # whether Entire's reader can join this agent's transcript from line chunks
    tested = True  # against the real program
    events: Mapping[str, Moment]
    shell_events: tuple[ShellEvent, ...] = ()  # none if its transcripts do not time commands
    trust_step = ""  # what the user must do before the hooks fire

    @property
    def hooked_events(self) -> list[str]:
        return [*self.events, *self.shell_events]

    @abstractmethod
    def parse_hook(self, event: str, payload: Json, env: Mapping[str, str]) -> HookCall | None:
        """None for a call to ignore, such as another agent running this one's hooks."""

    @abstractmethod
    def hook_file(self, scope: Scope, root: str) -> str | None:
        """The file that holds the hooks of that scope for the work tree `root`, if it has one."""

    def switched_off(self, root: str) -> str:
        """The setting of the agent's own, and its file, that stops all hooks in that work tree."""
        return ""

    @abstractmethod
    def with_hooks(self, content: bytes | None, command: Callable[[str], str]) -> bytes:
        """The hook file with our hooks in it, once. `command` gives an event's `sh` command,
        which reads the payload on stdin and always has `gitplumb` in its text."""

    @abstractmethod
    def without_hooks(self, content: bytes) -> bytes | None:
        """The hook file without our hooks, or None if nothing else is left in it."""

    @abstractmethod
    def history(self) -> Iterator[SessionFile]:
        """The main transcript of every session on this machine."""

    def find_transcript(self, session_id: str) -> str | None:
        return next(
            (found.path for found in self.history() if found.session_id == session_id), None
        )

    def project_of(self, transcript: str) -> str:
        """The session's working directory, for an agent whose transcripts do not name it."""
        return ""

    def place_of(self, session_id: str) -> str | None:
        """The file in which the agent itself keeps the session."""
        return self.find_transcript(session_id)

    def token_totals(self, transcript: str) -> Usage | None:
        """The whole session's tokens, for an agent that keeps them beside its transcript."""
        return None

    def refresh(self, transcript: str) -> None:
        """Write the file, where it is one of our `copies` of a session kept in a database."""

    def state_of(self, transcript: str) -> object:
        """For such a copy, a JSON-safe value that changes with the session, else None."""
        return None

    def forget(self, session_id: str) -> None:
        """Remove every such copy of the session. The agent's own data stays."""

    def is_stream(self, records: list[Json]) -> bool:
        """Whether a file that starts with these few records is a saved event stream."""
        return False

    def is_subagent(self, records: list[Json]) -> bool:
        """Whether they start a subagent's transcript that bears its parent's session ID."""
        return False

    def subagents(self, transcript: str) -> list[Subagent]:
        return []

    @abstractmethod
    def restoration(self, session_id: str, transcript: bytes, project: str) -> Restoration:
        """Where and in what form the agent, started in `project`, finds this session."""
