"""Clones that write checkpoints straight into the store, and push them through a real hook."""

import json
import sys

import pytest

from gitplumb.checkpoints import additions, ids, layout
from gitplumb.checkpoints.contents import Contents, Part, put_together, take_apart
from gitplumb.checkpoints.reader import Reader
from gitplumb.checkpoints.store import Store
from gitplumb.git.repository import Repository
from tests.support.sandbox import Repo
from tests.support.servers import Host

BACKENDS = [ids.REFS_BACKEND, ids.BRANCH_BACKEND]
QUEUE = ".git/entire-checkpoint-push-queue.jsonl"
HOOK = f"""#!{sys.executable}
import sys
from gitplumb.git.repository import Repository
from gitplumb.settings.layers import load
from gitplumb.sync.push import before_push
repo = Repository.find()
for line in before_push(repo, load(repo), sys.argv[1:], sys.stdin.buffer.read()):
    print("gitplumb:", line, file=sys.stderr)
"""


class Member(Repo):
    def __init__(self, repo, backend, **options):
        super().__init__(repo.path, repo.env)
        self.configure(backend, **options)
        self.write(".git/info/exclude", ".entire/\n")
        self.write(".git/hooks/pre-push", HOOK).chmod(0o755)

    def configure(self, backend, **options):
        self.backend = backend
        settings = {"checkpoints": {"primary": {"type": backend}}, "strategy_options": options}
        self.write(".entire/settings.json", json.dumps(settings))

    def store(self):
        git_dir = str(self.path / ".git")
        return Store(Repository(str(self.path), git_dir, git_dir, self.env), self.backend)

    def checkpoint(self, sessions, at=None, after=None, anchor=None, tasks=(), **metadata):
        """Write `{session ID: [transcript chunk, ...]}` into a new checkpoint, or the one `at`."""
        checkpoint_id = at or ids.new_id(self.backend)
        with self.store() as store:
            objects = store.objects

            def build(place):
                old = take_apart(objects, place.tree)
                parts, rest = {part.session_id: part for part in old.sessions}, old.rest
                for session_id, chunks in sessions.items():
                    record = {"session_id": session_id, "agent": "Claude Code", **metadata}
                    record |= {"files_touched": [f"{session_id}.py"], "checkpoints_count": 1}
                    record |= {"created_at": "2026-01-02T03:04:05Z"}
                    files = {layout.chunk_name(n): text.encode() for n, text in enumerate(chunks)}
                    files[layout.METADATA] = layout.encode_json(record)
                    written = {name: objects.write_blob(data) for name, data in files.items()}
                    parts[session_id] = Part(record, written)
                if tasks:
                    logs = {
                        call: objects.write_tree(
                            {"agent-a.jsonl": objects.write_blob(log.encode())}
                        )
                        for call, log in tasks.items()
                    }
                    rest[layout.TASKS] = objects.write_tree(logs)
                if anchor:
                    rest = additions.extended(objects, rest, commits=[anchor])
                contents = Contents(old.metadata, list(parts.values()), rest)
                return put_together(objects, contents, checkpoint_id, place.prefix)

            parents = [store.locate(after).tip] if after else []
            message = f"Checkpoint: {checkpoint_id}\n\nEntire-Session: {next(iter(sessions), '')}"
            store.write(checkpoint_id, build, message, create=True, parents=parents)
        return checkpoint_id

    def push(self, *arguments, **options):
        """Push a new commit, and return the warnings."""
        self.git("commit", "--quiet", "--allow-empty", "-m", "Work")
        target = arguments or ("origin", f"HEAD:refs/heads/{self.path.parent.name}")
        errors = self.run("git", "push", *target, **options).stderr
        return [line for line in errors.splitlines() if line.startswith("gitplumb")]

    def queued(self):
        queue = self.path / QUEUE
        return queue.exists() and queue.stat().st_size > 0


def stored(place, backend=ids.REFS_BACKEND):
    """`{checkpoint ID: {session ID: transcript}}` of a clone or a bare repository."""
    git_dir = place.git("rev-parse", "--absolute-git-dir")
    with Store(Repository(str(place.path), git_dir, git_dir, place.env), backend) as store:
        reader = Reader(store.objects)
        return {
            one.id: {s.id: (reader.transcript(one, s) or b"").decode() for s in one.sessions}
            for one in reader.checkpoints(store.locations())
        }


def readings(member, backend):
    """What a reader sees of each checkpoint, which must all be in that backend."""
    with member.store() as store:
        reader = Reader(store.objects)
        checkpoints = reader.checkpoints(store.locations())
        assert {one.location.backend for one in checkpoints} == {backend}
        return {
            one.id: (
                {
                    k: v
                    for k, v in one.metadata.items()
                    if k not in ("sessions", "checkpoint_version")
                },
                one.sessions,
                [hash(reader.transcript(one, session)) for session in one.sessions],
            )
            for one in checkpoints
        }


def reachable_bytes(place):
    """Every object that a ref or a reflog leads to."""
    rows = place.git("rev-list", "--objects", "--no-object-names", "--all", "--reflog")
    return place.run("git", "cat-file", "--batch", input=rows.encode() + b"\n", text=False).stdout


def all_bytes(place):
    return place.run("git", "cat-file", "--batch", "--batch-all-objects", text=False).stdout


class Team:
    """A bare `acme/app` with one commit, and a clone on each of two machines."""

    def __init__(self, host, machines, backend, *init_options):
        self.host, self.url = host, host.url("acme/app")
        self.remote = host.create("acme/app", *init_options)
        for machine in machines:
            host.admit(machine)
        first = machines[0].init("app", *init_options)
        first.write("README.md", "# App\n")
        first.commit("Start")
        first.git("remote", "add", "origin", self.url)
        first.git("push", "--quiet", "origin", "main")
        self.first = Member(first, backend)
        self._other, self._options = machines[1], [o for o in init_options if "ref-format" in o]
        self._second = None

    @property
    def second(self):
        self._second = self._second or self.clone("app", *self._options)
        return self._second

    def clone(self, name, *options):
        return Member(self._other.clone(self.url, name, *options), self.first.backend)


@pytest.fixture(params=BACKENDS)
def backend(request):
    return request.param


@pytest.fixture
def team(machine, other_machine, backend):
    return Team(Host(machine), [machine, other_machine], backend)


@pytest.fixture
def refs_team(machine, other_machine):
    return Team(Host(machine), [machine, other_machine], ids.REFS_BACKEND)


@pytest.fixture
def branch_team(machine, other_machine):
    return Team(Host(machine), [machine, other_machine], ids.BRANCH_BACKEND)
