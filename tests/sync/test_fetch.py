import pytest

from gitplumb.checkpoints import ids
from gitplumb.checkpoints.reader import Reader
from gitplumb.errors import NotFound
from gitplumb.git.transport import Unreachable
from gitplumb.settings.layers import load
from gitplumb.sync.download import INCOMING
from gitplumb.sync.fetch import obtain
from tests.support.sandbox import SAMPLES
from tests.support.servers import http_host, ssh_host
from tests.support.team import Team, all_bytes, stored

CLONES = {
    "full": ["--single-branch"],
    "shallow": ["--depth=1"],
    "blobless": ["--filter=blob:none"],
    "treeless": ["--filter=tree:0", "--single-branch"],
}


def obtained(member, *checkpoint_ids):
    with member.store() as store:
        return obtain(store, load(store.repo), checkpoint_ids)


@pytest.mark.parametrize("kind", CLONES)
def test_a_missing_checkpoint_is_fetched_and_the_clone_stays_as_it_was(team, kind):
    dev = team.first
    team.remote.git("config", "uploadpack.allowFilter", str("less" in kind))
    earlier = dev.checkpoint({"s": ["a"]})
    wanted = dev.checkpoint({"s": ["a", "b"]}, after=earlier)
    dev.checkpoint({"t": ["unrelated words"]})
    dev.push("origin", "main")
    mate = team.clone("copy", *CLONES[kind])

    def state():
        files = [mate.path / ".git" / name for name in ("config", "shallow", "FETCH_HEAD")]
        return [file.exists() and file.read_bytes() for file in files], mate.git("branch")

    before = state()
    location = obtained(mate, wanted)[wanted]
    assert state() == before
    assert not mate.git("for-each-ref", INCOMING) and not mate.queued()
    assert b"unrelated words" not in all_bytes(mate)
    mate.git("fsck", "--no-dangling")
    team.remote.path.rename(team.remote.path.with_name("away"))
    with mate.store() as store:
        reader = Reader(store.objects)
        checkpoint = reader.checkpoint(location)
        assert reader.transcript(checkpoint, checkpoint.sessions[0]) == b"a\nb"


@pytest.mark.parametrize("server", [http_host, ssh_host])
@pytest.mark.parametrize("separate", [False, True], ids=["with the code", "separate"])
def test_a_server_sends_single_checkpoints_of_the_branch(machine, other_machine, server, separate):
    with server(machine) as host:
        team = Team(host, [machine, other_machine], ids.BRANCH_BACKEND)
        dev, mate = team.first, team.second
        remote = host.create("acme/checkpoints") if separate else team.remote
        remote.git("config", "uploadpack.allowFilter", "true")
        for member in (dev, mate) if separate else ():
            place = {"provider": "github", "repo": "acme/checkpoints"}
            member.configure(ids.BRANCH_BACKEND, checkpoint_remote=place)
        first, second, _ = (dev.checkpoint({name: [f"words of {name}"]}) for name in "abc")
        dev.push()
        # The clone's own settings must reach the server too.
        other_machine.home.joinpath(".gitconfig").rename(mate.path / ".git" / "personal")
        mate.git("config", "include.path", "personal")
        obtained(mate, first)
        assert stored(mate) == {first: {"a": "words of a"}}
        obtained(mate, second)
        assert stored(mate).keys() == {first, second} and b"words of c" not in all_bytes(mate)
        mate.gitplumb("sync")
        assert stored(mate) == stored(dev) and not mate.git("for-each-ref", "refs/gitplumb")


@pytest.mark.parametrize(
    "refusal",
    [["uploadpack.allowFilter", "false"], ["uploadpackfilter.blob:none.allow", "false"]],
    ids=["ignores filters", "refuses them"],
)
def test_a_server_that_cannot_omit_files_sends_the_branch(machine, other_machine, refusal):
    with http_host(machine) as host:
        team = Team(host, [machine, other_machine], ids.BRANCH_BACKEND)
        dev, mate = team.first, team.second
        team.remote.git("config", "uploadpack.allowFilter", "true")
        team.remote.git("config", *refusal)
        wanted, _ = (dev.checkpoint({name: ["words"]}) for name in "ab")
        dev.push()
        assert obtained(mate, wanted)[wanted].id == wanted
        assert stored(mate) == stored(dev)


def test_a_clone_with_an_older_branch_gets_only_the_newer_checkpoint_that_it_asks_for(branch_team):
    dev = branch_team.first
    old = dev.checkpoint({"old": ["a"]})
    dev.push()
    mate = branch_team.second
    wanted, _ = (dev.checkpoint({name: ["b"]}) for name in ("wanted", "other"))
    dev.push()
    obtained(mate, wanted)
    assert stored(mate).keys() == {old, wanted}
    dev.checkpoint({"wanted": ["b", "c"]}, at=wanted)
    dev.push()
    mate.git("fetch")
    assert stored(mate)[wanted] == {"wanted": "b\nc"}


def test_a_change_to_a_singly_fetched_checkpoint_is_pushed_and_the_others_stay(branch_team):
    dev, mate = branch_team.first, branch_team.second
    wanted, other = (dev.checkpoint({name: ["a"]}) for name in ("wanted", "other"))
    dev.push()
    obtained(mate, wanted)
    mate.checkpoint({"added": ["b"]}, at=wanted)
    assert mate.push() == []
    both = {"wanted": "a", "added": "b"}
    assert stored(branch_team.remote) == {wanted: both, other: {"other": "a"}}


def test_purge_reaches_a_singly_fetched_checkpoint_and_keeps_it_out(branch_team):
    dev, mate = branch_team.first, branch_team.second
    here, later = (dev.checkpoint({"regretted": [f"regretted words {n}"]}) for n in range(2))
    kept = dev.checkpoint({"kept": ["a"]})
    dev.push()
    obtained(mate, here, kept)
    mate.gitplumb("session", "purge", "regretted", "--yes")
    assert b"regretted words" not in all_bytes(mate)
    assert "purge" in mate.gitplumb("checkpoint", "explain", later, check=False).stderr
    assert stored(mate).keys() == {kept}


def test_absent_and_unreachable_are_told_apart(team):
    present, absent = team.first.checkpoint({"s": ["a"]}), ids.new_id(team.first.backend)
    mate = team.second
    team.first.push()
    found = obtained(mate, absent, present, "--upload-pack=x")
    assert found[present].id == present
    assert type(found[absent]) is NotFound and "does not exist" in found[absent].message
    assert "not a checkpoint ID" in found["--upload-pack=x"].message
    team.remote.path.rename(team.remote.path.with_name("away"))
    found = obtained(mate, absent, present)
    assert found[present].id == present
    assert type(found[absent]) is Unreachable and "not reachable" in found[absent].message


def test_a_shard_in_the_other_case_is_found(refs_team):
    dev, checkpoint_id = refs_team.first, "01MBFE8JMV82DP5897HJZF4FFM"
    dev.checkpoint({"s": ["a"]}, at=checkpoint_id)
    other_case = f"{ids.REF_PREFIX}fm/{checkpoint_id}"
    dev.git("push", "--no-verify", "origin", f"{ids.ref_of(checkpoint_id)}:{other_case}")
    assert obtained(refs_team.second, checkpoint_id)[checkpoint_id].id == checkpoint_id


def test_sync_brings_what_entire_wrote(refs_team):
    mate = refs_team.second
    refspecs = ["refs/entire/*:refs/entire/*", f"{ids.BRANCH_REF}:{ids.BRANCH_REF}"]
    refs_team.remote.git("fetch", SAMPLES / "entire-refs.bundle", *refspecs)
    refs_team.remote.git("update-ref", f"{ids.REF_PREFIX}v2/main", "main")
    mate.git("update-ref", "refs/gitplumb/incoming/99999999/left-by-a-crash", "HEAD")
    assert len(mate.json("sync")["fetched"]) == 5
    assert stored(mate) == stored(refs_team.remote)
    assert not mate.git("for-each-ref", "refs/gitplumb", f"{ids.REF_PREFIX}v2")
    assert mate.json("sync")["fetched"] == []


def test_sync_lets_a_blobless_clone_list_the_branch_offline(branch_team):
    branch_team.remote.git("config", "uploadpack.allowFilter", "true")
    branch_team.first.checkpoint({"listed-session": ["long transcript"]})
    branch_team.first.push()
    mate = branch_team.clone("copy", "--filter=blob:none")
    assert b"listed-session.py" not in all_bytes(mate)
    mate.gitplumb("sync")
    assert b"listed-session.py" in all_bytes(mate) and b"long transcript" not in all_bytes(mate)


def test_a_blobless_clone_that_prefers_the_oldest_protocol(branch_team):
    branch_team.remote.git("config", "uploadpack.allowFilter", "true")
    wanted = branch_team.first.checkpoint({"s": ["long transcript"]})
    branch_team.first.push()
    mate = branch_team.clone("copy", "--filter=blob:none")
    mate.git("config", "protocol.version", "0")
    assert obtained(mate, wanted)[wanted].id == wanted and b"long transcript" in all_bytes(mate)
