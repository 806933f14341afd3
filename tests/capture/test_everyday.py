"""Links survive what agents and their users' tools do all day."""

import time

import pytest

from tests.support.claude import TICK, Claude
from tests.support.hooking import script
from tests.support.plain_git import authors, linked_sessions, stored
from tests.support.sandbox import Repo

RAW = "name='agent'\ncall(name, 'thing')\n"
FORMATTED = 'name = "agent"\ncall(\n    name,\n    "thing",\n)\n'
GENERATE = "sh -c 'echo generated = $((1 + 1)) > out.py'"


@pytest.mark.parametrize("committer", ["user", "agent"])
def test_a_pre_commit_hook_formats_the_agents_lines(repo, claude, committer):
    script(repo, ".git/hooks/pre-commit", f"cat > a.py <<'END'\n{FORMATTED}END\ngit add a.py")
    claude.prompt("Write.")
    claude.write("a.py", RAW)
    if committer == "agent":
        claude.shell("git add -A && git commit -m Work")
    claude.stop()
    if committer == "user":
        repo.commit()
    assert repo.trailers()
    assert authors(repo, "a.py") == [claude.id] * 5


def test_a_change_of_meaning_is_no_formatting(repo, claude):
    claude.turn("Write.", {"a.py": "total = a * b + c\nlimit = 1\n"})
    repo.write("a.py", "total = a * (b + c)\nlimit = '1'\n")
    repo.commit()
    assert linked_sessions(repo) == set()


def test_work_that_is_stashed_before_the_turn_ends(repo, claude):
    repo.write("human.py", "by_hand = 1\n")
    claude.prompt("Write, then put it aside.")
    claude.edit("README.md", "# App\n", "# App\nBy the agent.\n")
    claude.write("new.py", "by_agent = 1\n")
    claude.shell("git stash -u")
    claude.stop()
    repo.git("stash", "pop")
    repo.commit()

    assert stored(repo).json()["files_touched"] == ["README.md", "new.py"]
    assert authors(repo, "README.md") == ["human", claude.id]
    assert authors(repo, "human.py") == ["human"]


def test_work_that_is_renamed_and_stashed(repo, claude):
    claude.turn("Write.", {"old.py": "by_agent = 1\nalso_by_agent = 2\n"})
    repo.run("mv", "old.py", "new.py")
    repo.git("stash", "-u")
    repo.write("aside.py", "by_hand = 1\n")
    repo.commit()
    assert linked_sessions(repo) == set()
    repo.git("stash", "pop")
    repo.commit()
    assert authors(repo, "new.py") == [claude.id] * 2


def test_the_agent_stashes_to_test_without_its_work(repo, claude):
    claude.prompt("Generate.")
    claude.shell(GENERATE)
    claude.shell("git stash -u && ls; git stash pop")
    claude.stop()
    repo.commit()
    assert linked_sessions(repo) == {claude.id}


def test_a_reset_that_leaves_a_teammates_lines_uncommitted(repo, claude):
    repo.git("switch", "-c", "theirs")
    repo.write("theirs.py", "by_a_teammate = 1\n")
    repo.commit()
    repo.git("switch", "main")
    claude.prompt("Take their work, and generate.")
    claude.shell(f"git checkout --detach theirs && git reset main && {GENERATE}")
    claude.write("a.py", "by_agent = 1\n")
    claude.stop()
    repo.commit()
    assert authors(repo, "theirs.py") == ["unknown"]


def test_commands_in_another_work_tree(repo, claude):
    claude.prompt("Work over there.")
    claude.shell(f"git worktree add ../side && cd ../side && {GENERATE}")
    claude.stop()
    side = Repo(repo.path.parent / "side", repo.env)
    side.commit()
    assert linked_sessions(side) == {claude.id}


def test_the_user_commits_from_the_agents_shell_between_turns(repo, claude):
    claude.turn("Just talk.")
    for number in range(2):
        repo.write(f"human{number}.py", f"by_hand = {number}\n")
        time.sleep(TICK)
        repo.commit(env=claude.env)
        assert repo.trailers() == []


def test_a_transcript_that_is_stamped_after_the_work(repo, claude):
    claude.prompt("Generate.")
    repo.run("sh", "-c", GENERATE)
    time.sleep(TICK)
    claude.lagging = True
    claude.result(claude.call("Bash", command=GENERATE), "")
    stamp = claude.unwritten[0].partition('"timestamp":')[2].partition(",")[0]
    late = claude.unwritten[1].partition('"timestamp":')[2].partition(",")[0]
    claude.unwritten[1] = claude.unwritten[1].replace(late, stamp)
    claude.stop()
    repo.commit()
    assert linked_sessions(repo) == {claude.id}


def test_a_transcript_that_is_written_before_the_turn(repo, claude):
    claude.record("user", {"role": "user", "content": "Write."})
    claude.result(claude.call("Write", file_path=str(repo.path / "a.py"), content=RAW), "")
    claude.hook("UserPromptSubmit", prompt="Write.")
    repo.write("a.py", RAW)
    claude.stop()
    repo.commit()
    assert authors(repo, "a.py") == [claude.id] * 2


FUNCTION = "def total_price(items):\n    return sum(item.price for item in items)\n"
SETTINGS = "".join(f"setting_{number} = read({number})\n" for number in range(20))


@pytest.fixture
def appended(repo, claude):
    """The agent's function is uncommitted, at the end of a committed file."""
    repo.write("a.py", SETTINGS)
    repo.commit()
    claude.turn("Add.", {"a.py": SETTINGS + FUNCTION})


@pytest.mark.parametrize("command", ["rebase", "merge"])
def test_an_autostash_waits_while_a_conflict_is_resolved(repo, claude, appended, command):
    for branch in (["-c", "theirs"], ["main"]):
        repo.git("switch", *branch)
        repo.write("README.md", f"{branch}\n")
        repo.git("commit", "-m", "Title", "README.md")
    repo.git(command, "--autostash", "theirs", check=False)
    repo.git("add", "README.md")
    repo.git(command, "--continue", env={"GIT_EDITOR": "true"})
    repo.commit()
    assert authors(repo, "a.py")[20:] == [claude.id] * 2


def test_a_stash_is_applied_thrown_away_and_popped_after_a_rename(repo, claude, appended):
    for command in (["stash"], ["stash", "apply"], ["reset", "--hard"]):
        repo.git(*command)
        claude.turn("Just talk.")
    repo.git("mv", "a.py", "b.py")
    repo.commit()
    repo.git("stash", "pop")
    repo.commit()
    assert authors(repo, "b.py")[20:] == [claude.id] * 2


def test_a_stash_that_is_applied_and_committed_is_pending_no_more(repo, claude, appended):
    for command in (["stash"], ["stash", "apply"]):
        repo.git(*command)
        claude.turn("Just talk.")
    repo.commit()
    assert linked_sessions(repo) == {claude.id}
    assert not (repo.path / ".git/gitplumb/pending").exists()


def test_little_is_left_of_a_popped_stash(repo, claude):
    claude.turn("Write.", {"a.py": "kept = 12\nsecond = 2\nthird = 3\n"})
    repo.git("stash", "-u")
    claude.turn("Just talk.")
    repo.git("stash", "pop")
    repo.write("a.py", "kept = 12\nby_hand = 2\n")
    repo.commit()
    assert authors(repo, "a.py") == [claude.id, "human"]


def test_an_amend_takes_the_agents_file_out(repo, claude):
    claude.turn("Write.", {"a.py": FUNCTION})
    repo.write("b.py", SETTINGS)
    repo.commit()
    repo.git("mv", "a.py", "renamed.py")
    repo.git("commit", "--amend", "-m", "Renamed")
    assert linked_sessions(repo) == {claude.id}
    repo.git("reset", "--hard", "HEAD@{1}")
    repo.git("rm", "a.py")
    repo.git("commit", "--amend", "-m", "Only mine")
    assert linked_sessions(repo) == set()


def test_later_turns_stay_out_of_a_commit_while_another_session_runs(repo, claude):
    Claude(repo).prompt("Take your time.")
    claude.turn("First.", {"a.py": FUNCTION})
    repo.write("b.py", SETTINGS)
    repo.commit()
    claude.turn("Second.", {"c.py": "later = 1\n"})
    repo.commit()
    assert [stored(repo, commit).prompts() for commit in ("HEAD~", "HEAD")] == [
        ["First."],
        ["Second."],
    ]
    assert b"Second." not in stored(repo, "HEAD~").transcript()


def test_a_session_whose_only_hook_is_its_end(repo, claude):
    claude.record("user", {"role": "user", "content": "Write."})
    claude.write("a.py", FUNCTION)
    repo.write("b.py", SETTINGS)
    claude.hook("SessionEnd")
    repo.commit()
    assert (stored(repo).prompts(), stored(repo).json()["files_touched"]) == (["Write."], ["a.py"])
