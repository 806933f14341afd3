"""A Git command that takes a settings file away must not change where transcripts go."""

import json

import jsonschema
import pytest

from tests.support.claude import Claude
from tests.support.hooking import add_origin, agent_commit
from tests.support.plain_git import stored
from tests.support.sandbox import SAMPLES

RETAINED = ".git/gitplumb/retained-settings.json"


def push(repo):
    """What the push said, and whether the remote has a checkpoint afterwards."""
    said = repo.run("git", "push", "origin", "HEAD").stderr
    return said, bool(repo.git("ls-remote", "origin", "refs/entire/*"))


@pytest.mark.parametrize(
    ("layer", "command"), [(["--local"], ["clean", "-xfd"]), ([], ["checkout", ".entire"])]
)
def test_checkpoints_stay_local_until_the_user_says_otherwise(repo, claude, layer, command):
    add_origin(repo)
    agent_commit(claude)
    repo.gitplumb("configure", *layer, "--skip-push-sessions")
    repo.git(*command)

    said, sent = push(repo)
    assert not sent and "push_sessions is gone" in said
    repo.gitplumb("configure", *layer, "--no-skip-push-sessions")
    said, sent = push(repo)
    assert sent and "gitplumb" not in said


def test_an_edit_by_hand_counts(repo, claude):
    add_origin(repo)
    agent_commit(claude)
    repo.gitplumb("configure", "--skip-push-sessions")
    repo.write(".entire/settings.json", "{}")
    assert push(repo)[1]


def test_a_checkpoint_remote_can_be_unset_on_an_older_branch(repo):
    repo.git("remote", "add", "origin", "https://github.com/acme/app.git")
    repo.gitplumb("configure", "--checkpoint-remote", "github:acme/private")
    repo.commit()
    repo.git("switch", "--detach", "HEAD~")
    assert repo.json("status")["sync"]["remote"] == "github:acme/private"
    repo.gitplumb("configure", "--checkpoint-remote", "none")
    assert repo.json("status")["sync"]["remote"] == "origin"


def test_local_patterns_outlast_a_clean(repo, claude):
    patterns = {"redaction": {"custom_redactions": {"customer": "CUST-[0-9]+"}}}
    repo.write(".entire/settings.local.json", json.dumps(patterns))
    claude.turn("Look up CUST-123.")
    repo.git("clean", "-xfd")
    agent_commit(claude)
    assert b"CUST-123" not in stored(repo).transcript()


def test_the_stored_format(repo):
    sample = (SAMPLES / "formats/retained-settings-1.json").read_text()
    schema = json.loads((SAMPLES.parent.parent / "schemas/retained-settings.json").read_text())
    jsonschema.validate(json.loads(sample), schema)
    repo.write(RETAINED, sample)
    repo.gitplumb("configure", "--local", "--no-summarize")
    assert '"push_sessions": false' in repo.read(".entire/settings.local.json")

    repo.write(RETAINED, '{"version": 2}')
    assert "format version 2" in repo.gitplumb("configure", check=False).stderr


@pytest.mark.parametrize("way", ["rewind", "checkout"])
def test_an_older_file_beside_a_newer_commit_is_no_edit(repo, claude, way):
    add_origin(repo)
    if way == "rewind":  # to a version that was never committed
        repo.gitplumb("configure", "--no-summarize")
    claude.turn("Private.", {"a.py": "by_agent = 1\n"})
    repo.git("add", "a.py")
    repo.git("commit", "-m", "Work")
    repo.gitplumb("configure", "--skip-push-sessions")
    repo.commit("Keep transcripts local")
    if way == "rewind":
        repo.gitplumb("rewind", "--to", f"{claude.id}:1:after")
    else:
        repo.git("checkout", "HEAD~", "--", ".")

    said, sent = push(repo)
    assert not sent and "push_sessions is gone" in said


@pytest.mark.parametrize("option", ["--sparse", "--bare", "--no-checkout"])
def test_a_clone_without_the_file_obeys_the_committed_one(repo, other_machine, option):
    repo.gitplumb("configure", "--skip-push-sessions")
    repo.commit("Keep transcripts local")
    mate = other_machine.clone(repo.path, "app", option)
    expected = {"value": False, "layer": "project"}
    assert mate.json("configure")["strategy_options.push_sessions"] == expected
    mate.gitplumb("enable", "--agent", "claude-code")
    if option == "--no-checkout":
        mate.git("checkout", "main")
    assert mate.json("configure")["strategy_options.push_sessions"] == expected


def test_a_sparse_clone_follows_the_team_and_changes_no_tracked_file(repo, other_machine):
    repo.git("config", "receive.denyCurrentBranch", "ignore")
    mate = other_machine.clone(repo.path, "app", "--sparse")
    assert "To share" not in mate.gitplumb("enable", "--agent", "claude-code").stdout
    assert mate.git("status", "--porcelain") == "" and mate.json("status")["problems"] == []
    repo.gitplumb("configure", "--skip-push-sessions")
    repo.commit("Keep transcripts local")
    mate.git("pull")
    agent_commit(Claude(mate))
    _, sent = push(mate)
    assert mate.trailers() and not sent
