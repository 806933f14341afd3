"""Walking commits and listing what they changed."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gitplumb.files import read_bytes
from gitplumb.git.objects import GITLINK_MODE
from gitplumb.git.repository import Repository, fields


class Logged(NamedTuple):
    oid: str
    parents: list[str]
    message: str


class Change(NamedTuple):
    path: str
    old: str  # blob IDs; empty where there is no file
    new: str
    old_path: str = ""


def walk(repo: Repository, revisions: Iterable[str], *options: str) -> list[Logged]:
    """The commits that `revisions` and the rev-list `options` select, newest first."""
    form = ("--no-commit-header", "--encoding=UTF-8", "--format=%H %P%x00%B%x00")
    output = repo.run("rev-list", *form, *options, "--end-of-options", *revisions, "--")
    parts = output.decode(errors="replace").split("\0")
    headers = (header.split() for header in parts[::2])
    return [
        Logged(oids[0], oids[1:], message)
        for oids, message in zip(headers, parts[1::2], strict=False)
    ]


def changes(repo: Repository, commits: Sequence[str]) -> dict[str, list[Change]]:
    """The files that each commit added, changed, renamed or deleted. A merge has none."""
    options = ("--stdin", "-z", "-r", "-M", "--root", "--raw", "--no-abbrev", "--diff-filter=ADMR")
    request = "".join(f"{oid}\n" for oid in commits).encode()
    found: dict[str, list[Change]] = {oid: [] for oid in commits}
    words = iter(fields(repo.run("diff-tree", *options, stdin=request)) if commits else ())
    current: list[Change] = []
    for word in words:
        if not word.startswith(":"):
            current = found[word]
            continue
        old_mode, mode, old, new, status = word[1:].split()
        path = old_path = next(words)
        if status.startswith("R"):
            path = next(words)
        if GITLINK_MODE not in (old_mode, mode):
            old, new = "" if status == "A" else old, "" if status == "D" else new
            current.append(Change(path, old, new, old_path))
    return found


def following_commits(repo: Repository, commit: str) -> list[str]:
    """Those that lead from `commit` to HEAD, oldest first."""
    order = ("--ancestry-path", "--topo-order", "--reverse")
    return repo.run("rev-list", *order, f"{commit}..HEAD", "--").decode().split()


def shallow_commits(repo: Repository) -> set[str]:
    """The commits at which this clone's history is cut off."""
    return set((read_bytes(os.path.join(repo.common_dir, "shallow")) or b"").decode().split())
