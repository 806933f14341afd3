import json
import shutil
import time

import pytest

from gitplumb.archive import queue
from gitplumb.cloud import state as backup_state
from gitplumb.problems import ProblemLog
from gitplumb.settings.paths import data_dir
from tests.support.claude import Claude
from tests.support.hooking import GIT_HOOKS, add_origin, agent_commit, listing, problems, script
from tests.support.real import RealAgent
from tests.support.sandbox import SAMPLES, Repo
from tests.support.schemas import conforming

DANGLING = "Entire-Checkpoint: 01KAAAAAAAAAAAAAAAAAAAAAAA"


def test_json_output_follows_its_schema(repo, machine):
    runs = [(repo, name) for name in ("enable", "status", "doctor", "configure", "disable")]
    for place, name in [*runs, (machine, "status"), (machine, "doctor")]:
        conforming(place.json(name), "setup-output", name)


def test_the_stored_installation_record_opens_and_a_newer_one_is_refused(repo):
    sample = (SAMPLES / "formats/installation-1/installation.json").read_text()
    for text in (sample, repo.read(".git/gitplumb/installation.json")):
        conforming(json.loads(text), "installation")
    repo.write(".git/gitplumb/installation.json", sample)
    assert repo.json("status")["agents"] == ["claude-code"]
    repo.write(".git/gitplumb/installation.json", '{"version": 2}')
    assert "upgrade gitplumb" in problems(repo)


def test_status_names_the_destination_and_counts_what_has_not_reached_it(claude, repo):
    assert repo.json("status")["sync"]["remote"] is None
    add_origin(repo)
    agent_commit(claude)
    assert "1 checkpoint not pushed" in repo.gitplumb("status").stdout
    repo.git("push", "origin", "main")
    sync = repo.json("status")["sync"]
    assert (sync["remote"], sync["unsynced"]) == ("origin", 0)


def test_status_explains_a_checkpoint_remote_of_another_owner(repo):
    repo.git("remote", "add", "origin", "git@github.com:me/app.git")
    repo.gitplumb("configure", "--checkpoint-remote", "github:upstream/notes")
    assert "belongs to upstream" in problems(repo)


def test_status_shows_set_aside_jobs_recorded_faults_and_the_backups_age(repo):
    queue.add(data_dir(), "summarize", {"checkpoint_id": "a1b2c3d4e5f6"})
    while waiting := queue.waiting(data_dir()):
        queue.record_start(queue.read(waiting[0]))
        queue.record_failure(data_dir(), queue.read(waiting[0]), "the model is \x1b[2J away")
    ProblemLog(str(repo.path / ".git/gitplumb")).record("any", "the push failed", "gitplumb sync")
    backup_state.save(data_dir(), backup_state.State(key="00", last_good=time.time() - 3.5 * 86400))
    shown = repo.gitplumb("status").stdout
    assert "1 job set aside" in shown
    assert "a1b2c3d4e5f6: the model is \\x1b[2J away" in shown
    assert "the push failed" in shown
    assert "last good backup 3 days ago" in shown


def test_status_only_reads_and_doctor_never_gives_consent(plain_repo):
    before = listing(plain_repo.path)
    assert plain_repo.json("status")["enabled"] is False
    done = plain_repo.gitplumb("doctor", "--fix", check=False)
    assert (done.returncode, "gitplumb enable" in done.stdout) == (1, True)
    assert listing(plain_repo.path) == before


def test_doctor_proves_the_hooks_without_running_the_users_own(plain_repo, machine):
    for name in GIT_HOOKS:
        script(plain_repo, f".git/hooks/{name}", f"touch {machine.path}/ran")
    plain_repo.gitplumb("enable", "--agent", "claude-code")
    proven = " ".join(plain_repo.json("doctor")["proven"])
    assert all(name in proven for name in [*GIT_HOOKS, "Claude Code"])
    assert not (machine.path / "ran").exists()


def test_doctor_notices_hooks_that_look_right_and_do_not_work(repo, machine):
    broken = script(machine, "python", "echo 'No module named gitplumb' >&2; exit 1")
    lines = repo.read(".git/gitplumb/launcher").splitlines(keepends=True)
    lines[1] = f"plumb_python={broken}\n"
    repo.write(".git/gitplumb/launcher", "".join(lines))
    assert problems(repo) == ""
    found = problems(repo, "doctor")
    assert all(text in found for text in [*GIT_HOOKS, "Stop", "No module named gitplumb"])
    repo.gitplumb("doctor", "--fix")


def test_doctor_restores_lost_hooks(claude, repo):
    (repo.path / ".git/hooks/post-commit").unlink()
    (repo.path / ".git/hooks/pre-push").chmod(0o644)
    repo.write(".claude/settings.json", "{}")
    assert repo.gitplumb("doctor", check=False).returncode == 1
    assert len(repo.json("doctor", "--fix")["fixed"]) == 3
    assert agent_commit(claude)


def test_doctor_finishes_a_commit_that_was_killed_before_post_commit(claude, repo):
    killer = script(repo, ".git/hooks.before-gitplumb/post-commit", "kill -9 $PPID")
    [checkpoint] = agent_commit(claude)
    killer.unlink()
    assert checkpoint not in repo.git("for-each-ref")
    assert checkpoint in problems(repo)
    assert problems(repo, "doctor").count(checkpoint) == 1
    repo.gitplumb("doctor", "--fix")
    assert repo.json("checkpoint", "explain", "HEAD")["files_touched"] == ["work.py"]


@pytest.mark.parametrize("remote", [False, True])
def test_doctor_reports_a_dangling_trailer_of_ones_own(repo, remote):
    if remote:
        add_origin(repo)
    repo.commit(f"Theirs\n\n{DANGLING}", "--allow-empty", "--author", "Sam <sam@example.com>")
    assert "other authors" in " ".join(repo.json("doctor")["notes"])
    repo.commit(f"Mine\n\n{DANGLING[:-1]}B", "--allow-empty")
    assert f"{DANGLING[-26:-1]}B, which does not exist" in problems(repo, "doctor")


def test_a_teammates_doctor_resolves_trailers_through_the_remote(claude, repo, other_machine):
    remote = add_origin(repo)
    agent_commit(claude)
    repo.git("push", "origin", "main")
    clone = other_machine.clone(remote)
    clone.gitplumb("enable")
    proven = " ".join(clone.json("doctor")["proven"])
    assert "origin answers" in proven
    assert "every trailer" in proven
    shutil.rmtree(remote)
    assert "origin" in problems(clone, "doctor")


def test_a_purged_checkpoint_is_not_called_dangling(claude, repo):
    agent_commit(claude)
    repo.gitplumb("session", "purge", claude.id, "--yes")
    assert problems(repo, "doctor") == ""


@pytest.mark.slow
def test_attaching_a_session_mends_a_dangling_trailer(claude, repo):
    claude.turn("Look around.")
    repo.commit(f"Mine\n\n{DANGLING}", "--allow-empty")
    assert "which does not exist" in problems(repo, "doctor")
    repo.gitplumb("session", "attach", claude.id)
    assert "every trailer" not in repo.gitplumb("doctor").stdout


def test_doctor_finishes_a_killed_commit_of_another_work_tree(repo):
    repo.git("worktree", "add", "../side")
    killer = script(repo, ".git/hooks.before-gitplumb/post-commit", "kill -9 $PPID")
    [checkpoint] = agent_commit(Claude(Repo(repo.path.parent / "side", repo.env)))
    killer.unlink()
    assert checkpoint in problems(repo)
    repo.gitplumb("doctor", "--fix")
    assert repo.json("checkpoint", "explain", "side")["files_touched"] == ["work.py"]


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=pytest.mark.realagent)])
@pytest.mark.parametrize("overruled", [False, True])
def test_status_notices_that_claude_code_runs_no_hooks(repo, real, overruled):
    shared = json.loads(repo.read(".claude/settings.json"))
    repo.write(".claude/settings.json", json.dumps(shared | {"disableAllHooks": True}))
    if overruled:
        repo.write(".claude/settings.local.json", '{"disableAllHooks": false}')
    assert ("disableAllHooks" in problems(repo)) != overruled
    if real:
        RealAgent("claude-code", repo).turn("Say hello.", [{"say": "Hello."}])
        assert (repo.path / ".git/gitplumb/sessions").exists() == overruled
