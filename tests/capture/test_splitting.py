"""When a commit is taken apart, each piece links to the sessions that wrote it, and to no other."""

import pytest

from tests.support.claude import Claude
from tests.support.plain_git import authors, linked_sessions

WORDINGS = pytest.mark.parametrize("wording", [["--no-edit"], ["-m", "Reworded"]])


def stop_at_head(repo):
    repo.git("rebase", "-i", "HEAD~", env={"GIT_SEQUENCE_EDITOR": "sed -i 1s/pick/edit/"})


@pytest.fixture
def mixed(repo, claude):
    """One commit of a person's file and an agent's."""
    repo.write("mine.py", "mine = 'by hand'\n")
    claude.turn("Write.", {"a.py": "by_agent = 'first file'\n"})
    repo.commit()
    return repo


@WORDINGS
def test_an_amend_leaves_the_agents_file_for_the_next_commit(mixed, claude, wording):
    mixed.git("rm", "--cached", "a.py")
    mixed.write("more.py", "more = 'also by hand'\n")
    mixed.git("add", "more.py")
    mixed.git("commit", "--amend", *wording)
    mixed.commit("The rest")

    assert linked_sessions(mixed, "HEAD~") == set()
    assert linked_sessions(mixed) == {claude.id} and mixed.trailers()
    assert authors(mixed, "a.py") == [claude.id]


def test_an_amend_leaves_some_of_a_file(repo, claude):
    claude.turn("Write.", {"a.py": "first_value = 1\nsecond_value = 2\n"})
    repo.commit()
    repo.write("a.py", "first_value = 1\n")
    repo.git("add", "a.py")
    repo.write("a.py", "first_value = 1\nsecond_value = 2\nby_hand = 3\n")
    repo.git("commit", "--amend", "--no-edit")
    repo.commit("The rest")
    assert authors(repo, "a.py") == [claude.id, claude.id, "human"]


def test_taking_back_what_an_amend_added_links_nobody(mixed):
    mixed.write("a.py", "by_agent = 'first file'\nby_hand = 'a second thought'\n")
    mixed.git("rm", "--cached", "mine.py")
    mixed.git("commit", "--all", "--amend", "--no-edit")
    mixed.write("a.py", "by_agent = 'first file'\n")
    mixed.commit("As it was")
    assert linked_sessions(mixed) == set()


def test_an_amend_that_moves_the_lines_keeps_the_link(mixed, claude):
    mixed.write("mine.py", mixed.read("mine.py") + mixed.read("a.py"))
    mixed.git("rm", "a.py")
    mixed.git("commit", "--all", "--amend", "--no-edit")
    assert linked_sessions(mixed) == {claude.id}


@pytest.mark.parametrize("pieces", [("a.py", "mine.py"), ("mine.py", "a.py")])
@pytest.mark.parametrize("in_rebase", [False, True])
def test_a_reset_and_two_commits(mixed, claude, pieces, in_rebase):
    if in_rebase:
        stop_at_head(mixed)
    mixed.git("reset", "HEAD~")
    for path in pieces:
        mixed.git("add", path)
        mixed.git("commit", "-m", path)
    if in_rebase:
        mixed.git("rebase", "--continue")

    linked = dict(zip(pieces, (linked_sessions(mixed, r) for r in ("HEAD~", "HEAD")), strict=True))
    assert linked == {"a.py": {claude.id}, "mine.py": set()}
    assert authors(mixed, "a.py") == [claude.id]


def test_an_amend_in_a_rebase_leaves_a_file(mixed, claude):
    stop_at_head(mixed)
    mixed.git("rm", "--cached", "a.py")
    mixed.git("commit", "--amend", "--no-edit")
    mixed.commit("The rest")
    mixed.git("rebase", "--continue")
    assert [linked_sessions(mixed, r) for r in ("HEAD~", "HEAD")] == [set(), {claude.id}]


def test_two_commits_are_undone_and_made_again(repo):
    sessions = {"a.py": Claude(repo), "b.py": Claude(repo)}
    for path, session in sessions.items():
        session.turn("Write.", {path: f"name = '{path}'\n"})
        repo.commit()
    repo.git("reset", "HEAD~2")
    for path, session in sessions.items():
        repo.git("add", path)
        repo.git("commit", "-m", path)
        assert linked_sessions(repo) == {session.id}


def test_a_reused_message_brings_its_link_only_with_the_work(mixed, claude):
    original = mixed.git("rev-parse", "HEAD")
    mixed.git("revert", "--no-edit", "HEAD")
    mixed.git("checkout", original, "--", "a.py")
    mixed.git("commit", "--reuse-message", original)
    assert linked_sessions(mixed) == {claude.id}

    mixed.write("a.py", mixed.read("a.py") + "more = 'by hand'\n")
    mixed.git("commit", "--all", "--reuse-message", "HEAD")
    assert mixed.trailers() == []
