"""Random work by two agents and a human, checked against a model that knows who wrote what.

Run with `-s` to see the share of lines that came out as unknown.
"""

import itertools
import shlex
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, given, note, seed, settings
from hypothesis import strategies as st

from tests.support.claude import Claude
from tests.support.plain_git import authors, linked_sessions
from tests.support.sandbox import Machine, Repo

HUMAN = "human"
CLOSE = "}\n"
EDITORS = {"GIT_EDITOR": "true", "GIT_SEQUENCE_EDITOR": "true"}


class World:
    """Files are made of blocks: a line that occurs once, and perhaps a closing bracket."""

    def __init__(self, path, random):
        self.random = random
        self.repo = repo = Machine(path).init()
        self.numbers = itertools.count(1000)
        self.author = {}  # of each block's first line
        self.touchers = {}  # everyone who wrote, removed or moved it
        self.restored = set()  # by a revert, whose message a later step may drop
        for name in ("one.src", "two.src", "three.src"):
            repo.write(name, "".join(self.block(HUMAN) for _ in range(8)))
        repo.gitplumb("enable", "--agent", "claude-code")
        repo.commit("Start")
        repo.git("branch", "upstream")
        self.agents = [Claude(repo), Claude(repo)]
        self.bystander = Claude(repo)

    def block(self, who, closed=None):
        line = f"item_{next(self.numbers)} {{\n"
        self.author[line], self.touchers[line] = who, {who}
        if closed is False or self.random.random() >= 0.4:
            return line
        self.touchers.setdefault(CLOSE, set()).add(who)
        return line + CLOSE

    def files(self):
        return sorted(path.name for path in self.repo.path.glob("*.src"))

    def blocks(self, name):
        return ["item_" + rest for rest in self.repo.read(name).split("item_")[1:]]

    def touch(self, text, who):
        for line in text.splitlines(keepends=True):
            self.touchers.get(line, set()).add(who)

    def change(self, who):
        """A file, a block of it, and what takes the block's place."""
        name = self.random.choice(self.files())
        blocks = self.blocks(name)
        old = self.random.choice(blocks)
        kind = self.random.choice(["before", "after", "replace", "delete"][: 3 + (len(blocks) > 3)])
        if kind in ("replace", "delete"):
            self.touch(old, who)
        if kind == "replace":
            return name, old, self.block(who, closed=False) + old[old.index("\n") + 1 :]
        new = "" if kind == "delete" else self.block(who)
        return name, old, {"before": new + old, "after": old + new, "delete": ""}[kind]

    # The human's edits.

    def human_edit(self):
        name, old, new = self.change(HUMAN)
        self.repo.write(name, self.repo.read(name).replace(old, new))

    def human_rename(self):
        name = self.random.choice(self.files())
        (self.repo.path / name).rename(self.repo.path / f"moved{next(self.numbers)}.src")

    # An agent's steps.

    def agent_edit(self, agent):
        agent.edit(*self.change(agent.id))

    def agent_write(self, agent):
        agent.write(f"new{next(self.numbers)}.src", "".join(self.block(agent.id) for _ in range(4)))

    def agent_append(self, agent):
        text = self.block(agent.id)
        agent.shell(f"cat >> {self.random.choice(self.files())} <<'END'\n{text}END")

    def agent_sed(self, agent, by_script=False):
        name = self.random.choice(self.files())
        old = self.random.choice(self.blocks(name))
        self.touch(old, agent.id)
        new = self.block(agent.id, closed=False)
        command = f"sed -i s/{old.split()[0]}/{new.split()[0]}/ {name}"
        script = self.repo.path.parent / "generate.sh"
        script.write_text(command)
        agent.shell(f"sh {shlex.quote(str(script))}" if by_script else command)

    def agent_script(self, agent):
        self.agent_sed(agent, by_script=True)

    def agent_remove(self, agent):
        if len(self.files()) > 3:
            name = self.random.choice(self.files())
            self.touch(self.repo.read(name), agent.id)
            agent.shell(f"rm {name}")

    def agent_rename(self, agent):
        name = self.random.choice(self.files())
        self.touch(self.repo.read(name), agent.id)
        agent.shell(f"mv {name} moved{next(self.numbers)}.src")

    def agent_tests(self, agent):
        agent.shell("sh -c 'echo all tests pass'")

    def agent_commit(self, agent):
        hooks = self.random.choice(["", "", "-c core.hooksPath=/dev/null"])
        agent.shell(f"git add -A && git {hooks} commit --allow-empty -m Agent")

    def agent_pull(self, agent):
        self.advance_upstream()
        agent.shell("git pull --rebase=merges --autostash . upstream")

    def turn(self):
        agent = self.random.choice(self.agents)
        agent.prompt("Work.")
        steps = [self.agent_edit] * 4 + [self.agent_write, self.agent_append, self.agent_sed]
        steps += [self.agent_script, self.agent_remove, self.agent_tests, self.agent_commit]
        steps += [self.agent_rename, self.agent_pull, lambda _: self.human_edit()]
        for _ in range(self.random.randint(1, 4)):
            step = self.random.choice(steps)
            note(f"  {step.__name__}")
            step(agent)
        if self.random.random() < 0.85:
            agent.stop()
        else:
            note("  interrupted")
            agent.turn("Never mind.")

    # Git.

    def git(self, *arguments, **options):
        return self.repo.git(*arguments, env=EDITORS | options.pop("env", {}), **options)

    def commit(self, *options):
        self.git("commit", "--allow-empty", "-m", "Work", *options)
        self.check_links()

    def check_links(self):
        patch = self.git("show", "--format=", "--no-renames", "-U0")
        lines = [line[1:] + "\n" for line in patch.split("\n")]
        allowed = {who for line in lines for who in self.touchers.get(line, ())}
        assert linked_sessions(self.repo) <= allowed

    def commit_all(self):
        self.git("add", "-A")
        self.commit(*self.random.choice([[], ["--no-verify"]]))

    def commit_tracked(self):
        self.commit("-a")

    def commit_path(self):
        name = self.random.choice(self.files())
        self.git("add", name)
        self.commit(name)

    def commit_hunks(self):
        self.git("add", "-p", input="y\nn\n" * 20)
        self.commit()

    def own_commits(self):
        rows = self.git("log", "--format=%P", "upstream..HEAD").splitlines()
        return len(list(itertools.takewhile(lambda parents: " " not in parents, rows)))

    def amend(self):
        if self.own_commits():
            self.git("add", "-A")
            wording = self.random.choice([["--no-edit"], ["-m", "Amended"]])
            self.git("commit", "--amend", "--allow-empty", *wording)

    def stash(self):
        if self.git("status", "--porcelain"):
            self.git("stash", "--include-untracked")
            self.repo.write(f"aside{next(self.numbers)}.txt", "aside\n")
            self.commit_all()
            self.git("stash", "pop")

    def stash_elsewhere(self):
        """The work is committed in another work tree, and comes back by a merge."""
        if self.git("status", "--porcelain"):
            name = f"tree{next(self.numbers)}"
            self.git("stash", "--include-untracked")
            self.git("worktree", "add", f"../{name}")
            other = Repo(self.repo.path.parent / name, self.repo.env)
            steps = [lambda: self.agents[0].turn("Just talk."), lambda: other.git("stash", "pop")]
            for step in self.random.choice([steps, steps[::-1], steps[1:]]):
                step()
            other.commit("Elsewhere", "--allow-empty")
            self.git("merge", "--ff-only", name)
            self.git("worktree", "remove", other.path)

    def advance_upstream(self):
        """As a teammate would, without touching this work tree."""
        name = f"upstream{next(self.numbers)}.txt"
        blob = self.git("hash-object", "-w", "--stdin", input=name)
        tree = self.git(
            "mktree", input=self.git("ls-tree", "upstream") + f"\n100644 blob {blob}\t{name}\n"
        )
        self.git(
            "branch", "-f", "upstream", self.git("commit-tree", "-p", "upstream", "-m", "Up", tree)
        )

    def rebase(self):
        self.advance_upstream()
        self.git("rebase", "--autostash", "--rebase-merges", "upstream")

    def merge(self):
        self.commit_all()
        self.advance_upstream()
        self.git("merge", "--no-edit", "upstream")

    def two_commits(self):
        """Whether the last two commits can be folded into one that is not empty."""
        self.commit_all()
        return self.own_commits() >= 2 and self.git("diff", "HEAD~2", "HEAD")

    def fixup(self):
        if self.two_commits():
            self.git("rebase", "-i", "HEAD~2", env={"GIT_SEQUENCE_EDITOR": "sed -i 2s/pick/fixup/"})

    def soft_reset(self):
        if self.two_commits():
            self.git("reset", "--soft", "HEAD~2")
            self.git("commit", "-m", "Folded")

    def split(self):
        """A checkpoint goes to a piece whole, so the commit is one session's at most."""
        self.commit_all()
        paths = self.git("diff", "--name-only", "--no-renames", "HEAD~", "HEAD").split()
        if not paths or len(linked_sessions(self.repo)) > 1:
            return
        if self.random.random() < 0.5:
            self.git("reset", "HEAD~")
            self.commit_hunks()
        else:
            self.git("reset", "HEAD~", "--", self.random.choice(paths))
            self.git("commit", "--amend", "--allow-empty", "--no-edit")
            self.check_links()
        self.commit_all()

    def squash(self):
        if self.two_commits():
            tip = self.git("rev-parse", "HEAD")
            self.git("switch", "-c", f"squashed{next(self.numbers)}", "HEAD~2")
            self.git("merge", "--squash", tip)
            self.git("commit", "-m", "Squashed")

    def cherry_pick(self):
        self.commit_all()
        tip = self.git("rev-parse", "HEAD")
        self.git("reset", "--hard", "HEAD~")
        self.repo.write(f"aside{next(self.numbers)}.txt", "aside\n")
        self.commit_all()
        self.git("cherry-pick", "--allow-empty", tip)

    def revert(self):
        self.commit_all()
        if self.git("diff", "HEAD~", "HEAD"):
            self.git("revert", "--no-edit", "HEAD")
            assert linked_sessions(self.repo) == set()
            self.restored.update(self.added_lines("HEAD"))

    def added_lines(self, commit):
        patch = self.git("show", "--format=", "-M", "-U0", commit).split("\n")
        return [line[1:] + "\n" for line in patch if line.startswith("+item_")]

    def play(self):
        steps = [self.turn] * 12 + [self.human_edit] * 5 + [self.human_rename, self.commit_all]
        steps += [self.commit_tracked, self.commit_path, self.commit_hunks, self.amend, self.stash]
        steps += [self.rebase, self.merge, self.fixup, self.soft_reset, self.squash]
        steps += [self.cherry_pick, self.revert, self.stash_elsewhere, self.split]
        self.bystander.prompt("Just watch.")
        for _ in range(12):
            step = self.random.choice(steps)
            note(step.__name__)
            step()
        self.commit_all()
        self.bystander.stop()

    def check(self, tally):
        changed = {line for line in self.author if int(line[5:9]) >= 1024}
        for name in self.files():
            lines = self.repo.read(name).splitlines(keepends=True)
            for line, found in zip(lines, authors(self.repo, name), strict=True):
                if line in self.author:
                    restorer = [HUMAN] * (line in self.restored)
                    assert found in (self.author[line], "unknown", *restorer), f"{name}: {line}"
                    tally[found == "unknown"] += line in changed
        for commit in self.git("rev-list", "--no-merges", "HEAD", "^upstream").split():
            linked = linked_sessions(self.repo, commit)
            assert self.bystander.id not in linked
            blamed = self.git("log", "-1", "--format=%s", commit)
            writers = {self.author[line] for line in self.new_lines(commit)} - {HUMAN}
            assert writers <= linked, blamed
        assert [agent.hook_errors for agent in self.agents] == [[], []]

    def new_lines(self, commit):
        """The lines that no earlier commit had, in any file."""
        earlier = self.git("log", "--format=", "-p", f"{commit}~", "--", "*.src")
        return [line for line in self.added_lines(commit) if line.strip() not in earlier]


@pytest.mark.parametrize(
    ("examples", "start"),
    [(3, 0), *(pytest.param(20, start, marks=pytest.mark.slow) for start in (1, 2, 3, 4))],
)
def test_no_line_is_credited_to_the_wrong_author(tmp_path_factory, examples, start):
    tally = Counter()

    @seed(start)
    @settings(
        max_examples=examples,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.randoms(use_true_random=True))
    def play(random):
        world = World(tmp_path_factory.mktemp("world") / "machine", random)
        world.play()
        world.check(tally)

    play()
    print(f"{tally[True]} of {tally.total()} changed lines are unknown")
    assert tally[True] <= 0.1 * tally.total()
