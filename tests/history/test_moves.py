"""Lines keep their author through moves that `git blame` does not follow."""

import pytest

from tests.support.plain_git import authors, linked_sessions

FUNCTION = """\
def total_price(items):
    prices = [item.price for item in items]

    return sum(prices)
"""
BY_HAND = "".join(f"setting_{number} = read({number})\n" for number in range(20))


@pytest.fixture
def written(repo, claude):
    claude.turn("Add prices.", {"old.py": FUNCTION})
    return repo.commit("Prices")


def test_a_rename_that_changes_most_of_the_file(repo, claude, written):
    repo.git("rm", "old.py")
    repo.write("new.py", FUNCTION + BY_HAND)
    repo.commit()
    assert authors(repo, "new.py") == [claude.id] * 4 + ["human"] * 20
    why = repo.json("why", "new.py:2")
    assert (why["line"], why["commit"], why["prompt"]) == (2, written, "Add prices.")
    assert why["edit"]["tool"] == "Write"


@pytest.mark.parametrize("halves", [("old.py", "new.py"), ("new.py", "old.py")])
def test_a_rename_over_two_commits(repo, claude, written, halves):
    repo.run("mv", "old.py", "new.py")
    for name in halves:
        repo.git("add", name)
        repo.git("commit", "-m", "Half")
    assert authors(repo, "new.py") == [claude.id] * 4


def test_a_function_moves_to_another_file_and_then_within_it(repo, claude, written):
    repo.write("other.py", BY_HAND)
    repo.commit()
    repo.write("old.py", "import other\n")
    for text, first in ((BY_HAND + FUNCTION, 20), (FUNCTION + BY_HAND, 0)):
        repo.write("other.py", text)
        repo.commit()
        assert authors(repo, "other.py") == (
            ["human"] * first + [claude.id] * 4 + ["human"] * (20 - first)
        )


def test_why_follows_a_blank_line_as_blame_does(repo, claude, written):
    repo.write("README.md", FUNCTION)
    repo.write("old.py", BY_HAND)
    repo.commit()
    assert repo.json("why", "README.md:3")["commit"] == written


def test_an_agents_script_moves_the_users_function(repo, claude):
    repo.write("old.py", BY_HAND + FUNCTION)
    repo.commit()
    claude.prompt("Move it.")
    claude.shell("tail -4 old.py >> README.md && sed -i '21,$d' old.py")
    claude.stop()
    repo.commit()
    assert authors(repo, "README.md") == ["human"] * 5
    assert linked_sessions(repo) == {claude.id}


@pytest.mark.parametrize("step", ["merge", "rename"])
def test_a_removal_is_reverted_after_another_step(repo, claude, step):
    claude.turn("Add prices.", {"a.py": BY_HAND + FUNCTION})
    repo.commit()
    repo.git("switch", "-c", "topic")
    repo.write("a.py", BY_HAND)
    removal = repo.commit()
    if step == "merge":
        repo.git("switch", "main")
        repo.git("merge", "--no-ff", "--no-edit", "topic")
        repo.git("revert", "--no-edit", "-m1", "HEAD")
    else:
        repo.git("mv", "a.py", "b.py")
        repo.commit()
        repo.git("revert", "--no-edit", removal)
    assert authors(repo, "a.py" if step == "merge" else "b.py")[20:] == [claude.id] * 4


def test_a_revert_brings_lines_back_with_their_author(repo, claude, written):
    for _ in range(2):
        repo.git("revert", "--no-edit", "HEAD")
    assert linked_sessions(repo) == set()
    assert authors(repo, "old.py") == [claude.id] * 4


def test_an_agent_that_moves_a_file_does_not_become_its_author(repo, claude):
    repo.write("old.py", FUNCTION)
    repo.commit()
    claude.prompt("Move and extend.")
    claude.shell(f"mv old.py new.py && cat >> new.py <<'END'\n{BY_HAND}END\nsh -c true")
    claude.stop()
    repo.commit()
    assert authors(repo, "new.py") == ["human"] * 4 + [claude.id] * 20


@pytest.mark.parametrize(("together", "author"), [(True, "unknown"), (False, "human")])
def test_one_shared_line_is_no_move(repo, claude, written, together, author):
    repo.git("rm", "old.py")
    if not together:
        repo.commit()
    repo.write("new.py", "    return sum(prices)\n" + BY_HAND)
    repo.commit()
    assert authors(repo, "new.py")[0] == author
