"""Links survive whatever rewrites a commit."""

import pytest

from tests.support.claude import Claude
from tests.support.plain_git import authors, linked_sessions

QUIET = {"GIT_EDITOR": "true", "GIT_SEQUENCE_EDITOR": "true"}


@pytest.fixture
def pair(repo):
    """Two sessions' commits on a branch, while main has moved on."""
    repo.write("main.py", "on_main = 1\n")
    repo.commit("Main")
    repo.git("switch", "-c", "topic", "HEAD~")
    first, second = Claude(repo), Claude(repo)
    first.turn("First.", {"a.py": "first_value = 1\n"})
    repo.commit("First")
    second.turn("Second.", {"a.py": "first_value = 1\nsecond_value = 2\n"})
    repo.commit("Second")
    return first, second


def assert_folded(repo, pair):
    assert linked_sessions(repo) == {agent.id for agent in pair}
    assert authors(repo, "a.py")[:2] == [agent.id for agent in pair]


@pytest.mark.parametrize("options", [["--no-edit"], ["-m", "Reworded"], []])
def test_amend(repo, claude, options):
    claude.turn("Write.", {"a.py": "by_agent = 1\n"})
    repo.commit()
    before = repo.trailers()
    repo.write("a.py", "by_hand = 1\nby_agent = 1\n")
    for _ in range(2):
        repo.git("commit", "--all", "--amend", *options, env=QUIET)

    assert repo.trailers() == ([] if "-m" in options else before)
    assert repo.json("checkpoint", "explain")["checkpoint_ids"] == before
    assert authors(repo, "a.py") == ["human", claude.id]


@pytest.mark.parametrize("options", [["--no-edit"], ["-m", "Reworded"]])
def test_amend_with_more_agent_work(repo, claude, options):
    other = Claude(repo)
    claude.turn("First.", {"a.py": "first_value = 1\n"})
    repo.commit()
    other.turn("Second.", {"a.py": "first_value = 1\nsecond_value = 2\n"})
    repo.git("commit", "--all", "--amend", *options)
    assert_folded(repo, (claude, other))


@pytest.mark.parametrize("command", ["git rebase main", "git rebase --apply main"])
def test_a_rebase_gains_no_live_session(repo, pair, command):
    live = Claude(repo)
    live.prompt("Rebase.")
    live.shell(command)
    live.stop()

    assert [linked_sessions(repo, r) for r in ("HEAD~", "HEAD")] == [{agent.id} for agent in pair]
    assert len(repo.json("checkpoint", "list")) == 2


def test_cherry_pick_revert_and_merge_gain_no_live_session(repo, pair):
    live = Claude(repo)
    live.prompt("Shuffle.")
    live.write("pending.py", "still_pending = 1\n")
    live.shell("git switch main && git cherry-pick topic~")
    assert linked_sessions(repo) == {pair[0].id}
    live.shell("git revert --no-edit HEAD")
    live.shell("git merge --no-edit topic")
    live.stop()

    assert linked_sessions(repo) == linked_sessions(repo, "HEAD~") == set()
    repo.commit()
    assert linked_sessions(repo) == {live.id}


def test_a_merge_links_to_the_agent_that_resolved_it(repo, pair):
    repo.git("switch", "main")
    repo.write("a.py", "conflicting = 0\n")
    repo.commit("Conflicting")
    live = Claude(repo)
    live.prompt("Merge.")
    live.shell("git merge topic", check=False)
    live.write("a.py", "first_value = 1\nsecond_value = 2\nresolved = 3\n")
    live.shell("git commit -a --no-edit")
    live.stop()

    assert live.id in linked_sessions(repo)
    assert authors(repo, "a.py") == [pair[0].id, pair[1].id, live.id]


def test_an_agent_resolves_a_rebase(repo, pair):
    repo.git("switch", "main")
    repo.write("a.py", "conflicting = 0\n")
    repo.commit("Conflicting")
    repo.git("switch", "--detach", "topic~")
    live = Claude(repo)
    live.prompt("Rebase.")
    live.shell("git rebase main", check=False)
    live.edit("a.py", repo.read("a.py"), "conflicting = 0\nfirst_value = 1\nresolved = 3\n")
    live.shell("git add a.py && GIT_EDITOR=true git rebase --continue")
    live.stop()
    assert authors(repo, "a.py") == ["human", pair[0].id, live.id]


@pytest.mark.parametrize("verb", ["fixup", "squash"])
def test_interactive_rebase(repo, pair, verb):
    repo.git("rebase", "-i", "main", env=QUIET | {"GIT_SEQUENCE_EDITOR": f"sed -i 2s/pick/{verb}/"})
    assert repo.git("rev-list", "--count", "main..") == "1"
    assert_folded(repo, pair)


@pytest.mark.parametrize("mode", ["--soft", "--mixed"])
def test_reset_and_commit_again(repo, pair, mode):
    repo.git("reset", mode, "HEAD~2")
    repo.commit("Both")
    assert len(repo.trailers()) == 2
    assert_folded(repo, pair)
    assert not (repo.path / ".git/gitplumb/pending").exists()


def test_a_reset_commit_is_split(repo, claude):
    claude.turn("Two files.", {"a.py": "first_value = 1\n", "b.py": "second_value = 2\n"})
    repo.commit()
    repo.git("reset", "HEAD~")
    for name in ("a.py", "b.py"):
        repo.git("add", name)
        repo.git("commit", "-m", name)
        assert authors(repo, name) == [claude.id]


def test_discarded_commits_are_not_folded(repo, pair):
    repo.git("reset", "--hard", "HEAD~2")
    repo.write("a.py", "written_by_hand = 1\n")
    repo.commit()
    assert linked_sessions(repo) == set()


@pytest.mark.parametrize(
    "command", [["merge", "--squash", "topic"], ["cherry-pick", "-n", "topic~"]]
)
def test_work_taken_over_under_a_new_message(repo, pair, command):
    repo.git("switch", "main")
    repo.git(*command)
    repo.git("commit", "-m", "A new message")
    taken = pair if command[0] == "merge" else pair[:1]
    assert len(repo.trailers()) == len(taken)
    assert authors(repo, "a.py") == [agent.id for agent in taken]


def test_a_forges_squash_is_recognised_and_can_be_attached(repo, pair):
    repo.git("switch", "main")
    repo.git("merge", "--squash", "topic")
    repo.git("-c", "core.hooksPath=/dev/null", "commit", "-m", "Topic (#1)")
    repo.git("branch", "-D", "topic")
    squash = repo.git("rev-parse", "HEAD")
    assert len(repo.json("checkpoint", "list")) == 2

    for agent in pair:
        assert repo.json("session", "attach", agent.id[:8])["commit"] == squash
    assert len(repo.json("checkpoint", "list")) == 2
    assert_folded(repo, pair)


@pytest.mark.parametrize("behind", [0, 1])
def test_a_skipped_commit_gives_its_link_to_no_other(repo, claude, behind):
    repo.git("switch", "-c", "topic")
    for _ in range(behind):
        repo.write("mine.py", "written_by_hand = 1\n")
        repo.commit("Mine")
    claude.turn("Write.", {"a.py": "import collections\nby_agent = 1\n"})
    repo.commit()
    repo.git("switch", "main")
    repo.write("a.py", "import collections\nupstream = 1\n")
    repo.commit("Upstream")
    repo.git("rebase", "main", "topic", check=False)
    repo.git("rebase", "--skip")
    assert linked_sessions(repo) == set()


@pytest.mark.parametrize("command", [["merge", "--squash"], ["cherry-pick", "-n"]])
def test_work_that_was_taken_over_and_discarded_links_nothing(repo, pair, command):
    repo.git("switch", "main")
    repo.git(*command, "topic~")
    repo.git("restore", "--staged", "--worktree", ".")
    repo.write("mine.py", "written_by_hand = 1\n")
    repo.commit()
    assert linked_sessions(repo) == set()


def test_two_commits_are_picked_into_one(repo, pair):
    repo.git("switch", "main")
    repo.git("cherry-pick", "-n", "main..topic")
    repo.commit("Both")
    assert len(repo.trailers()) == 2
    assert_folded(repo, pair)


@pytest.mark.parametrize("way", ["fixup", "amend"])
def test_a_teammate_finds_the_anchors_beside_a_trailer(repo, claude, other_machine, way):
    other = Claude(repo)
    claude.turn("First.", {"a.py": "first_value = 1\n"})
    repo.commit()
    other.turn("Second.", {"a.py": "first_value = 1\nsecond_value = 2\n"})
    if way == "fixup":
        repo.git("commit", "--all", "--fixup=HEAD")
        repo.git("rebase", "-i", "--autosquash", "HEAD~2", env=QUIET)
    else:
        repo.commit("Both", "--amend")
    assert len(repo.trailers()) == 1
    assert_folded(other_machine.clone(f"file://{repo.path}"), (claude, other))


@pytest.mark.parametrize("way", [["reset", "--soft", "HEAD~"], ["commit", "--amend", "--no-edit"]])
@pytest.mark.parametrize(
    ("old", "name", "new"),
    [
        ("3.12\n", "b.py", "3.12\n"),
        ("names = ['one','two']\n", "a.py", 'names = ["one", "two"]\n'),
        ("names = ['one','two']\n", "b.py", 'names = ["one", "two"]\n'),
    ],
    ids=["renamed", "formatted", "both"],
)
def test_work_is_known_after_a_rename_or_a_formatter(repo, claude, way, old, name, new):
    claude.turn("Write.", {"a.py": old})
    repo.commit()
    (repo.path / "a.py").unlink()
    repo.write(name, new)
    repo.git("add", "--all")
    repo.git(*way)
    if way[0] == "reset":
        repo.commit("Again")
    assert repo.trailers() and linked_sessions(repo) == {claude.id}
    assert old != new or authors(repo, name) == [claude.id]


def test_a_fixup_stays_linked_when_a_later_one_rewords_it(repo, claude):
    repo.write("mine.py", "written_by_hand = 1\n")
    repo.commit("Mine", "--date=2020-01-01T00:00")
    claude.turn("Write.", {"a.py": "retry_limit = 3\n"})
    repo.commit("fixup! Mine")
    repo.write("a.py", "retry_limit = 5\n")
    repo.commit("fixup! Mine")
    repo.git("rebase", "-i", "--autosquash", "HEAD~3", env=QUIET)
    assert linked_sessions(repo) == {claude.id}


def test_an_amend_in_a_partial_clone_needs_no_server(repo, claude, other_machine):
    for text in ("first_value = 1\n", "second_value = 2\n"):
        claude.turn("Write.", {"a.py": text})
        repo.commit()
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = other_machine.clone(f"file://{repo.path}", "app", "--filter=blob:none")
    clone.gitplumb("enable")
    clone.git("remote", "set-url", "origin", clone.path / "gone")
    Claude(clone).turn("More.", {"b.py": "third_value = 3\n"})
    clone.git("add", "--all")
    assert clone.run("git", "commit", "--quiet", "--amend", "--no-edit").stderr == ""
    assert len(clone.trailers()) == 2
