import json
import sys

import pytest

from gitplumb.checkpoints import ids
from gitplumb.settings.layers import load
from gitplumb.sync.destination import describe
from gitplumb.sync.push import push_queued
from tests.support.sandbox import require
from tests.support.servers import Host
from tests.support.team import Member, stored


def described(member):
    repo = member.store().repo
    return describe(repo, load(repo))


def test_a_push_takes_the_queued_checkpoints_along(team):
    dev = team.first
    one, two = dev.checkpoint({"s": ["a"]}), dev.checkpoint({"s": ["a", "b"]})
    assert (described(dev).name, described(dev).unsynced) == ("origin", 2)
    assert dev.push() == []
    assert stored(team.remote) == {one: {"s": "a"}, two: {"s": "a\nb"}}
    assert not dev.queued()
    dev.checkpoint({"t": ["c"]})
    assert described(dev).unsynced == 1


def test_refs_create_no_branch_and_carry_no_tags(refs_team):
    dev = refs_team.first
    checkpoint_id = dev.checkpoint({"s": ["a"]})
    dev.git("tag", "-a", "-m", "Private", "private", ids.ref_of(checkpoint_id))
    dev.git("config", "push.followTags", "true")
    dev.push("origin", "main")
    refs = refs_team.remote.git("for-each-ref", "--format=%(refname)").split()
    assert refs == [ids.ref_of(checkpoint_id), "refs/heads/main"]


def test_a_dry_run_sends_nothing_however_it_is_spelled(refs_team):
    dev = refs_team.first
    dev.checkpoint({"s": ["a"]})
    dev.git("commit", "--allow-empty", "-m", "Work")
    dev.git("config", "alias.try", "push -n")
    dev.git("config", "alias.again", "try")
    dev.git("config", "alias.bang", "!git -c a.b=c push --dry-run")
    spellings = ["push --dry-run", "push -vn", "push --dr", "try", "again", "bang", "-C . push -n"]
    for words in spellings:
        assert "gitplumb" not in dev.run("git", *words.split(), "origin", "main").stderr
    assert stored(refs_team.remote) == {}
    refs_team.remote.git("config", "receive.advertisePushOptions", "true")
    dev.git("push", "-n", "--no-dry-run", "-o", "-n", "-onote", "origin", "main")
    assert len(stored(refs_team.remote)) == 1


@pytest.mark.parametrize(("options", "sent"), [(["-n"], 0), ([], 1)])
def test_a_dry_run_is_noticed_without_proc_as_on_macos(refs_team, options, sent):
    dev = refs_team.first
    require("ps")
    hook = dev.read(".git/hooks/pre-push")
    hiding = "import os\nexists = os.path.exists\n"
    hiding += "os.path.exists = lambda path: '/proc/' not in str(path) and exists(path)\n"
    dev.write(".git/hooks/pre-push", hook.replace("import sys\n", "import sys\n" + hiding))
    dev.checkpoint({"s": ["a"]})
    assert dev.push(*options, "origin", "main") == []
    assert len(stored(refs_team.remote)) == sent


def test_a_hook_that_no_git_push_started_holds_back(refs_team):
    dev = refs_team.first
    dev.checkpoint({"s": ["a"]})
    done = dev.run(".git/hooks/pre-push", "origin", refs_team.url)
    assert "might be a dry run" in done.stderr
    assert stored(refs_team.remote) == {}


def test_a_push_that_ran_no_hooks_can_be_followed_up(refs_team):
    dev = refs_team.first
    checkpoint_id = dev.checkpoint({"s": ["a"]})
    repo = dev.store().repo
    assert push_queued(repo, load(repo)) == []
    assert list(stored(refs_team.remote)) == [checkpoint_id]


def test_a_mirror_push_still_works(team):
    dev = team.first
    checkpoint_id = dev.checkpoint({"s": ["a"]})
    assert dev.push("--mirror", "origin") == []
    assert list(stored(team.remote)) == [checkpoint_id]
    dev.git("config", "remote.origin.mirror", "true")
    assert dev.json("sync")["unsynced"] == []
    assert not dev.queued()


def test_only_the_elected_remote_gets_them(refs_team):
    dev, fork = refs_team.first, refs_team.host.create("me/app")
    dev.git("remote", "add", "fork", fork.path)
    checkpoint_id = dev.checkpoint({"s": ["a"]})
    assert dev.push("--set-upstream", "fork", "main") == dev.push(fork.path, "main") == []
    assert (stored(fork), stored(refs_team.remote), described(dev).name) == ({}, {}, "origin")

    dev.configure(dev.backend, checkpoint_push_remote="gone")
    assert "names gone" in dev.push()[0]
    dev.configure(dev.backend, checkpoint_push_remote="fork")
    dev.push()
    dev.push("fork", "main")
    assert (list(stored(fork)), stored(refs_team.remote)) == ([checkpoint_id], {})


def test_without_origin_reads_and_writes_use_the_first_remote(refs_team):
    dev, mate = refs_team.first, refs_team.second
    for member in (dev, mate):
        member.git("remote", "rename", "origin", "work")
        member.git("remote", "add", "attic", member.path / "nowhere")
    checkpoint_id = dev.checkpoint({"s": ["a"]})
    dev.push("work", "main")
    synced = mate.json("sync")
    assert (synced["remote"], synced["fetched"]) == ("work", [checkpoint_id])


def test_push_sessions_false_keeps_them_local(refs_team):
    dev = refs_team.first
    dev.configure(dev.backend, push_sessions=False)
    checkpoint_id = dev.checkpoint({"s": ["a"]})
    assert dev.push() == []
    assert "Keeping 1 checkpoint local" in dev.gitplumb("sync").stdout
    assert stored(refs_team.remote) == {}
    dev.configure(dev.backend)
    assert dev.json("sync")["pushed"] == [checkpoint_id]


def test_outgoing_checkpoints_can_be_listed_first(team):
    checkpoint_id = team.first.checkpoint({"session-one": ["a"]})
    listing = team.first.gitplumb("sync", "--dry-run").stdout
    assert f"Would push 1 checkpoint to origin ({team.url})" in listing
    assert f"{checkpoint_id}  session-one" in listing
    assert stored(team.remote) == {}


def test_the_branch_is_never_the_first_on_a_remote(machine, plain_repo):
    remote = Host(machine).create("acme/app")
    plain_repo.git("remote", "add", "origin", remote.path)
    dev = Member(plain_repo, ids.BRANCH_BACKEND)
    checkpoint_id = dev.checkpoint({"s": ["a"]})
    assert "push your code first" in dev.gitplumb("sync").stderr
    assert "next push" in dev.push()[0]
    assert stored(remote) == {}
    dev.push()
    assert list(stored(remote)) == [checkpoint_id]


def test_a_checkpoint_written_during_the_push_stays_queued(refs_team):
    dev = refs_team.first
    checkpoint_id = dev.checkpoint({"s": ["a"]})
    ref = ids.ref_of(checkpoint_id)
    old = dev.git("rev-parse", ref)
    dev.checkpoint({"s": ["a", "b"]}, at=checkpoint_id)
    new = dev.git("rev-parse", ref)
    dev.git("update-ref", ref, old)
    hook = f"#!/bin/sh\ngit --git-dir={dev.path}/.git update-ref {ref} {new}\n"
    refs_team.remote.write("hooks/post-receive", hook).chmod(0o755)
    dev.push()
    assert dev.queued()
    dev.push()
    assert stored(refs_team.remote) == {checkpoint_id: {"s": "a\nb"}}


def test_a_damaged_queue_does_not_stop_the_rest(refs_team):
    dev = refs_team.first
    gone = json.dumps({"ref": ids.ref_of(ids.new_id(dev.backend))})
    rows = f'{gone}\r\n\n{{"ref": "refs/heads/main"}}\n{{"ref'
    dev.write(".git/entire-checkpoint-push-queue.jsonl", rows)
    checkpoint_id = dev.checkpoint({"s": ["a"]})
    assert dev.push() == []
    assert (list(stored(refs_team.remote)), dev.queued()) == ([checkpoint_id], False)


def test_the_hook_path_stays_light(refs_team):
    code = "import sys, gitplumb.sync.push; print(*sys.modules)"
    loaded = set(refs_team.first.run(sys.executable, "-c", code).stdout.split())
    heavy = {"dataclasses", "tempfile", "hashlib", "typer", "gitplumb.checkpoints.merge"}
    assert not loaded & heavy


@pytest.mark.parametrize("command", [["sync"], ["sync", "--dry-run"]])
def test_having_no_remote_is_no_fault(plain_repo, command):
    assert "has no remote" in plain_repo.gitplumb(*command).stdout


def test_a_push_of_all_branches_to_another_remote_is_pointed_out(branch_team):
    dev = branch_team.first
    dev.git("remote", "add", "fork", branch_team.host.create("me/app").path)
    dev.checkpoint({"s": ["a"]})
    [warning] = dev.push("--all", "fork")
    assert f"your push itself carries {ids.BRANCH_REF}" in warning


def test_every_push_url_of_the_destination_is_named(refs_team):
    dev, urls = refs_team.first, [refs_team.url, "https://example.com/public/app.git"]
    for url in urls:
        dev.git("remote", "set-url", "--add", "--push", "origin", url)
    assert described(dev).url == ", ".join(urls)


def test_push_options_for_the_code_are_not_passed_on(refs_team):
    dev = refs_team.first
    dev.checkpoint({"s": ["a"]})
    dev.git("config", "push.pushOption", "merge_request.create")
    assert len(dev.json("sync")["pushed"]) == 1


def test_a_failed_push_is_no_problem_once_checkpoints_stay_local(refs_team):
    dev = refs_team.first
    dev.checkpoint({"s": ["a"]})
    refs_team.remote.git("config", "receive.hideRefs", "refs/entire")
    assert dev.push() and dev.json("status")["problems"]
    dev.configure(dev.backend, push_sessions=False)
    assert dev.json("status")["problems"] == []
