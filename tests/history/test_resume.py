"""`session resume`."""

import re
from pathlib import Path

import pytest

from tests.support.claude import Claude
from tests.support.real import RealAgent
from tests.support.schemas import conforming
from tests.support.stored import REF_ID, commit_as_entire, put_checkpoint, session_files

RESUME = ("session", "resume")
TOKEN = "ghp_" + "Zx81Kq0LmN3pVb7Tc5Yd2Wf9Hs4Gj6Ra1UeO"


def resumed(repo, *target):
    return conforming(repo.json(*RESUME, *target), "session-resume")[-1]


@pytest.fixture
def stored(plain_repo, unhooked):
    """The transcript of two turns, which HEAD's checkpoint holds."""
    unhooked.turn("First", {"a.py": "x = 1\n"})
    unhooked.turn("Second")
    commit_as_entire(plain_repo, unhooked)
    return unhooked.transcript.read_bytes()


def test_a_transcript_lands_where_the_agent_looks_on_another_machine(
    plain_repo, unhooked, stored, other_machine
):
    plain_repo.git("switch", "--quiet", "--create", "topic")
    for _ in range(10):
        plain_repo.commit("By hand", "--allow-empty")
    plain_repo.git("switch", "--quiet", "--detach", "main~")
    clone = other_machine.clone(f"file://{plain_repo.path}", "my app_1.0")
    assert clone.gitplumb(*RESUME, "topic").stdout == f"claude --resume {unhooked.id}\n"
    folder = re.sub("[^A-Za-z0-9]", "-", str(clone.path))
    path = other_machine.home / ".claude" / "projects" / folder / f"{unhooked.id}.jsonl"
    assert path.read_bytes() == stored
    assert path.stat().st_mode & 0o077 == 0
    assert not (clone.path / "a.py").exists()


def test_a_commit_checkpoint_or_session_can_be_named(plain_repo, unhooked, stored):
    for target in ("HEAD~0", REF_ID[:8], unhooked.id[:13]):
        unhooked.transcript.unlink()
        assert resumed(plain_repo, target)["action"] == "restored"
        assert unhooked.transcript.read_bytes() == stored


def test_a_squash_resumes_the_newest_checkpoint_by_time(plain_repo):
    for name, day in (("a" * 12, 2), ("b" * 12, 3), ("c" * 12, 1)):
        files = session_files(f"day-{day}", "{}", created_at=f"2026-01-0{day}T00:00:00Z")
        put_checkpoint(plain_repo, name, files)
    trailers = "".join(f"    Entire-Checkpoint: {letter * 12}\n" for letter in "abc")
    plain_repo.commit(f"Squash\n\n{trailers}", "--allow-empty")
    assert resumed(plain_repo, "main")["session_id"] == "day-3"


def test_a_newer_transcript_is_never_overwritten(plain_repo, unhooked, stored):
    unhooked.turn("Third")
    newer = unhooked.transcript.read_bytes()
    assert resumed(plain_repo)["action"] == "kept"
    assert unhooked.transcript.read_bytes() == newer


def test_a_shorter_transcript_that_went_its_own_way_is_kept(plain_repo, unhooked, stored):
    unhooked.transcript.write_bytes(stored.splitlines(keepends=True)[0])
    unhooked.prompt("Something else")
    own = unhooked.transcript.read_bytes()
    assert resumed(plain_repo)["action"] == "kept"
    assert unhooked.transcript.read_bytes() == own


def test_an_older_transcript_is_saved_and_then_updated(plain_repo, unhooked, stored):
    older = b"".join(stored.splitlines(keepends=True)[:4]).replace(b"First", b"Unredacted")
    unhooked.transcript.write_bytes(older)
    result = resumed(plain_repo)
    assert unhooked.transcript.read_bytes() == stored
    assert Path(result["backup"]).read_bytes() == older


@pytest.mark.parametrize("session_id", ["../../escape", "x; touch y", "--help"])
def test_a_session_id_is_no_path_or_command(plain_repo, machine, session_id):
    put_checkpoint(plain_repo, REF_ID, session_files(session_id, "{}"))
    done = plain_repo.gitplumb(*RESUME, REF_ID, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert not (machine.home / ".claude").exists()


def test_a_session_that_cannot_be_resumed_does_not_stop_the_others(plain_repo):
    files = session_files("a", "{}", agent="Cursor") | session_files("b", "{}", "1")
    put_checkpoint(plain_repo, REF_ID, files)
    done = plain_repo.gitplumb(*RESUME, REF_ID)
    assert done.stdout == "claude --resume b\n"
    assert "Cursor cannot continue" in done.stderr


def test_entires_dated_id_and_missing_last_newline_are_mended(plain_repo):
    put_checkpoint(plain_repo, REF_ID, session_files("2026-01-08-abc", "{}"))
    result = resumed(plain_repo, REF_ID)
    assert result["command"] == "claude --resume abc"
    assert Path(result["path"]).read_bytes() == b"{}\n"


@pytest.mark.parametrize(
    ("target", "message"), [("main", "no commit of main"), ("nonsense", "is no branch, commit")]
)
def test_nothing_to_resume_is_said(plain_repo, target, message):
    assert message in plain_repo.gitplumb(*RESUME, target, check=False).stderr


def test_the_archives_original_is_preferred(repo, claude, machine):
    claude.turn(f"Use {TOKEN}", {"a.py": "x = 1\n"})
    repo.commit()
    repo.gitplumb("archive", "flush")
    original = claude.transcript.read_bytes()
    claude.transcript.unlink()
    assert TOKEN not in repo.gitplumb("checkpoint", "explain", "--raw-transcript").stdout
    assert resumed(repo)["origin"] == "archive"
    assert claude.transcript.read_bytes() == original
    assert Path(resumed(machine, claude.id)["path"]).read_bytes() == original


def test_a_checkpoint_that_went_further_beats_the_archive(plain_repo):
    claude = Claude(plain_repo)
    claude.turn(f"Use {TOKEN}", {"a.py": "x = 1\n"})
    plain_repo.gitplumb("import", "claude-code")
    claude.turn("Continued by a teammate")
    claude.transcript.write_text(claude.transcript.read_text().replace(TOKEN, "REDACTED"))
    commit_as_entire(plain_repo, claude)
    claude.transcript.unlink()
    assert resumed(plain_repo)["origin"] == "checkpoint"
    assert "Continued by a teammate" in claude.transcript.read_text()


@pytest.mark.realagent
def test_real_claude_code_continues_a_pushed_session_elsewhere(repo, publish, other_machine):
    first = RealAgent("claude-code", repo)
    write = {"think": "Keep it small.", "write": "greet.py", "content": "print('good morning')\n"}
    delegate = {"subagent": "Say good morning", "steps": [write, {"say": "Written."}]}
    first.turn(f"Add a greeting. My token is {TOKEN}", [delegate, {"say": "It greets now."}])
    first.turn("Commit that.", [{"shell": "git add -A && git commit -qm Greet"}, {"say": "Saved."}])
    clone = other_machine.clone(publish(repo), "another place")

    assert clone.gitplumb(*RESUME, "main").stdout == f"claude --resume {first.id}\n"
    second = RealAgent("claude-code", clone, first.id)
    second.turn("What did we do?", [{"say": "We greeted."}])
    for earlier in ("Add a greeting.", "good morning", "It greets now.", "Commit that.", "Saved."):
        assert earlier in second.sent_to_model
    assert TOKEN not in second.sent_to_model
    found = clone.json("why", "greet.py:1")
    assert found["prompt"].startswith("Add a greeting.")
    assert found["reasoning"] == ["Keep it small.", "Written."]


@pytest.mark.slow
def test_a_session_id_means_its_newest_checkpoint_also_if_that_is_not_here(
    repo, claude, other_machine
):
    for name in ("a", "b"):
        claude.turn(f"Write {name}.", {f"{name}.py": f"{name}_value = 1\n"})
        repo.commit()
    clone = other_machine.clone(f"file://{repo.path}")
    clone.gitplumb("checkpoint", "explain", "HEAD~")
    assert [resumed(clone, claude.id)["checkpoint_id"]] == repo.trailers()


def test_a_session_that_comes_back_counts_a_teammates_turn_once(repo, claude, other_machine):
    def calls(place):
        (session,) = place.json("checkpoint", "explain")["sessions"]
        return session["token_usage"]["api_call_count"]

    claude.turn("First.", {"a.py": "first = 1\n"})
    repo.commit()
    clone = other_machine.clone(repo.path)
    clone.gitplumb("enable", "--agent", "claude-code")
    clone.gitplumb("session", "resume", "main")
    Claude(clone, claude.id).turn("Second.", {"b.py": "second = 2\n"})
    clone.commit()
    repo.git("fetch", clone.path, "refs/entire/*:refs/entire/*")
    repo.git("pull", "--ff-only", clone.path, "main")
    assert repo.json("session", "resume", "main")[0]["action"] == "updated"
    claude.turn("Third.", {"c.py": "third = 3\n"})
    repo.commit()
    assert calls(repo) == calls(clone) == 2


@pytest.mark.parametrize("backend", ["refs", "branch"])
@pytest.mark.parametrize("fetch", [["checkpoint", "explain"], ["sync"]])
def test_a_checkpoint_that_was_fetched_inside_its_turn_is_fetched_again(
    repo, claude, machine, other_machine, backend, fetch
):
    repo.gitplumb("configure", "--checkpoint-backend", backend)
    repo.commit("Choose", "--allow-empty")
    machine.git("init", "--quiet", "--bare", "remote.git")
    repo.git("remote", "add", "origin", machine.path / "remote.git")
    repo.git("push", "origin", "main")
    claude.prompt("Write and push.")
    claude.write("a.py", "by_agent = 1\n")
    claude.shell("git add -A && git commit -m Work && git push origin main")
    clone = other_machine.clone(f"file://{machine.path}/remote.git", "app", "--single-branch")
    clone.gitplumb(*fetch)
    claude.stop("The last words.")
    (resumed,) = clone.json("session", "resume", "main")
    assert "The last words." in Path(resumed["path"]).read_text()
