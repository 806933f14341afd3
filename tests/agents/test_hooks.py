import json

import pytest

from gitplumb.agents import registry
from gitplumb.agents.hook_settings import JsonHooksAgent
from gitplumb.errors import GitplumbError
from tests.support import samples

JSON_AGENTS = [n for n in registry.AGENT_NAMES if isinstance(registry.agent(n), JsonHooksAgent)]
PLUGIN_AGENTS = [name for name in registry.AGENT_NAMES if name not in JSON_AGENTS]


def command(event):
    return f"gitplumb hook agent any {event}"


def recorded(name, *runs):
    lines = (samples.folder(name) / "hooks.jsonl").read_bytes().splitlines()
    calls = (call for call in map(json.loads, lines) if call["source"] == "agent")
    return [call for call in calls if call["run"] in runs]


@pytest.mark.parametrize("name", JSON_AGENTS)
def test_each_run_is_one_prompt_one_turn_end_and_one_session_end(name):
    agent = registry.agent(name)
    for run in ("first-turn", "second-turn")[: 1 + agent.tested]:  # the second has a subagent
        calls = (
            agent.parse_hook(c["event"], c["payload"], c["env_values"]) for c in recorded(name, run)
        )
        calls = list(filter(None, calls))
        assert [call.moment for call in calls] == ["prompt", "turn_end", "session_end"]
        assert {(call.session_id, call.cwd) for call in calls} == {(calls[0][1], "/home/dev/app")}
        assert calls[0].prompt.endswith(".") and calls[0].session_id[:8] in calls[0].transcript


def test_cursor_and_copilot_running_claude_hooks_are_ignored():
    claude, payload = registry.agent("claude-code"), {"session_id": "a", "transcript_path": "/t"}
    assert claude.parse_hook("Stop", payload | {"cursor_version": "2.4"}, {}) is None
    assert claude.parse_hook("Stop", payload, {"COPILOT_CLI": "1"}) is None
    started_by_copilot = {"COPILOT_CLI": "1", "CLAUDE_CODE_SESSION_ID": "a"}
    assert claude.parse_hook("Stop", payload, started_by_copilot).session_id == "a"


@pytest.mark.parametrize("name", registry.AGENT_NAMES)
def test_odd_payloads_are_ignored(name):
    agent, keys = registry.agent(name), ("session_id", "sessionId", "conversation_id")
    for event in agent.events:
        for value in (None, 7, [], ""):
            assert agent.parse_hook(event, dict.fromkeys(keys, value), {}) is None
    assert agent.parse_hook("PreToolUse", dict.fromkeys(keys, "a"), {}) is None


@pytest.mark.parametrize("name", registry.AGENT_NAMES)
def test_installing_is_repeatable_and_leaves_nothing(name):
    agent = registry.agent(name)
    content = agent.with_hooks(None, command)
    count = {"cursor": 3, "claude-code": 6}.get(name, 5)
    assert content.count(b"gitplumb hook agent") == count
    assert agent.with_hooks(content, command) == content
    moved = agent.with_hooks(content, lambda event: f"/opt/{command(event)}")
    assert moved.count(b"gitplumb hook agent") == moved.count(b"/opt/") == count
    assert agent.without_hooks(moved) is None


@pytest.mark.parametrize("name", JSON_AGENTS)
def test_other_settings_hooks_and_layout_are_kept(name):
    agent = registry.agent(name)
    event = next(iter(agent.events))
    theirs = [agent.hook_entry(event, "~/src/gitplumb/scripts/lint")]
    settings = {"naïve": [1], "hooks": {event: theirs, "Other": theirs}}
    text = json.dumps(settings, indent="\t", ensure_ascii=False) + "\n"
    original = text.replace("\n", "\r\n").encode()
    assert agent.without_hooks(original) == original
    for saved in (original, b"\xef\xbb\xbf" + original):
        content = agent.with_hooks(saved, command)
        assert json.loads(content)["hooks"][event][:1] == theirs
        assert agent.without_hooks(content) == original


def test_a_group_that_mixes_our_hook_with_the_users_keeps_theirs():
    theirs, ours = ({"type": "command", "command": text} for text in ("say done", command("Stop")))
    content = json.dumps({"hooks": {"Stop": [{"hooks": [ours, theirs]}]}}).encode()
    left = registry.agent("claude-code").without_hooks(content)
    assert json.loads(left) == {"hooks": {"Stop": [{"hooks": [theirs]}]}}


@pytest.mark.parametrize(
    "content", [b"{", b"[]", b'{"hooks": []}', b'{"hooks": {"Stop": 1}}', b"\xff", b"[" * 10**5]
)
def test_settings_that_cannot_take_hooks_are_refused(content):
    with pytest.raises(GitplumbError, match="Codex's hook settings"):
        registry.agent("codex").with_hooks(content, command)


@pytest.mark.parametrize("name", PLUGIN_AGENTS)
def test_a_plugin_of_the_users_is_not_replaced(name):
    with pytest.raises(GitplumbError, match="did not write"):
        registry.agent(name).with_hooks(b"export default 1", command)
    assert registry.agent(name).without_hooks(b"export default 1") == b"export default 1"


def test_droids_hooks_in_its_settings_are_not_hidden(plain_repo):
    theirs = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}
    plain_repo.write(".factory/settings.json", json.dumps(theirs))
    plain_repo.gitplumb("enable", "--agent", "factoryai-droid")
    assert not (plain_repo.path / ".factory/hooks.json").exists()
    assert len(json.loads(plain_repo.read(".factory/settings.json"))["hooks"]["Stop"]) == 2
    plain_repo.gitplumb("disable", "--uninstall")
    assert json.loads(plain_repo.read(".factory/settings.json")) == theirs


@pytest.mark.parametrize(
    ("name", "file"), [("cursor", ".cursor/hooks.json"), ("factoryai-droid", ".factory/hooks.json")]
)
def test_documented_hooks_and_transcripts_lead_to_a_checkpoint(name, file, plain_repo, machine):
    def fire(call):
        (entry,) = settings.get("hooks", settings)[call["event"]]
        payload = json.dumps(call["payload"]).replace("/home/dev/app", str(plain_repo.path))
        payload = json.loads(payload) | {"transcript_path": str(machine.path / "transcript.jsonl")}
        line = entry.get("hooks", [entry])[0]["command"]
        done = plain_repo.run("sh", "-c", line, input=json.dumps(payload))
        assert done.stdout + done.stderr == ""

    plain_repo.gitplumb("enable", "--agent", name)
    plain_repo.commit("Enable gitplumb")
    settings = json.loads(plain_repo.read(file))
    prompt, *ending = recorded(name, "first-turn")
    fire(prompt)
    plain_repo.write("greet.py", 'def greet():\n    return "hello, world"\n')
    transcript = samples.greeting(name).replace(b"/home/dev/app", bytes(plain_repo.path))
    machine.write("transcript.jsonl", transcript)
    for call in ending:
        fire(call)
    plain_repo.commit()
    answer = plain_repo.json("why", "greet.py:2")
    assert (answer["author"], answer["prompt"]) == ("agent", prompt["payload"]["prompt"])
