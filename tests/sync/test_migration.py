import os
import pty
import subprocess

import pytest

from gitplumb.checkpoints import ids
from tests.support.sandbox import BIN, SAMPLES
from tests.support.team import Member, readings, stored

MIGRATE = ("doctor", "migrate-checkpoints")


def refs_of(place):
    return place.git("for-each-ref", "--format=%(refname)", ids.REF_PREFIX).split()


def migrates_and_reads_the_same(member):
    branch, before = member.git("rev-parse", ids.BRANCH_REF), readings(member, ids.BRANCH_BACKEND)
    assert member.json(*MIGRATE)["migrated"] == sorted(before)
    assert member.json(*MIGRATE)["skipped"] == sorted(before)
    member.configure(ids.REFS_BACKEND)
    assert readings(member, ids.REFS_BACKEND) == before
    assert member.git("rev-parse", ids.BRANCH_REF) == branch
    return len(before)


def test_entires_checkpoints_read_the_same_afterwards(plain_repo):
    dev = Member(plain_repo, ids.BRANCH_BACKEND)
    dev.git("fetch", SAMPLES / "entire-refs.bundle", f"{ids.BRANCH_REF}:{ids.BRANCH_REF}")
    assert migrates_and_reads_the_same(dev) == 2
    for ref in refs_of(dev):
        assert '"metadata": "/0/metadata.json"' in dev.git("show", f"{ref}:metadata.json")
        subject = f"Import checkpoint {ref[-12:]} (migrated from git-branch)"
        assert dev.git("log", "--format=%s", ref) == subject
    refused = dev.gitplumb(*MIGRATE, check=False)
    assert refused.returncode == 1 and "already git-refs" in refused.stderr


def test_a_dry_run_writes_nothing(branch_team):
    dev = branch_team.first
    dev.checkpoint({"s": ["a"]})
    dev.push()
    objects = dev.git("count-objects")
    assert "Would migrate 1 checkpoint; 0 already" in dev.gitplumb(*MIGRATE, "--dry-run").stdout
    assert (refs_of(dev), dev.git("count-objects"), dev.queued()) == ([], objects, False)


def test_the_refs_go_with_the_first_push_after_the_switch(branch_team):
    dev, remote = branch_team.first, branch_team.remote
    checkpoint_id = dev.checkpoint({"s": ["a"]})
    dev.gitplumb(*MIGRATE)
    dev.push()
    assert refs_of(remote) == []
    assert dev.json("status")["sync"]["unsynced"] == 0
    dev.checkpoint({"s": ["a", "b"]}, at=checkpoint_id)
    assert dev.json(*MIGRATE)["migrated"] == [checkpoint_id]
    dev.configure(ids.REFS_BACKEND)
    assert dev.push() == []
    assert refs_of(remote) == [ids.ref_of(checkpoint_id)]
    assert stored(remote) == stored(remote, ids.BRANCH_BACKEND) == {checkpoint_id: {"s": "a\nb"}}


def test_two_clones_may_both_migrate(branch_team):
    dev = branch_team.first
    ref = ids.ref_of(dev.checkpoint({"s": ["a"]}))
    dev.push()
    mate = branch_team.second
    mate.git("config", "user.name", "Another")
    for member in (dev, mate):
        member.gitplumb(*MIGRATE)
        member.configure(ids.REFS_BACKEND)
        assert member.push() == []
    assert mate.git("rev-parse", ref) == dev.git("rev-parse", ref)
    assert not mate.queued()


def test_a_named_remote_gets_them_instead(branch_team):
    dev, attic = branch_team.first, branch_team.host.create("acme/attic")
    checkpoint_id = dev.checkpoint({"s": ["a"]})
    assert "no remote named" in dev.gitplumb(*MIGRATE, "--remote", "attic", check=False).stderr
    dev.git("remote", "add", "attic", attic.path)
    assert dev.json(*MIGRATE, "--remote", "attic")["pushed"] == 1
    dev.configure(ids.REFS_BACKEND)
    dev.push()
    assert (refs_of(attic), refs_of(branch_team.remote)) == ([ids.ref_of(checkpoint_id)], [])


@pytest.mark.parametrize(("answer", "pushed"), [(b"y\n", 1), (b"n\n", 0)])
def test_a_terminal_is_asked_whether_to_push(branch_team, answer, pushed):
    dev = branch_team.first
    dev.checkpoint({"s": ["a"]})
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    command = [BIN / "gitplumb", *MIGRATE]
    done = subprocess.run(command, cwd=dev.path, env=dev.env, stdin=terminal, capture_output=True)
    os.close(keyboard), os.close(terminal)
    assert b"Push 1 ref to origin now?" in done.stderr
    assert len(refs_of(branch_team.remote)) == pushed


def test_the_switch_brings_a_migrated_ref_up_to_date(repo, claude):
    repo.gitplumb("configure", "--checkpoint-backend", "branch")
    claude.prompt("Commit.")
    claude.shell("echo 'x = 1' > a.py && git add a.py && git commit -m Work")
    repo.gitplumb(*MIGRATE)
    claude.stop("The last word.")
    claude.turn("More.", {"b.py": "y = 2\n"})
    repo.commit()
    repo.gitplumb("configure", "--checkpoint-backend", "refs")
    assert "The last word." in repo.gitplumb("checkpoint", "explain", "HEAD~").stdout
    assert len(refs_of(repo)) == 1


def test_the_first_push_after_a_pulled_switch_has_the_branchs_news(branch_team):
    dev = branch_team.first
    checkpoint_id = dev.checkpoint({"s": ["a"]})
    dev.gitplumb(*MIGRATE)
    dev.checkpoint({"s": ["a", "b"]}, at=checkpoint_id)
    dev.configure(ids.REFS_BACKEND)
    dev.push()
    assert stored(branch_team.remote) == {checkpoint_id: {"s": "a\nb"}}


def test_what_a_clone_adds_to_the_branchs_copy_is_not_hidden_by_the_ref(branch_team):
    dev = branch_team.first
    checkpoint_id = dev.checkpoint({"s": ["a"]})
    dev.gitplumb(*MIGRATE)
    dev.configure(ids.REFS_BACKEND)
    dev.push()
    mate = branch_team.clone("copy")
    mate.configure(ids.REFS_BACKEND)
    mate.checkpoint({"s": ["a"]}, at=checkpoint_id, summary={"intent": "Kept"})
    dev.checkpoint({"s": ["a", "b"]}, at=checkpoint_id)
    for member in (dev, mate, dev):
        member.gitplumb("sync")
    assert dev.json("checkpoint", "explain", checkpoint_id)["sessions"][0]["summary"]["intent"]
    assert stored(dev) == {checkpoint_id: {"s": "a\nb"}}
    assert mate.json("sync")["pushed"] == []
