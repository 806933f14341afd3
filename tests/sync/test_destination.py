"""Which URL the settings lead to, and what follows when that changes."""

import pytest

from gitplumb.checkpoints import ids
from gitplumb.git.repository import Repository
from gitplumb.settings.layers import CheckpointRemote, Settings
from gitplumb.sync.destination import resolve
from tests.support.team import stored


@pytest.fixture
def destination(machine):
    place = machine.init()

    def for_origin(url, wanted="github:acme/logs", **config):
        for key, value in {"remote.origin.url": url, **config}.items():
            place.git("config", key, value)
        settings = Settings(checkpoint_remote=CheckpointRemote(*wanted.split(":")))
        return resolve(Repository.find(str(place.path)), settings)

    return for_origin


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ("git@github.com:acme/app.git", "git@github.com:acme/logs.git"),
        ("work-alias:Acme/app", "work-alias:acme/logs.git"),
        ("ssh://git@forge.test:2222/acme/app.git", "ssh://git@forge.test:2222/acme/logs.git"),
        ("https://github.com/acme/app/", "https://github.com/acme/logs.git"),
        ("https://[::1]:8443/acme/app", "https://[::1]:8443/acme/logs.git"),
    ],
)
def test_the_url_follows_the_code_remote(destination, origin, expected):
    found = destination(origin)
    assert (found.push_to, found.fetch_from, found.local_only) == (expected, expected, "")


def test_gitlab_subgroups(destination):
    found = destination("git@gitlab.com:acme/team/app.git", "gitlab:acme/team/logs")
    assert (found.push_to, found.local_only) == ("git@gitlab.com:acme/team/logs.git", "")


def test_credentials_are_used_but_not_shown(destination):
    found = destination("https://ci:hunter2@forge.test/acme/app.git")
    assert found.push_to == "https://ci:hunter2@forge.test/acme/logs.git"
    assert found.url == "https://forge.test/acme/logs.git"


def test_an_abbreviation_that_hides_the_owner_is_expanded(destination):
    found = destination("acme:app", **{"url.git@forge.test:acme/.insteadOf": "acme:"})
    assert (found.push_to, found.local_only) == ("git@forge.test:acme/logs.git", "")


@pytest.mark.parametrize(
    ("origin", "wanted", "reason"),
    [
        ("git@github.com:someone/app.git", "github:acme/logs", "origin belongs to someone"),
        ("/srv/acme/app.git", "github:acme/logs", "no known owner"),
        ("https://gitlab.com/acme/app.git", "github:acme/logs", "no known owner"),
        ("https://github.com/acme/app.git", "github:acme/../someone/logs", "is not PROVIDER"),
    ],
)
def test_another_or_an_unknown_owner_keeps_checkpoints_local(destination, origin, wanted, reason):
    found = destination(origin, wanted)
    assert reason in found.local_only and found.fix


def test_a_push_url_of_another_owner_counts(destination):
    fork = {"remote.origin.pushurl": "git@github.com:someone/app.git"}
    assert "someone" in destination("https://github.com/acme/app.git", **fork).local_only


def test_status_counts_what_only_an_earlier_destination_has(team):
    dev = team.first
    dev.checkpoint({"s": ["a"]})
    dev.push()
    assert dev.json("status")["sync"]["unsynced"] == 0
    new = team.host.create("acme/new")
    dev.git("remote", "add", "new", new.path)
    dev.configure(dev.backend, checkpoint_push_remote="new")
    dev.gitplumb("sync")
    status = dev.json("status")
    assert status["sync"]["unsynced"] == 1 and stored(new) == {}
    dev.run("sh", "-c", status["notes"][0].split("`")[1])
    dev.gitplumb("sync")
    assert dev.json("status")["sync"]["unsynced"] == 0 and stored(new) == stored(dev)


def test_a_destination_is_known_by_its_address_and_not_its_name(team):
    dev = team.first
    dev.checkpoint({"s": ["a"]})
    dev.push()
    dev.git("remote", "rename", "origin", "forge")
    assert dev.json("status")["sync"]["unsynced"] == 0
    dev.git("remote", "set-url", "forge", team.host.create("acme/new").path)
    assert dev.json("status")["sync"]["unsynced"] == 1


@pytest.mark.parametrize("came_by", ["push", "sync", "plain git"])
def test_a_new_destination_gets_the_old_ones_branch_only_on_request(branch_team, came_by):
    public = branch_team.host.create("acme/public")
    private = branch_team.first.checkpoint({"s": ["private"]})
    branch_team.first.push()
    dev = branch_team.first if came_by == "push" else branch_team.second
    if came_by == "plain git":
        dev.git("fetch")
        dev.git("branch", ids.BRANCH_NAME, f"origin/{ids.BRANCH_NAME}")
    else:
        dev.gitplumb("sync")
    dev.git("remote", "set-url", "origin", public.path)
    dev.git("push", "--no-verify", "origin", "HEAD:refs/heads/main")
    later = dev.checkpoint({"t": ["public"]})

    (warning,) = dev.push()
    assert "1 checkpoint that only another repository has" in warning
    assert dev.gitplumb("sync", check=False).returncode and stored(public) == {}
    dev.run("sh", "-c", warning.split("`")[1])
    dev.gitplumb("sync")
    dev.checkpoint({"u": ["more"]})
    assert dev.push() == [] and stored(public).keys() > {private, later}


def test_the_branch_goes_on_to_a_repository_that_has_moved(branch_team):
    dev, moved = branch_team.first, branch_team.remote.path.with_name("moved.git")
    dev.checkpoint({"s": ["a"]})
    dev.push()
    branch_team.remote.path.rename(moved)
    dev.git("remote", "set-url", "origin", moved)
    dev.checkpoint({"t": ["b"]})
    assert dev.push() == [] and not dev.queued()


def test_under_refs_a_held_branch_is_left_behind(branch_team):
    dev, public = branch_team.first, branch_team.host.create("acme/public")
    dev.checkpoint({"s": ["private"]})
    dev.push()
    dev.git("remote", "set-url", "origin", public.path)
    dev.checkpoint({"t": ["later"]})
    dev.configure(ids.REFS_BACKEND)
    new = dev.checkpoint({"u": ["public"]})
    (warning,) = dev.push()
    assert "stays here" in warning and dev.push() == [] and list(stored(public)) == [new]
    status = dev.json("status")
    assert status["problems"] == [] and ids.BRANCH_NAME in " ".join(status["notes"])
