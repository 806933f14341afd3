import pytest

from tests.support.claude import Claude
from tests.support.plain_git import authors, linked_sessions, stored


@pytest.fixture
def unseen(plain_repo):
    """A session and its commit, from before gitplumb was enabled."""
    claude = Claude(plain_repo)
    claude.turn("First.", {"a.py": "first_value = 1\n"})
    claude.prompt("Second.")
    claude.edit("a.py", "first_value = 1\n", "first_value = 1\nsecond_value = 2\n")
    claude.stop()
    plain_repo.write("a.py", plain_repo.read("a.py") + "by_somebody = 3\n")
    plain_repo.commit()
    return claude


def test_attach_links_without_rewriting(plain_repo, unseen):
    head = plain_repo.git("rev-parse", "HEAD")
    for _ in range(2):
        plain_repo.gitplumb("session", "attach", unseen.id[:6])

    assert plain_repo.git("rev-parse", "HEAD") == head
    assert len(plain_repo.json("checkpoint", "list")) == 1
    assert linked_sessions(plain_repo) == {unseen.id}
    assert authors(plain_repo, "a.py") == [unseen.id, unseen.id, "unknown"]
    assert plain_repo.json("why", "a.py:2")["prompt"] == "Second."


def test_amend_adds_the_trailer_and_nothing_else(plain_repo, unseen):
    tree = plain_repo.git("rev-parse", "HEAD^{tree}")
    plain_repo.write("staged.py", "staged = 1\n")
    plain_repo.git("add", "staged.py")
    plain_repo.gitplumb("session", "attach", unseen.id, "--amend")

    assert stored(plain_repo).prompts() == ["First.", "Second."]
    assert plain_repo.git("rev-parse", "HEAD^{tree}") == tree
    assert plain_repo.git("diff", "--cached", "--name-only") == "staged.py"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nobody"], "no session"),
        (["x", "nowhere"], "not a commit"),
        (["x", "HEAD~", "--amend"], "only HEAD"),
    ],
)
def test_refusals(plain_repo, unseen, arguments, cause):
    done = plain_repo.gitplumb("session", "attach", *arguments, check=False)
    assert done.returncode == 1
    assert cause in done.stderr
    assert "hint:" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--amend"]])
def test_a_later_commits_checkpoint_is_not_taken_for_an_earlier_one(plain_repo, unseen, options):
    unseen.turn("Third.", {"a.py": plain_repo.read("a.py") + "third_value = 4\n"})
    plain_repo.commit()
    later = plain_repo.json("session", "attach", unseen.id, *options)["checkpoint_ids"]

    assert plain_repo.json("session", "attach", unseen.id, "HEAD~")["checkpoint_ids"] != later
    assert plain_repo.json("why", "a.py:2")["prompt"] == "Second."


@pytest.mark.slow
def test_a_session_that_only_the_archive_has_names_the_way(plain_repo, unseen):
    plain_repo.gitplumb("import", "claude-code")
    unseen.transcript.unlink()
    done = plain_repo.gitplumb("session", "attach", unseen.id[:8], check=False)
    assert f"gitplumb session resume {unseen.id}" in done.stderr

    plain_repo.gitplumb("session", "resume", unseen.id)
    plain_repo.gitplumb("session", "attach", unseen.id)
    assert linked_sessions(plain_repo) == {unseen.id}


def test_an_unreachable_checkpoint_is_not_called_unknown(plain_repo):
    plain_repo.git("remote", "add", "origin", plain_repo.path.parent / "gone.git")
    done = plain_repo.gitplumb("session", "attach", "01MBH0SFGCD4ZRWV40S77CSC4R", check=False)
    assert "not reachable" in done.stderr
