"""A person and an agent's scripts write one file in one turn."""

import os
import shutil
import time

import pytest

from gitplumb.capture import shell
from gitplumb.hooks.glance import READERS
from tests.support.claude import TICK, Claude
from tests.support.plain_git import authors, stored
from tests.support.sandbox import Repo, require

APPEND = "sh -c 'echo generated = $((1 + {0})) >> \"$0\"' {1}"


def by_hand(repo, name, text):
    time.sleep(TICK)
    repo.write(name, text)


def copies(repo):
    return sorted(repo.path.glob(".git/**/sightings/[0-9]*"))


@pytest.mark.parametrize("name", ["README.md", "new.py", "-sub dir/naïve 'x'.py"])
def test_a_script_adds_to_the_users_edit(repo, claude, name):
    claude.prompt("Generate.")
    by_hand(repo, name, "by_hand = 1\n")
    claude.shell(APPEND.format(1, f'"./{name}"'))
    claude.stop()
    repo.commit()
    assert authors(repo, f"./{name}") == ["human", claude.id]
    assert copies(repo) == []


@pytest.mark.parametrize("ending", ["", "; false"], ids=["succeeds", "fails"])
def test_the_user_interrupts_a_turn_and_edits_what_a_script_wrote(repo, claude, ending):
    claude.prompt("Generate.")
    claude.shell(APPEND.format(1, "a.py") + ending, check=False)
    by_hand(repo, "a.py", repo.read("a.py") + "by_hand = 1\n")
    repo.commit()
    assert authors(repo, "a.py") == [claude.id, "unknown"]


def test_without_the_copies_neither_is_credited(repo, claude):
    claude.prompt("Generate.")
    claude.write("b.py", "by_agent = 1\n")
    claude.shell(APPEND.format(1, "a.py"))
    for copy in copies(repo):
        copy.unlink()
    by_hand(repo, "a.py", repo.read("a.py") + "by_hand = 1\n")
    claude.stop()
    repo.commit()
    assert authors(repo, "a.py") == ["unknown"] * 2


def test_a_formatter_restyles_the_users_edit(repo, claude):
    repo.write("a.py", "old='kept'\n")
    repo.commit()
    repo.write("../format.sh", """sed -i "s/=/ = /; s/'/\\"/g" a.py""")
    claude.prompt("Format.")
    by_hand(repo, "a.py", "old='kept'\nnew='by hand'\n")
    claude.shell("sh ../format.sh")
    claude.stop()
    repo.commit()
    assert authors(repo, "a.py") == [claude.id, "human"]


def test_the_lines_of_two_scripts_and_an_edit_are_all_the_agents(repo, claude):
    claude.prompt("Generate.")
    claude.shell(APPEND.format(1, "a.py"))
    claude.shell(APPEND.format(2, "a.py"))
    claude.edit("a.py", "generated = 3\n", "generated = 3\nedited = 4\n")
    claude.stop()
    repo.commit()
    assert authors(repo, "a.py") == [claude.id] * 3


def test_the_agent_renames_what_both_wrote(repo, claude):
    claude.prompt("Write and move.")
    claude.write("a.py", "by_agent = 1\n")
    by_hand(repo, "a.py", "by_agent = 1\nby_hand = 2\n")
    claude.shell("mv a.py b.py")
    claude.stop()
    repo.commit()
    assert authors(repo, "b.py") == [claude.id, "human"]
    assert repo.json("why", "b.py:1")["edit"]["tool"] == "Write"


def test_a_script_deletes_a_line_beyond_what_was_copied(repo, claude):
    text = "".join(f"row {number} {'x' * 100}\n" for number in range(12_000))
    repo.write("large.txt", text)
    repo.commit()
    claude.prompt("Trim.")
    by_hand(repo, "large.txt", "by hand\n" + text)
    claude.shell("sh -c 'sed -i 11900d large.txt'")
    claude.stop()
    repo.commit()
    assert stored(repo).json()["files_touched"] == ["large.txt"]


def test_an_agent_in_a_subfolder_of_a_linked_work_tree(repo):
    repo.git("worktree", "add", "../side")
    side = Repo(repo.path.parent / "side", repo.env)
    side.write("sub/a.py", "")
    claude = Claude(Repo(side.path / "sub", side.env), project=side.path)
    claude.prompt("Generate.")
    by_hand(side, "README.md", "by_hand = 1\n")
    claude.shell(APPEND.format(1, "../README.md"))
    claude.stop()
    side.commit()
    assert authors(side, "README.md") == ["human", claude.id]


@pytest.mark.parametrize("program", ["sh", "bash", "busybox"])
def test_only_changed_unignored_files_are_copied_and_no_python_starts(repo, claude, program):
    tools = repo.path.parent / "tools"
    tools.mkdir()
    for name in ("sh", "cat", "head", "touch", "tr"):
        same = program == "busybox" or (program, name) == ("bash", "sh")
        (tools / name).symlink_to(require(program if same else name))
    (tools / "git").symlink_to(shutil.which("git"))
    repo.write(".gitignore", "ignored\n")
    repo.write("earlier", "before the turn\n")
    time.sleep(TICK)
    claude.prompt("Work.")
    for name in ("ignored", "large", "../outside"):
        repo.write(name, "x" * 2_000_000)
    (repo.path / "link").symlink_to("../outside")
    time.sleep(TICK)

    def call(command):
        script = "plumb_dir=.git/gitplumb; . .git/gitplumb/launcher"
        payload = f'{{"tool_input": {{"command": "{command}"}}}}'
        env = {"PATH": str(tools), "PYTHONPROFILEIMPORTTIME": "1"}
        words = (tools / "sh", "-c", script, "gitplumb", "agent", "claude-code", "PreToolUse")
        done = repo.run(*words, input=payload, env=env)
        assert (done.stdout, done.stderr) == ("", "")
        return {copy.read_text().partition("\n")[0]: copy.stat() for copy in copies(repo)}

    assert call("git status --short") == call("ls") == {}
    found = call("ls && make")
    # BusyBox compares times in whole seconds.
    assert found.keys() - ({".gitignore", "earlier"} if program == "busybox" else set()) == {
        "large"
    }
    large = found["large"]
    assert (large.st_size, large.st_mode & 0o777) == (len("large\n") + 2**20, 0o600)
    assert large.st_mtime == os.path.getmtime(repo.path / "large")
    claude.stop()
    repo.write("later", "after the turn\n")
    assert call("make") == {}


def test_parallel_hooks_keep_their_copies_apart_and_stop_at_the_limit(repo, claude):
    claude.prompt("Work.")
    for number in range(45):
        repo.write(f"file{number}", f"file{number}\n")
    (command,) = claude.hook_commands("PreToolUse")
    repo.run("sh", "-c", f"echo {{}} | {command} & echo {{}} | {command}; wait")
    rows = [copy.read_text().split() for copy in copies(repo)]
    assert all(path == content for path, content in rows)
    assert len({path for path, _ in rows}) == 40


@pytest.mark.parametrize("command", READERS)
def test_the_commands_that_need_no_copy_are_never_taken_for_writers(command):
    assert not shell.may_write(f"{command} a.py", "a.py")
