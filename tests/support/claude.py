"""A stand-in for Claude Code: it changes real files, writes a transcript in Claude's format and
runs the hooks that are installed. The real program is driven by `tests/realagents`."""

import json
import re
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

USAGE = {"input_tokens": 100, "cache_read_input_tokens": 40, "output_tokens": 20}
# File times advance in ticks of up to 10 ms; a real model takes far longer between steps.
TICK = 0.025


class Claude:
    def __init__(self, place, session_id=None, project=None):
        """`place` is where the agent runs, and `project` the folder that holds `.claude`."""
        self.place = place
        self.project = Path(project or place.path)
        self.id = session_id or str(uuid.uuid4())
        self.home = Path(place.env["HOME"])
        folder = re.sub("[^A-Za-z0-9]", "-", str(place.path))
        self.transcript = self.home / ".claude" / "projects" / folder / f"{self.id}.jsonl"
        self.env = {"CLAUDE_CODE_SESSION_ID": self.id, "CLAUDECODE": "1"}
        self.lagging = False  # while set, records wait in memory, as they briefly do in Claude
        self.unwritten = []
        self.last_uuid = None
        self.hook_errors = []

    def turn(self, prompt, writes=None, reply="Done."):
        self.prompt(prompt)
        for name, content in (writes or {}).items():
            self.write(name, content)
        self.stop(reply)

    def prompt(self, text):
        self.hook("UserPromptSubmit", prompt=text)
        self.record("user", {"role": "user", "content": text})

    def stop(self, reply="Done."):
        self.lagging = False
        self.say({"type": "text", "text": reply})
        self.hook("Stop", last_assistant_message=reply)

    def think(self, text):
        self.say({"type": "thinking", "thinking": text, "signature": "c2lnbmF0dXJl"})

    def write(self, name, content):
        path = self.place.path / name
        call = self.call("Write", file_path=str(path), content=content)
        self.place.write(name, content)
        self.result(call, "File written.")

    def edit(self, name, old, new):
        path = self.place.path / name
        call = self.call("Edit", file_path=str(path), old_string=old, new_string=new)
        before = path.read_bytes()
        assert old.encode() in before
        path.write_bytes(before.replace(old.encode(), new.encode(), 1))
        self.result(call, "File updated.")

    def shell(self, command, check=True):
        time.sleep(TICK)
        call = self.call("Bash", command=command)
        tool = {"tool_name": "Bash", "tool_input": {"command": command}}
        self.hook("PreToolUse", **tool)
        done = self.place.run("sh", "-c", command, env=self.env, check=check)
        self.hook("PostToolUseFailure" if done.returncode else "PostToolUse", **tool)
        self.result(call, done.stdout + done.stderr, failed=bool(done.returncode))
        time.sleep(TICK)
        return done

    def call(self, tool, **arguments):
        call = f"toolu_{uuid.uuid4().hex[:24]}"
        self.say({"type": "tool_use", "id": call, "name": tool, "input": arguments})
        return call

    def result(self, call, text, failed=False):
        block = {"type": "tool_result", "tool_use_id": call, "content": text, "is_error": failed}
        self.record("user", {"role": "user", "content": [block]})

    def say(self, block):
        message = {"id": f"msg_{uuid.uuid4().hex[:24]}", "role": "assistant", "type": "message"}
        message |= {"model": "claude-sonnet-4-6", "content": [block], "usage": USAGE}
        self.record("assistant", message)

    def record(self, kind, message):
        parent, self.last_uuid = self.last_uuid, str(uuid.uuid4())
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        record = {"parentUuid": parent, "type": kind, "message": message, "uuid": self.last_uuid}
        record |= {"timestamp": now, "cwd": str(self.place.path), "sessionId": self.id}
        self.unwritten.append(json.dumps(record, separators=(",", ":")) + "\n")
        if not self.lagging:
            self.transcript.parent.mkdir(parents=True, exist_ok=True)
            with self.transcript.open("a", encoding="utf-8") as file:
                file.writelines(self.unwritten)
            self.unwritten = []

    def hook_commands(self, event):
        folders = (self.home / ".claude", self.project / ".claude")
        files = [folders[0] / "settings.json", *sorted(folders[1].glob("settings*.json"))]
        settings = [json.loads(file.read_bytes()) for file in files if file.exists()]
        groups = [group for one in settings for group in one.get("hooks", {}).get(event, [])]
        return list(dict.fromkeys(hook["command"] for group in groups for hook in group["hooks"]))

    def hook(self, event, **fields):
        payload = {"session_id": self.id, "transcript_path": str(self.transcript)}
        payload |= {"cwd": str(self.place.path), "hook_event_name": event, **fields}
        env = self.env | {"CLAUDE_PROJECT_DIR": str(self.project)}
        for command in self.hook_commands(event):
            done = self.place.run("sh", "-c", command, input=json.dumps(payload), env=env)
            assert done.stdout == "", "a hook's output would reach the model"
            self.hook_errors += done.stderr.splitlines()
