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
