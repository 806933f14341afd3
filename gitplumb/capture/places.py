"""The capture folders of a clone's work trees, between which a stash can carry lines."""

import os
from contextlib import suppress

from gitplumb.capture.state import ARRIVAL_FLAG, PENDING_FLAG, capture_dir
from gitplumb.files import list_dir, make_private_dir, touch
from gitplumb.git.repository import Repository


def make_capture_dir(repo: Repository) -> str:
    """A linked work tree's is a link, so that what it stashed outlasts `git worktree remove`."""
    folder = capture_dir(repo)
    if not os.path.isdir(folder):
        if repo.git_dir != repo.common_dir:
            kept = os.path.join(_kept_dir(repo), os.path.basename(repo.git_dir), "gitplumb")
            with suppress(OSError):  # another hook was first, or the file system has no links
                os.symlink(os.path.relpath(kept, repo.git_dir), folder)
        make_private_dir(os.path.realpath(folder))
    return folder


def other_trees(repo: Repository) -> list[Repository]:
    """The clone's other work trees, removed ones too. Only their Git folders are their own."""
    linked = os.path.join(repo.common_dir, "worktrees")
    git_dirs = {name: os.path.join(_kept_dir(repo), name) for name in list_dir(_kept_dir(repo))}
    git_dirs |= {name: os.path.join(linked, name) for name in list_dir(linked)}
    return [
        Repository(repo.root, git_dir, repo.common_dir, repo.env)
        for git_dir in (repo.common_dir, *git_dirs.values())
        if git_dir != repo.git_dir and os.path.isdir(git_dir)
    ]


def is_removed(tree: Repository) -> bool:
    return os.path.dirname(tree.git_dir) == _kept_dir(tree)


def flag_path(tree: Repository, name: str) -> str:
    return os.path.join(capture_dir(tree), name)


def may_have_arrivals(repo: Repository, others: list[Repository]) -> bool:
    """Whether lines that an agent wrote in another work tree may have come into this one."""
    flags = (flag_path(tree, PENDING_FLAG) for tree in others)
    return any(map(os.path.exists, (flag_path(repo, ARRIVAL_FLAG), *flags)))


def announce_departure(repo: Repository) -> None:
    """Lines have left that are in no stash now, so each other work tree must look once."""
    for tree in other_trees(repo):
        if not is_removed(tree):
            with suppress(FileNotFoundError):  # it was removed just now
                touch(os.path.join(make_capture_dir(tree), ARRIVAL_FLAG))


def _kept_dir(repo: Repository) -> str:
    return os.path.join(repo.state_dir, "worktrees")
