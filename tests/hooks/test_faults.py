"""A fault in capture never blocks Git or the agent, is never silent, and can be mended."""

import json
import re
import sys

import pytest

from tests.support.claude import Claude
from tests.support.plain_git import linked_sessions, stored
from tests.support.sandbox import BIN


def problems(repo):
    return [problem["message"] for problem in repo.json("status", check=False)["problems"]]


@pytest.fixture
def staged(repo, claude):
    claude.turn("Write.", {"a.py": "by_agent = 1\n"})
    repo.git("add", "a.py")
    return repo


def test_the_checkpoint_cannot_be_written(staged):
    obstacle = staged.write(".git/refs/entire", "not a folder\n")
    done = staged.run("git", "commit", "-m", "Work")
    (checkpoint_id,) = staged.trailers()
    assert checkpoint_id in done.stderr
    assert "doctor --fix" in done.stderr
    assert any(checkpoint_id in problem for problem in problems(staged))
    assert staged.gitplumb("doctor", check=False).returncode == 1

    obstacle.unlink()
    staged.gitplumb("doctor", "--fix")
    assert stored(staged).prompts() == ["Write."]
    assert problems(staged) == []


@pytest.mark.parametrize("mend", ["doctor", "next prompt"])
def test_a_commit_killed_before_post_commit(staged, claude, mend):
    hook = staged.path / ".git/hooks/post-commit"
    aside = hook.rename(staged.path.parent / "aside")
    staged.git("commit", "-m", "Work")
    aside.rename(hook)
    assert any(staged.trailers()[0] in problem for problem in problems(staged))

    staged.gitplumb("doctor", "--fix") if mend == "doctor" else claude.prompt("Next.")
    assert stored(staged).prompts() == ["Write."]
    assert problems(staged) == []


def test_bad_settings_hold_the_checkpoint_back_until_they_are_mended(staged, claude):
    settings = staged.write(
        ".entire/settings.local.json", '{"redaction": {"custom_redactions": 5}}'
    )
    done = staged.run("git", "commit", "-m", "Work")
    assert "custom_redactions" in done.stderr
    assert staged.git("for-each-ref", "refs/entire") == ""

    settings.unlink()
    staged.gitplumb("doctor", "--fix")
    assert linked_sessions(staged) == {claude.id}


def test_a_runaway_pattern_publishes_nothing_and_lets_the_commit_through(repo, claude):
    rules = {"redaction": {"custom_redactions": {"slow": "(a|aa)+(b|c)$"}}}
    repo.write(".entire/settings.local.json", json.dumps(rules))
    claude.turn("a" * 200 + "b!", {"a.py": "by_agent = 1\n"})
    repo.commit()

    assert repo.git("for-each-ref", "refs/entire") == ""
    assert any("slow" in problem for problem in problems(repo))


@pytest.mark.parametrize("payload", ["", "[1]", "{broken", "[" * 100_000])
def test_a_bad_payload_is_recorded(repo, payload):
    done = repo.gitplumb("hook", "agent", "claude-code", "Stop", input=payload)
    assert done.stdout == ""
    assert "sent no JSON object" in done.stderr


def test_a_session_id_cannot_name_a_path(repo, claude):
    claude.id = "../../escaped"
    claude.hook("UserPromptSubmit", prompt="Hello.")
    assert not list(repo.path.parent.rglob("escaped*"))
    assert not (repo.path / ".git/gitplumb/sessions").exists()


def test_damaged_state_is_set_aside_and_capture_goes_on(staged, claude):
    staged.write(".git/gitplumb/worktree.json", "")
    staged.git("commit", "-m", "Work")
    assert any("damaged" in problem for problem in problems(staged))

    claude.turn("Again.", {"b.py": "later = 2\n"})
    staged.commit()
    assert stored(staged).json()["files_touched"] == ["b.py"]


def count_python_starts(repo, *command):
    log = repo.write("../starts", "")
    counter = repo.write("../python", f'#!/bin/sh\necho >>{log}\nexec {sys.executable} "$@"\n')
    counter.chmod(0o755)
    launcher = repo.read(".git/gitplumb/launcher")
    repo.write(
        ".git/gitplumb/launcher", re.sub("(?m)^(plumb_python=).*", rf"\1{counter}", launcher)
    )
    repo.run(*command)
    return len(log.read_text())


def test_only_pending_work_starts_python(staged, claude):
    assert count_python_starts(staged, "git", "commit", "-m", "The agent's") == 1
    assert stored(staged).prompts() == ["Write."]
    assert not any(path.is_fifo() for path in (staged.path / ".git/gitplumb").iterdir())
    staged.write("a.py", "by_hand = 1\n")
    staged.git("stash")
    staged.git("stash", "pop")
    assert count_python_starts(staged, "git", "commit", "-am", "Mine") == 0
    claude.turn("Only talk.")
    assert count_python_starts(staged, "git", "commit", "--allow-empty", "-m", "Mine") == 0
    claude.prompt("Run something.")
    for event in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        (command,) = claude.hook_commands(event)
        assert count_python_starts(staged, "sh", "-c", f"echo {{}} | {command}") == 0


@pytest.mark.skipif(sys.platform != "linux", reason="finds the process in /proc")
def test_post_commit_starts_afresh_when_the_waiting_process_was_killed(staged):
    holders = (
        "for fd in /proc/[0-9]*/fd/0; do [ $fd -ef .git/gitplumb/commit-made ] && echo $fd; done"
    )
    script = f"#!/bin/sh\nsleep 0.2\nkill -9 $({holders} | cut -d/ -f3)\n"
    staged.write(".git/hooks/commit-msg", script)
    assert count_python_starts(staged, "git", "commit", "-m", "Work") == 2
    assert stored(staged).prompts() == ["Write."]


# Beyond what these import themselves, a hook may load only gitplumb's own modules.
ALLOWED = """bisect collections.abc contextlib datetime encodings.utf_8_sig fcntl gc heapq json math
select subprocess typing zlib"""
ALSO_ALLOWED = {"prepare-commit-msg": "ulid"}


def test_what_hooks_may_import(repo, claude):
    def imported(*arguments, **options):
        done = repo.run(sys.executable, "-X", "importtime", *arguments, **options)
        return set(re.findall(r"(?m)^import time:.*\| +([\w.]+)$", done.stderr))

    def check(*hook, **options):
        allowed = [*ALLOWED.split(), *ALSO_ALLOWED.get(hook[1], "").split()]
        baseline = imported("-c", f"import {', '.join(allowed)}")
        extra = imported(BIN / "gitplumb", "hook", *hook, **options) - baseline
        assert {name for name in extra if not name.startswith("gitplumb")} == set(), hook
        assert "gitplumb.capture.tracker" in extra

    claude.turn("Warm up.")
    payload = {"session_id": claude.id, "transcript_path": str(claude.transcript)}
    payload = json.dumps(payload | {"cwd": str(repo.path), "prompt": "Write."})
    check("agent", "claude-code", "UserPromptSubmit", input=payload)
    claude.write("a.py", "by_agent = 1\n")
    check("agent", "claude-code", "Stop", input=payload)
    repo.git("add", "a.py")
    message = repo.write(".git/MESSAGE", "Work\n")
    check("git", "prepare-commit-msg", message, "message", env={"GIT_EDITOR": ":"})
    repo.git("-c", "core.hooksPath=/dev/null", "commit", "-F", message)
    check("git", "post-commit")
    assert stored(repo).session_ids() == {claude.id}


@pytest.mark.slow
def test_a_partial_clones_stalled_server_does_not_outlast_the_deadline(repo, other_machine):
    for text in ("first_value = 1\n", "second_value = 2\n"):
        repo.write("a.py", text)
        repo.commit()
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = other_machine.clone(f"file://{repo.path}", "app", "--filter=blob:none")
    clone.gitplumb("enable")
    Claude(clone).turn("Write.", {"a.py": "third_value = 3\n"})
    clone.git("reset", "--soft", "HEAD~")  # the commit's old side is now a blob that is not here
    # A server that never answers.
    clone.git("config", "remote.origin.uploadpack", "sh -c 'timeout 90 cat >/dev/null' --")
    clone.git("add", "a.py")
    done = clone.run("git", "commit", "--quiet", "--message", "Work", timeout=60)
    assert "took more than" in done.stderr
