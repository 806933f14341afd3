"""Agents that load JavaScript plugins: our hooks are a file of our own."""

import json
import os
from collections.abc import Callable

from gitplumb.agents.base import Agent, Scope
from gitplumb.errors import GitplumbError

_FIRST_LINE = "// Written by `gitplumb enable` and removed by `gitplumb disable --uninstall`."
_COMMON = """
import { spawnSync } from "node:child_process";

const COMMANDS = %s;

// Synchronous, so that the files are seen before the agent goes on. It reports no failure.
function tell(event, payload) {
  const options = { cwd: payload.cwd, stdio: ["pipe", "ignore", "ignore"], timeout: 60000 };
  spawnSync("sh", ["-c", COMMANDS[event]], { ...options, input: JSON.stringify(payload) });
}
"""


class PluginAgent(Agent):
    plugin: str  # code that calls `tell` with `cwd`, and `session_id` and `prompt` or `command`
    project_plugins: str  # the folder, relative to the work tree
    suffix: str

    def user_plugins(self) -> str:
        raise NotImplementedError

    def hook_file(self, scope: Scope, root: str) -> str | None:
        folder = (
            self.user_plugins() if scope == "user" else os.path.join(root, self.project_plugins)
        )
        name = "gitplumb.local" if scope == "personal" else "gitplumb"
        return os.path.join(folder, name + self.suffix)

    def with_hooks(self, content: bytes | None, command: Callable[[str], str]) -> bytes:
        if content and self.without_hooks(content):
            raise GitplumbError(
                f"{self.display_name} has a plugin named gitplumb that gitplumb did not write",
                hint="rename it, then run the command again",
            )
        commands = json.dumps({event: command(event) for event in self.hooked_events}, indent=2)
        wanted = (_FIRST_LINE + _COMMON % commands + self.plugin).encode()
        return content if content and content.replace(b"\r\n", b"\n") == wanted else wanted

    def without_hooks(self, content: bytes) -> bytes | None:
        return None if _FIRST_LINE.encode() in content else content
