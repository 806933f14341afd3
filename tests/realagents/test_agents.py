"""Each real agent, from `gitplumb enable` to a session continued on another machine."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

from gitplumb.agents import registry
from gitplumb.agents.transcript import read_all
from tests.support.plain_git import authors
from tests.support.real import PROGRAMS, RealAgent

pytestmark = pytest.mark.realagent
every_agent = pytest.mark.parametrize("name", PROGRAMS)

EXAMPLES = Path(__file__).parent / "examples"
FIRST, SECOND = "Add a greet function and commit it.", "Document it with a subagent."
WRITE_NOTE = [{"write": "note.txt", "content": "remember the milk\n"}, {"say": "Noted."}]


def steps(name):
    return json.loads((EXAMPLES / f"{name}-turn.json").read_text())


def explained(repo, revision):
    (session,) = repo.json("checkpoint", "explain", revision)["sessions"]
    return session


def sessions_found(place, query):
    return [hit["session_id"] for hit in place.json("search", query)]


@every_agent
def test_work_is_explained_found_and_continued_elsewhere(name, plain_repo, machine, other_machine):
    repo = plain_repo
    machine.git("init", "--quiet", "--bare", "remote.git")
    repo.git("remote", "add", "origin", machine.path / "remote.git")
    repo.gitplumb("enable", "--agent", name)
    repo.commit("Enable gitplumb")
    agent = RealAgent(name, repo)
    agent.turn(FIRST, steps("first"))
    agent.turn(SECOND, steps("second"))

    commits = [("HEAD~2", FIRST, "greet.py"), ("HEAD~", SECOND, "NOTES.md")]
    for revision, prompt, path in [*commits, ("HEAD", SECOND, "greet.py")]:
        session = explained(repo, revision)
        assert (session["session_id"], session["files_touched"]) == (agent.id, [path])
        assert session["prompts"] == [prompt]
        assert bool(repo.trailers(revision)) == (name != "gemini")
    for line, prompt in [("greet.py:2", FIRST), ("NOTES.md:1", SECOND), ("greet.py:3", SECOND)]:
        answer = repo.json("why", line)
        assert (answer["author"], answer["prompt"]) == ("agent", prompt), line
    assert sessions_found(repo, "returns a greeting") == [agent.id]
    assert repo.git("status", "--porcelain") == ""
    repo.git("push", "--quiet", "origin", "main")
    assert repo.json("status")["problems"] == []

    clone = other_machine.clone(machine.path / "remote.git", "other place.d")
    command = clone.json("session", "resume", "main")[0]["command"]
    resumed = RealAgent(name, clone, agent.id)
    if name == "opencode":
        resumed.command("import", shlex.split(command)[2])
    resumed.turn("Carry on.", WRITE_NOTE)
    assert resumed.id == agent.id and agent.id in command
    assert FIRST in resumed.sent_to_model and SECOND in resumed.sent_to_model
    assert clone.read("note.txt") == "remember the milk\n"


@every_agent
def test_a_script_and_a_person_write_one_file_in_turns(name, plain_repo):
    repo = plain_repo
    repo.write("append.sh", "sleep 0.1; echo generated = $((1 + 1)) >> README.md; sleep 0.1\n")
    # As a person would, this saves the file while the agent only waits.
    save = "read -r _ < go; echo by_hand = $n >> README.md; echo > saved"
    repo.write("../person.sh", f"for n in 1 2; do {save}; done\n")
    repo.run("mkfifo", "go", "saved")
    repo.gitplumb("enable", "--agent", name)
    repo.commit("Enable gitplumb")
    wait = {"shell": "sleep 0.1; echo > go; cat saved; sleep 0.1"}
    agent = RealAgent(name, repo)
    with subprocess.Popen(["sh", "../person.sh"], cwd=repo.path, env=repo.env) as person:
        try:
            agent.turn("Generate.", [wait, {"shell": "sh append.sh"}, wait, {"say": "Done."}])
        finally:
            person.kill()
    repo.commit()
    assert authors(repo, "README.md") == ["human", "human", agent.id, "unknown"]


@every_agent
def test_personal_hooks_capture_and_change_no_tracked_file(name, plain_repo):
    plain_repo.gitplumb("enable", "--local", "--agent", name)
    assert plain_repo.git("status", "--porcelain") == ""
    agent = RealAgent(name, plain_repo)
    agent.turn("Make a note.", WRITE_NOTE)
    plain_repo.commit()
    assert plain_repo.git("show", "--name-only", "--format=") == "note.txt"
    assert explained(plain_repo, "HEAD")["prompts"] == ["Make a note."]


@every_agent
def test_user_level_hooks_archive_and_leave_the_repository_alone(name, plain_repo, machine):
    machine.gitplumb("enable", "--global", "--agent", name)
    agent = RealAgent(name, plain_repo)
    agent.turn("Make a note.", WRITE_NOTE)
    assert sessions_found(machine, "milk") == [agent.id]
    plain_repo.commit()
    assert plain_repo.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


@every_agent
def test_without_hooks_the_history_and_the_stream_import(name, plain_repo, machine, other_machine):
    agent = RealAgent(name, plain_repo)
    agent.turn("Make a note.", WRITE_NOTE)
    machine.gitplumb("import")
    other_machine.gitplumb("import", name, "-", input=agent.stream, text=False)
    for place in (machine, other_machine):
        shown = place.json("session", "show", agent.id)
        assert shown["messages"][-1]["text"] == "Noted."
        assert not any("passed over" in warning for warning in shown["warnings"])
    used = machine.json("session", "show", agent.id)["token_usage"]
    assert (used["input_tokens"], used["cache_read_tokens"], used["output_tokens"]) == (200, 80, 40)


def test_gemini_compaction_neither_loses_nor_repeats_a_prompt(plain_repo):
    plain_repo.write(".gemini/settings.json", '{"model": {"compressionThreshold": 0.00001}}')
    agent, prompts = RealAgent("gemini", plain_repo), ["Read this:" + " lorem" * 5000, "Next."]
    for prompt in prompts:
        agent.turn(prompt, WRITE_NOTE)
    transcript = agent.transcripts[0].read_bytes()
    events = read_all(registry.agent("gemini"), transcript).events
    assert b"removeIds" in transcript
    assert [event.text for event in events if event.kind == "prompt"] == prompts


def test_copilot_running_claude_hooks_makes_one_session(plain_repo):
    plain_repo.gitplumb("enable", "--agent", "claude-code", "--agent", "copilot-cli")
    plain_repo.commit("Enable gitplumb")
    RealAgent("copilot-cli", plain_repo).turn("Make a note.", WRITE_NOTE)
    plain_repo.commit()
    assert explained(plain_repo, "HEAD")["agent"] == "Copilot CLI"
    assert len(plain_repo.json("session", "list", "--all")) == 1


@pytest.mark.parametrize("name", ["claude-code", "opencode", "pi"])
def test_a_fork_counts_only_its_own_tokens(name, plain_repo, machine):
    parent = RealAgent(name, plain_repo)
    parent.turn("Make a note.", WRITE_NOTE)
    fork = RealAgent(name, plain_repo, None if name == "pi" else parent.id)
    options = {
        "claude-code": ["--fork-session"],
        "opencode": ["--fork"],
        "pi": ["--fork", parent.id],
    }
    fork.turn("And now?", [{"say": "Nothing."}], *(f"--arg={word}" for word in options[name]))
    machine.gitplumb("import", name)
    used = {s["session_id"]: s["token_usage"] for s in machine.json("session", "list", "--all")}
    assert (used[parent.id]["output_tokens"], used[fork.id]["output_tokens"]) == (40, 20)


def test_a_very_long_path_gets_the_folder_name_that_claude_code_gives_it(machine):
    project = machine.init("é_😀." + "x" * 230)
    fresh = RealAgent("claude-code", project)
    fresh.turn("Hello.", [{"say": "Hello."}])
    restoration = registry.agent("claude-code").restoration(fresh.id, b"", str(project.path))
    assert Path(restoration.path).parent.name == fresh.transcripts[0].parent.name
