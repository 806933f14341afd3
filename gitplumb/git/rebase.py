"""What a rebase that is under way has noted in the Git directory."""

import os
import re

from gitplumb.files import read_bytes
from gitplumb.git.repository import Repository

REBASE_FOLDERS = ("rebase-merge", "rebase-apply")


def is_replay(repo: Repository) -> bool:
    """Whether a rebase is copying a commit, which nobody has had the chance to add to."""
    if not (folder := _folder(repo)):
        return False
    stops = ("stopped-sha", "original-commit")
    if any(os.path.exists(os.path.join(folder, stop)) for stop in stops):
        return False
    # A `break` or a failed `exec` also hands over, but leaves only its line in the log.
    last = _note(repo, "done").rpartition("\n")[2]
    return last.split(" ")[0] not in ("b", "break", "x", "exec")


def new_base(repo: Repository) -> str:
    return _note(repo, "onto")


def squashed_commits(repo: Repository) -> set[str]:
    return set(re.findall(r"(?m)^(?:f|fixup|s|squash) (?:-[cC] )?(\w+)", _note(repo, "done")))


def _note(repo: Repository, name: str) -> str:
    folder = _folder(repo)
    return os.fsdecode((folder and read_bytes(os.path.join(folder, name))) or b"").strip()


def _folder(repo: Repository) -> str | None:
    folders = (os.path.join(repo.git_dir, name) for name in REBASE_FOLDERS)
    return next(filter(os.path.isdir, folders), None)
