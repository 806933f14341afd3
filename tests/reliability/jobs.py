"""The jobs that get interrupted, each with what must hold at once and after a second go."""

import json
import shutil
import zlib
from pathlib import Path

from gitplumb.archive.store import Archive
from gitplumb.checkpoints import ids
from gitplumb.cloud import address, restore, setup, verify
from gitplumb.git.repository import Repository
from gitplumb.health import doctor
from gitplumb.health.status import Status
from gitplumb.ingest.worker import flush
from gitplumb.search import catalog
from gitplumb.settings import paths
from tests.support.claude import Claude
from tests.support.sandbox import BIN, Repo
from tests.support.team import all_bytes, stored

WORD = "swordfish"


def archived(data_dir):
    archive = Archive(str(data_dir))
    return {session.id: archive.original(session) for session in archive.sessions()}


class Job:
    """A clone with a remote, in which one session is committed, pushed and archived."""

    backend = ids.REFS_BACKEND
    command = ()

    def __init__(self, repo, server):
        self.repo, self.server, self.data_dir = repo, server, Path(paths.data_dir())
        self.remote = Repo(repo.path.parent.parent / "remote.git", repo.env)
        repo.git("init", "--quiet", "--bare", self.remote.path)
        repo.git("remote", "add", "origin", self.remote.path)
        repo.gitplumb("enable", "--agent", "claude-code", "--checkpoint-backend", self.backend)
        repo.commit("Enable gitplumb")
        repo.git("push", "--quiet", "origin", "main")
        self.earlier, self.claude = Claude(repo), Claude(repo)
        self.earlier.turn("Add a halibut", {"halibut.py": "halibut = 'fish'\n"})
        repo.commit()
        repo.git("push", "--quiet", "origin", "main")
        self.flush()
        self.prepare()

    @property
    def word(self):
        """The argument that tells the process to be hit from all others."""
        return self.command[0]

    def prepare(self):
        """Make the state that every attempt starts from."""

    def attempt(self, fault):
        """Run the job under the fault, and check what it said and what `status` says."""
        done = self.repo.run(*fault, BIN / "gitplumb", *self.command, check=False)
        assert "Traceback" not in done.stderr, done.stderr
        if done.returncode == 0:
            self.check_done()
        else:
            assert done.returncode < 0 or "error" in done.stderr
            self.check_unfinished()

    def check_unfinished(self):
        self.status()

    def finish(self):
        self.repo.gitplumb(*self.command)
        if self.status().problems:
            self.mend()

    def mend(self):
        """`doctor --fix`, without the cost of a second diagnosis."""
        _, warnings = doctor.mend(Repository.find(str(self.repo.path)))
        assert warnings == []

    def check_done(self):
        raise NotImplementedError

    def status(self):
        return Status(Repository.find(str(self.repo.path)))

    def flush(self):
        drain = flush(str(self.data_dir), lambda done, total: None)
        assert (drain.failures, drain.warnings) == ({}, [])

    def checkpoints(self, place=None):
        return stored(place or self.repo, self.backend)

    def check_archived(self, *sessions):
        assert archived(self.data_dir) == {s.id: s.transcript.read_bytes() for s in sessions}
        indexed = catalog.indexed(str(self.data_dir)).values()
        assert {name for name, _ in indexed} == {session.id for session in sessions}
        assert catalog.behind(str(self.data_dir)) == []

    def commit_a_turn(self):
        self.claude.turn(f"Add a {WORD}", {"fish.py": "by_agent = 1\n"})
        self.repo.commit()


class Hook(Job):
    """A turn and its commit, of which one hook is hit."""

    def attempt(self, fault):
        self.fault = fault
        self.work()

    def work(self):
        raise NotImplementedError

    def agent_hook(self, event, **fields):
        claude = self.claude
        payload = {"session_id": claude.id, "transcript_path": str(claude.transcript), **fields}
        payload |= {"cwd": str(self.repo.path), "hook_event_name": event}
        (command,) = claude.hook_commands(event)
        self.hit("sh", "-c", command, input=json.dumps(payload), env=claude.env)

    def hit(self, *command, **options):
        """The command succeeds, and what it warns of `status` remembers."""
        done = self.repo.run(*self.fault, *command, **options)
        assert done.stdout == "" and "Traceback" not in done.stderr
        assert bool(self.status().problems) == ("gitplumb" in done.stderr), done.stderr

    def finish(self):
        if self.status().problems:
            self.mend()
        self.flush()

    def check_done(self):
        transcripts = [held.get(self.claude.id) for held in self.checkpoints().values()]
        assert list(filter(None, transcripts)) == [self.claude.transcript.read_text()]
        (line,) = self.repo.json("blame", "fish.py")
        assert (line["session_id"], line["prompt"]) == (self.claude.id, f"Add a {WORD}")
        assert self.status().sync.unsynced == 1
        self.check_archived(self.earlier, self.claude)


class Prompt(Hook):
    word = "UserPromptSubmit"

    def work(self):
        self.repo.write("notes.txt", f"The user's own {WORD}\n")
        self.agent_hook(self.word, prompt=f"Add a {WORD}")
        self.claude.record("user", {"role": "user", "content": f"Add a {WORD}"})
        self.claude.write("fish.py", "by_agent = 1\n")
        self.claude.stop()
        self.repo.commit()


class TurnEnd(Hook):
    word = "Stop"

    def work(self):
        self.claude.prompt(f"Add a {WORD}")
        self.claude.write("fish.py", "by_agent = 1\n")
        self.claude.say({"type": "text", "text": "Done."})
        self.agent_hook(self.word)
        self.repo.commit()


class LastTurnEnd(Hook):
    """No later hook makes up for this one."""

    word = "Stop"

    def prepare(self):
        self.claude.prompt(f"What is a {WORD}?")
        self.claude.say({"type": "text", "text": "A fish."})

    def work(self):
        self.agent_hook(self.word)

    def check_done(self):
        self.check_archived(self.earlier, self.claude)


class PrepareCommitMsg(Hook):
    """Without an editor, a copy of this hook's process also does the work of `post-commit`."""

    word = "prepare-commit-msg"
    options = ()

    def prepare(self):
        self.claude.turn(f"Add a {WORD}", {"fish.py": "by_agent = 1\n"})
        self.repo.git("add", "fish.py")

    def work(self):
        command = ("git", "commit", "--quiet", "--message", "Add a fish", *self.options)
        self.hit(*command, env={"GIT_EDITOR": "true"})
        assert self.repo.git("log", "-1", "--format=%s") == "Add a fish"


class CommitMsg(PrepareCommitMsg):
    word = "commit-msg"
    options = ("--edit",)


class PostCommitOnBranch(CommitMsg):
    word = "post-commit"
    backend = ids.BRANCH_BACKEND


class Sync(Job):
    """Both this clone and a teammate have a checkpoint that the other lacks."""

    command = ("sync",)

    def prepare(self):
        self.repo.git("clone", "--quiet", self.remote.path, "../mate")
        mate = Repo(self.repo.path.parent / "mate", self.repo.env)
        mate.gitplumb("enable")
        Claude(mate).turn("Add a cod", {"cod.py": "cod = 'fish'\n"})
        mate.commit()
        mate.git("push", "--quiet", "origin", "main:mate")
        shutil.rmtree(mate.path)
        self.remote.git("config", "receive.denyNonFastForwards", "true")
        self.commit_a_turn()
        self.expected = self.checkpoints() | self.checkpoints(self.remote)
        assert len(self.expected) == 3

    def check_unfinished(self):
        missing = self.checkpoints().keys() - self.checkpoints(self.remote).keys()
        assert self.status().sync.unsynced >= len(missing)

    def check_done(self):
        assert self.checkpoints() == self.checkpoints(self.remote) == self.expected
        assert not self.status().sync.unsynced
        assert self.repo.git("for-each-ref", "refs/gitplumb") == ""


class PushOnBranch(Sync):
    """The same in `pre-push`, which has to merge."""

    backend = ids.BRANCH_BACKEND
    word = "pre-push"

    def attempt(self, fault):
        done = self.repo.run(*fault, "git", "push", "--quiet", "origin", "main")
        assert self.remote.git("rev-parse", "main") == self.repo.git("rev-parse", "main")
        self.check_unfinished() if "gitplumb" in done.stderr else self.check_done()


class Migration(Job):
    backend = ids.BRANCH_BACKEND
    command = ("doctor", "migrate-checkpoints")

    def prepare(self):
        self.commit_a_turn()
        self.expected = self.checkpoints()

    def check_unfinished(self):
        assert self.checkpoints() == stored(self.repo) == self.expected

    def check_done(self):
        refs = self.repo.git("for-each-ref", "--format=%(refname)", ids.REF_PREFIX).split()
        assert refs == sorted(map(ids.ref_of, self.expected))
        assert stored(self.repo) == self.expected
        assert all(ref in self.repo.read(".git/entire-checkpoint-push-queue.jsonl") for ref in refs)


class Import(Job):
    """One archived session has grown, and one is new."""

    command = ("import", "claude-code")

    def prepare(self):
        shutil.rmtree(self.data_dir / "queue")
        self.before = archived(self.data_dir)[self.earlier.id]
        self.earlier.say({"type": "text", "text": "One more thing."})
        self.claude.record("user", {"role": "user", "content": f"Add a {WORD}"})

    def check_unfinished(self):
        assert archived(self.data_dir)[self.earlier.id].startswith(self.before)
        self.repo.gitplumb("search", "halibut")

    def check_done(self):
        self.check_archived(self.earlier, self.claude)
        assert [hit["session_id"] for hit in self.repo.json("search", WORD)] == [self.claude.id]


class FirstImport(Import):
    def prepare(self):
        super().prepare()
        shutil.rmtree(self.data_dir)
        self.data_dir.mkdir()

    def check_unfinished(self):
        self.status()


class Reindex(Job):
    command = ("archive", "reindex")

    def check_unfinished(self):
        assert [hit["session_id"] for hit in self.repo.json("search", "halibut")] == [
            self.earlier.id
        ]

    def check_done(self):
        done = self.repo.gitplumb("search", "halibut", "--json")
        assert self.earlier.id in done.stdout and done.stderr == ""
        self.check_archived(self.earlier)
        assert len({path.name.partition(".")[0] for path in self.data_dir.glob("index/*")}) == 1


class Backup(Job):
    command = ("backup", "run")

    def prepare(self):
        self.key_file = self.repo.path.parent / "recovery-key"
        self.bucket = self.server().new_bucket()
        self.bucket.link(self.repo)
        self.repo.gitplumb("backup", "init", "--recovery-key-file", self.key_file)
        self.objects = set(self.bucket.names())

    def attempt(self, fault):
        for name in set(self.bucket.names()) - self.objects:
            self.bucket.delete(name)
        super().attempt(fault)

    def check_unfinished(self):
        if self.status().backup.last_good:
            self.check_done()

    def check_done(self):
        assert self.status().backup.last_good
        assert verify.verify(str(self.data_dir)).faults == []
        elsewhere = str(self.repo.path.parent / "elsewhere")
        shutil.rmtree(elsewhere, ignore_errors=True)
        setup.link(elsewhere, address.resolve(self.bucket.url, endpoint=self.server().endpoint))
        restore.restore(elsewhere, str(self.key_file))
        assert archived(elsewhere) == archived(self.data_dir)


class Purge(Job):
    """The session is in every store, and shares a packed checkpoint with one that stays."""

    def prepare(self):
        self.commit_a_turn()
        self.claude.turn(f"Add another {WORD}", {"two.py": "second = 'module'\n"})
        self.earlier.turn("Add a cod", {"cod.py": "cod = 'fish'\n"})
        self.repo.commit()
        self.repo.git("push", "--quiet", "origin", "main")
        self.repo.git("gc", "--quiet")
        self.flush()
        self.claude.turn(f"Add a third {WORD}")
        self.claude.transcript.unlink()
        self.command = ("session", "purge", self.claude.id, "--remote", "--yes")

    def check_unfinished(self):
        archive = Archive(str(self.data_dir))  # the purged session may be half gone
        staying = archive.original(archive.session(self.earlier.id))
        assert staying == self.earlier.transcript.read_bytes()
        assert sum(self.earlier.id in held for held in self.checkpoints().values()) == 2
        begun = any(self.data_dir.glob("purged/[!.]*"))
        if begun and self.copies():
            fixes = [problem.fix for problem in self.status().problems]
            assert any("session purge" in fix or "free some space" in fix for fix in fixes)

    def copies(self):
        files = (path for path in self.repo.path.parent.rglob("*") if path.is_file())
        found = [path for path in files if WORD.encode() in path.read_bytes()]
        for path in self.repo.path.glob(".git/objects/*/tmp_obj_*"):
            found += [path] * (WORD.encode() in zlib.decompressobj().decompress(path.read_bytes()))
        return found + ["Git objects"] * (WORD.encode() in all_bytes(self.repo))

    def check_done(self):
        assert not (copies := self.copies()), copies
        self.check_archived(self.earlier)
        for place in (self.repo, self.remote):
            assert [list(held) for held in self.checkpoints(place).values()] == [
                [self.earlier.id]
            ] * 2
