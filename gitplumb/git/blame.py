"""The commit that last changed each line of a file."""

import os
from typing import NamedTuple

from gitplumb.git.repository import Repository


class Source(NamedTuple):
    """A file as one commit left it."""

    commit: str  # empty for changes that are not committed
    path: str
    previous: str  # `COMMIT:PATH` of the version before; empty for a new file


class BlamedLine(NamedTuple):
    number: int
    text: bytes
    source: Source
    source_number: int


def blame(
    repo: Repository, path: str, line: int | None = None, revision: str = ""
) -> list[BlamedLine]:
    """Every line, or one, of the file at `path` from the root; by default in the work tree."""
    # Text filters and ignored revisions would give line numbers that no commit has.
    options = ["--porcelain", "--no-textconv", "--no-ignore-revs-file"]
    options += [f"-L{line},{line}"] if line else []
    options += [revision] if revision else []
    rows = iter(repo.run("blame", *options, "--", path).split(b"\n")[:-1])
    sources: dict[bytes, Source] = {}
    lines = []
    for header in rows:
        oid, source_number, number = header.split()[:3]
        previous = ""
        while not (row := next(rows)).startswith(b"\t"):
            key, _, value = row.partition(b" ")
            if key == b"previous":
                parent, _, name = value.partition(b" ")
                previous = f"{parent.decode()}:{_unquoted(name)}"
            elif key == b"filename":
                commit = oid.decode() if oid.strip(b"0") else ""
                sources[oid] = Source(commit, _unquoted(value), previous)
        text = row[1:].removesuffix(b"\r")
        lines.append(BlamedLine(int(number), text, sources[oid], int(source_number)))
    return lines


def _unquoted(name: bytes) -> str:
    """blame has no `-z`, and puts unusual names in C quotes."""
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return os.fsdecode(name)
