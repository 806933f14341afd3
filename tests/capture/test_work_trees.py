"""A stash carries uncommitted lines between work trees, and their authors go along."""

import time

import pytest

from tests.support.claude import TICK, Claude
from tests.support.plain_git import authors, linked_sessions, stored
from tests.support.sandbox import Repo

WORK = {"new.py": "x = 1\n\ndef run():\n    return x\n"}
GENERATE = "sh -c 'echo generated_value = $((1 + 1)) > out.py'"


def add_tree(repo, name="side"):
    repo.git("worktree", "add", "--quiet", f"../{name}")
    return Repo(repo.path.parent / name, repo.env)


def commit_takes_a_look(tree):
    trace = tree.write("../trace", "")
    tree.git("commit", "--allow-empty", "-m", "Idle", env={"GIT_TRACE": str(trace)})
    return "git status" in trace.read_text()


@pytest.mark.parametrize("event", ["none", "after the stash", "after the pop", "after both"])
def test_a_stash_is_popped_in_another_work_tree(repo, claude, event):
    claude.turn("Write.", WORK)
    repo.write("README.md", "# App\nBy hand.\n")
    repo.git("stash", "-u")
    if event in ("after the stash", "after both"):
        claude.turn("Just talk.")
    side = add_tree(repo)
    side.git("stash", "pop")
    if event in ("after the pop", "after both"):
        claude.turn("Write it another way.", {"new.py": "otherwise = 2\n"})
        repo.commit()
    side.commit()

    assert stored(side).prompts()[0] == "Write."
    assert authors(side, "new.py") == [claude.id] * 4
    assert authors(side, "README.md") == ["human"] * 2
    assert side.json("why", "new.py:3")["prompt"] == "Write."


def test_the_stashing_work_tree_is_removed_first(repo):
    side = add_tree(repo)
    claude = Claude(side)
    claude.prompt("Write.")
    claude.write("new.py", WORK["new.py"])
    claude.edit("README.md", "# App\n", "")
    claude.stop()
    side.git("stash", "-u")
    repo.git("worktree", "remove", side.path)
    Claude(repo).turn("Just talk.")
    repo.git("stash", "pop")
    repo.commit()

    assert stored(repo).json()["files_touched"] == ["README.md", "new.py"]
    assert authors(repo, "new.py") == [claude.id] * 4
    assert not commit_takes_a_look(repo)


@pytest.mark.parametrize("elsewhere", [False, True], ids=["here", "in another work tree"])
def test_an_interrupted_turns_work_is_stashed(repo, claude, elsewhere):
    claude.prompt("Write.")
    claude.write("new.py", WORK["new.py"])
    repo.git("stash", "-u")
    tree = add_tree(repo) if elsewhere else repo
    if not elsewhere:
        claude.turn("Never mind.")
    tree.git("stash", "pop")
    tree.commit()
    assert authors(tree, "new.py") == [claude.id] * 4
    assert tree.json("why", "new.py:1")["prompt"] == "Write."


def test_the_agent_moves_its_work_of_two_turns_to_a_new_work_tree(repo, claude):
    claude.turn("First.", {"first.py": "first = 1\n"})
    claude.prompt("Second.")
    claude.write("second.py", "second = 2\n")
    claude.shell("git stash -u && git worktree add ../side && git -C ../side stash pop")
    claude.shell("cd ../side && git add -A && git commit -m Work")
    claude.stop()
    side = Repo(repo.path.parent / "side", repo.env)
    prompts = [side.json("why", f"{name}.py:1")["prompt"] for name in ("first", "second")]
    assert prompts == ["First.", "Second."]


def test_renamed_work_comes_with_its_author(repo, claude):
    claude.turn("Write.", WORK)
    repo.run("mv", "new.py", "renamed.py")
    repo.git("stash", "-u")
    side = add_tree(repo)
    side.git("stash", "pop")
    side.commit()
    assert authors(side, "renamed.py") == [claude.id] * 4


def test_a_line_that_the_user_also_types_elsewhere_is_the_users(repo, claude):
    side = add_tree(repo)
    claude.turn("Import.", {"README.md": "# App\nimport subprocess\n"})
    repo.write("README.md", repo.read("README.md") + "more\n")
    side.write("README.md", "# App\nimport subprocess\n")
    side.commit()
    assert linked_sessions(side) == set()


@pytest.mark.parametrize("elsewhere", [False, True], ids=["here", "in another work tree"])
def test_a_new_file_that_shares_a_line_with_a_stash_is_the_users(repo, claude, elsewhere):
    claude.turn("Write.", {"new.py": "import subprocess\n" + WORK["new.py"]})
    claude.turn("Import.", {"README.md": "# App\nimport subprocess\n"})
    repo.git("stash", "-u")
    claude.turn("Just talk.")
    tree = add_tree(repo) if elsewhere else repo
    tree.write("mine.py", "import subprocess\nby_hand = 1\n")
    tree.commit()
    assert linked_sessions(tree) == set()


def test_a_line_that_a_running_turn_took_back_is_the_users_elsewhere(repo, claude):
    side = add_tree(repo)
    claude.prompt("Import.")
    claude.edit("README.md", "# App\n", "# App\nimport logging\n")
    claude.edit("README.md", "import logging\n", "import structlog\n")
    side.write("README.md", "# App\nimport logging\n")
    side.commit()
    assert linked_sessions(side) == set()


def test_a_small_part_of_a_stash_is_kept_elsewhere(repo, claude):
    kept = "def total_price(items):\n    return sum(items)\n"
    claude.turn("Write.", {"new.py": kept + WORK["new.py"]})
    repo.git("stash", "-u")
    side = add_tree(repo)
    side.git("stash", "pop")
    side.write("new.py", kept)
    side.commit()
    assert authors(side, "new.py") == [claude.id] * 2


def test_what_an_agent_generates_anew_is_its_own(repo, claude):
    side = add_tree(repo)
    other = Claude(side)
    for agent in (claude, other):
        agent.prompt("Generate.")
        agent.shell(GENERATE)
        agent.stop()
        repo.git("clean", "-f", "out.py")
        time.sleep(TICK)
    side.commit()
    assert linked_sessions(side) == {other.id}


def test_a_stash_of_another_work_tree_is_not_this_turns(repo, claude):
    side = add_tree(repo)
    claude.prompt("Generate.")
    claude.shell(GENERATE)
    side.write("mine.py", "by_hand = 1\n")
    side.git("stash", "-u")
    claude.stop()
    side.git("stash", "pop")
    side.commit()
    assert linked_sessions(side) == set()


def test_discarded_work_costs_the_other_work_trees_one_look(repo, claude):
    side = add_tree(repo)
    claude.turn("Write.", WORK)
    repo.git("clean", "-f", "new.py")
    claude.turn("Just talk.")
    assert [commit_takes_a_look(side) for _ in range(2)] == [True, False]


def test_a_removed_work_trees_state_goes_when_nothing_needs_it(repo):
    sessions = {}
    for name in ("committed", "stashed"):
        tree = add_tree(repo, name)
        sessions[name] = Claude(tree)
        sessions[name].turn(f"The {name} prompt.", WORK)
        tree.commit() if name == "committed" else tree.git("stash", "-u")
        repo.git("worktree", "remove", tree.path)
    Claude(repo).turn("Just talk.")
    kept = repo.path / ".git/gitplumb/worktrees"
    assert [path.name for path in kept.iterdir()] == ["stashed"]
    repo.gitplumb("session", "purge", sessions["stashed"].id, "--yes")
    assert not any(b"stashed prompt" in f.read_bytes() for f in kept.rglob("*") if f.is_file())
