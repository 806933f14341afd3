"""Reading and writing Git objects in batches."""

import os
import select
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from gitplumb.files import make_private_dir, remove
from gitplumb.git.repository import GitError, Repository

FILE_MODE = "100644"
TREE_MODE = "40000"
GITLINK_MODE = "160000"
_KINDS = {TREE_MODE: "tree", GITLINK_MODE: "commit"}


class Entry(NamedTuple):
    mode: str
    oid: str


Tree = dict[str, Entry]


class GitObject(NamedTuple):
    oid: str
    kind: str
    data: bytes

    def entries(self) -> Tree:
        entries, data, position, size = {}, self.data, 0, len(self.oid) // 2
        while position < len(data):
            end = data.index(b"\0", position)
            mode, _, name = os.fsdecode(data[position:end]).partition(" ")
            position = end + 1 + size
            entries[name] = Entry(mode, data[end + 1 : position].hex())
        return entries


class Commit(NamedTuple):
    oid: str
    tree: str
    parents: list[str]
    author: str  # "Name <address> seconds zone"
    committer: str
    signed: bool
    message: str

    @classmethod
    def parse(cls, found: GitObject) -> Self:
        header, _, message = found.data.decode(errors="replace").partition("\n\n")
        pairs = [line.partition(" ")[::2] for line in header.split("\n")]
        named = dict(pairs)
        parents = [value for key, value in pairs if key == "parent"]
        signed = "gpgsig" in named or "gpgsig-sha256" in named
        author, committer = named.get("author", ""), named.get("committer", "")
        return cls(found.oid, named["tree"], parents, author, committer, signed, message)


class NewCommit(NamedTuple):
    tree: str
    parents: Sequence[str]
    message: str


class _Conversation:
    """A git process that answers one request after another, started at the first."""

    def __init__(self, repo: Repository, env: Mapping[str, str] | None, *arguments: str) -> None:
        self._repo, self._env, self._arguments = repo, env, arguments
        self._process: subprocess.Popen[bytes] | None = None

    def open(self) -> "subprocess.Popen[bytes]":
        self._process = self._process or self._repo.start(*self._arguments, env=self._env)
        return self._process

    def send(self, request: bytes) -> None:
        pipe = self.open().stdin
        assert pipe
        with suppress(BrokenPipeError):  # the read that follows reports why git left
            pipe.write(request)
            pipe.flush()

    def receive(self, size: int | None = None) -> bytes:
        """That many bytes, or one line."""
        assert self._process and self._process.stdout and self._process.stderr
        pipe = self._process.stdout
        data = pipe.readline() if size is None else pipe.read(size)
        if len(data) < (1 if size is None else size):
            error = GitError(self._arguments, self._process.stderr.read())
            self.close()
            raise error
        return data

    def close(self, *, at_once: bool = False) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                if at_once:
                    process.terminate()


class Objects:
    """A repository's object database, through at most one git process for each kind of work."""

    def __init__(
        self, repo: Repository, env: Mapping[str, str] | None = None, size_limit: int | None = None
    ) -> None:
        """A blob over `size_limit` is read as a single NUL, which marks it as binary."""
        self._repo, self._size_limit = repo, size_limit
        self._reader = _Conversation(repo, env, "cat-file", "--batch")
        self._trees = _Conversation(repo, env, "mktree", "-z", "--missing", "--batch")
        store = ("hash-object", "-w", "--no-filters", "--stdin-paths", "-t")
        self._writers = {
            kind: _Conversation(repo, env, *store, kind) for kind in ("blob", "commit")
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        # After a hook's deadline, git may still be waiting for a partial clone's server.
        self.close(at_once=failure is not None)

    def close(self, *, at_once: bool = False) -> None:
        for conversation in self._conversations():
            conversation.close(at_once=at_once)

    def prepare_to_write(self) -> None:
        """Let the processes start up while the caller does something else."""
        for conversation in self._conversations():
            conversation.open()

    def _conversations(self) -> tuple[_Conversation, ...]:
        return self._reader, self._trees, *self._writers.values()

    def read(self, name: str) -> GitObject | None:
        """The object that an ID, a ref or `REVISION:PATH` names, or None."""
        return next(self.read_many([name]))

    def read_many(self, names: Iterable[str]) -> Iterator[GitObject | None]:
        """The same for many names, in order, with far fewer round trips."""
        batch: list[bytes] = []
        size = 0
        for name in names:
            # The protocol is one name a line; an empty one is reported missing.
            request = b"\n" if "\n" in name else os.fsencode(name) + b"\n"
            # A batch must fit the pipe, or both sides would block writing.
            if batch and size + len(request) > select.PIPE_BUF:
                yield from self._read_batch(batch)
                batch, size = [], 0
            batch.append(request)
            size += len(request)
        if batch:
            yield from self._read_batch(batch)

    def _read_batch(self, requests: list[bytes]) -> list[GitObject | None]:
        self._reader.send(b"".join(requests))
        found: list[GitObject | None] = []
        for _ in requests:
            header = self._reader.receive().split()
            if header[-1].isdigit():
                data = self._read_body(int(header[2]), header[1] == b"blob")
                self._reader.receive(1)
                found.append(GitObject(header[0].decode(), header[1].decode(), data))
            else:
                found.append(None)
        return found

    def _read_body(self, size: int, is_blob: bool) -> bytes:
        if not (is_blob and self._size_limit and size > self._size_limit):
            return self._reader.receive(size)
        for start in range(0, size, self._size_limit):
            self._reader.receive(min(self._size_limit, size - start))
        return b"\0"

    def blob(self, name: str) -> bytes | None:
        found = self.read(name)
        return found.data if found and found.kind == "blob" else None

    def tree(self, name: str | None) -> Tree:
        """A tree's entries; none if there is no such tree."""
        found = self.read(name) if name else None
        return found.entries() if found and found.kind == "tree" else {}

    def commit(self, revision: str) -> Commit | None:
        found = self.read(f"{revision}^{{commit}}")
        return Commit.parse(found) if found else None

    def write_blob(self, data: bytes) -> Entry:
        return Entry(FILE_MODE, self._write("blob", data))

    def write_tree(self, entries: Mapping[str, Entry]) -> Entry:
        rows = (
            f"{mode} {_KINDS.get(mode, 'blob')} {oid}\t{name}\0"
            for name, (mode, oid) in entries.items()
        )
        self._trees.send(os.fsencode("".join(rows)) + b"\0")
        return Entry(TREE_MODE, self._trees.receive().strip().decode())

    def write_commit(self, commit: NewCommit, identity: str) -> str:
        """`identity` is a whole committer line, as `current_identity` gives it."""
        header = [f"tree {commit.tree}", *(f"parent {parent}" for parent in commit.parents)]
        header += [f"author {identity}", f"committer {identity}"]
        text = "\n".join(header) + "\n\n" + commit.message.rstrip("\n") + "\n"
        return self._write("commit", text.encode(errors="replace"))

    def write_signed_commit(self, commit: NewCommit) -> str:
        parents = [word for parent in commit.parents for word in ("-p", parent)]
        message = commit.message.encode(errors="replace")
        oid = self._repo.run("commit-tree", "-S", *parents, commit.tree, stdin=message)
        return oid.strip().decode()

    def _write(self, kind: str, data: bytes) -> str:
        # hash-object takes many objects only as files.
        make_private_dir(self._repo.state_dir)
        path = os.path.join(self._repo.state_dir, f".tmp-{os.urandom(6).hex()}")
        try:
            with open(path, "wb") as file:
                file.write(data)
            self._writers[kind].send(quoted_path(path) + b"\n")
            return self._writers[kind].receive().strip().decode()
        finally:
            remove(path)


def quoted_path(path: str) -> bytes:
    """A path for `--stdin-paths`, which has no `-z` but undoes C quoting."""
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return os.fsencode(f'"{escaped}"')


def current_identity(repo: Repository) -> str:
    """The user and the time; a container may have no Git identity, and capture must go on."""
    anonymous = f"gitplumb <gitplumb@localhost> {int(time.time())} +0000"
    return repo.ask("var", "GIT_COMMITTER_IDENT") or anonymous
