"""Partial clones, in which reading an omitted object makes git fetch it, alone and untimed."""

import os
from collections.abc import Collection

from gitplumb.files import list_dir
from gitplumb.git.repository import Repository


def is_partial(repo: Repository) -> bool:
    packs = list_dir(os.path.join(repo.common_dir, "objects", "pack"))
    return any(name.endswith(".promisor") for name in packs)


def omitted_objects(repo: Repository, trees: Collection[str]) -> set[str]:
    """What a partial clone has not fetched of these trees, or commits. Asks no server."""
    return missing_objects(repo, trees) if trees and is_partial(repo) else set()


def missing_objects(repo: Repository, trees: Collection[str]) -> set[str]:
    request = "".join(f"{tree}\n" for tree in trees).encode()
    options = ("--objects", "--no-walk", "--missing=print", "--stdin")
    rows = repo.run("rev-list", *options, stdin=request)
    return {row[1:].decode() for row in rows.split(b"\n") if row.startswith(b"?")}
