"""What differs between HEAD, the index, the work tree and other commits."""

import os
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitplumb.git.objects import GITLINK_MODE, quoted_path
from gitplumb.git.repository import Repository, fields, finish

# A file's mode and blob, as "100644 <ID>"; empty where there is no file.
Content = str

_STATUS = (
    *("status", "--porcelain=v2", "-z", "-uall", "--branch"),
    *("--no-ahead-behind", "--no-renames", "--ignore-submodules=all"),
)


class Difference(NamedTuple):
    old: Content
    new: Content


class Status(NamedTuple):
    at: float  # no change before this time is missing
    head: str  # empty while unborn
    branch: str  # empty when detached
    committed: dict[str, Content]  # what HEAD has, for every path that may differ from it
    modes: dict[str, str]  # the work-tree mode of those that are tracked and still there
    untracked: list[str]  # a nested repository ends in "/"
    staged: dict[str, Difference]


class HeadMove(NamedTuple):
    commit: str
    stamp: str
    action: str  # such as "commit (amend): Fix it"

    def is_rebase(self, step: str) -> bool:
        command = self.action.partition(": ")[0]
        return command.startswith(("rebase", "pull")) and command.endswith(f" ({step})")


def content(mode: str, oid: str) -> Content:
    return "" if mode in ("000000", GITLINK_MODE) else f"{mode} {oid}"


def blob_of(file: Content) -> str:
    return file.partition(" ")[2]


class StatusRun:
    """`git status`, which may run while its caller does something else."""

    def __init__(self, repo: Repository) -> None:
        self.started = time.time()
        self.process = repo.start(*_STATUS)


def read_status(run: StatusRun) -> Status:
    """Against the index that Git named to a hook: `commit -a` and `commit PATH` use their own."""
    headers = {}
    status = Status(run.started, "", "", {}, {}, [], {})
    for row in fields(finish(run.process, _STATUS)):
        if row[0] == "#":
            key, _, value = row[2:].partition(" ")
            headers[key] = "" if value in ("(initial)", "(detached)") else value
            continue
        if row[0] == "?":
            status.untracked.append(row[2:])
            status.committed.setdefault(row[2:], "")
            continue
        if row[0] == "u":
            _, _, _, _, head_mode, _, mode, _, head_oid, _, path = row.split(" ", 10)
        else:
            _, flags, _, head_mode, index_mode, mode, head_oid, oid, path = row.split(" ", 8)
            change = Difference(content(head_mode, head_oid), content(index_mode, oid))
            if flags[0] != "." and change.old != change.new:
                status.staged[path] = change
        status.committed[path] = content(head_mode, head_oid)
        if content(mode, ""):
            status.modes[path] = mode
    return status._replace(head=headers["branch.oid"], branch=headers["branch.head"])


def store_files(
    repo: Repository, paths: Sequence[str], env: Mapping[str, str], *, raw: bool = False
) -> list[str]:
    """Write work-tree files as blobs, converted as `git add` would unless `raw`."""
    if not paths:
        return []
    command = ("-c", "core.safecrlf=false", "hash-object", "-w", "--stdin-paths")
    listing = b"".join(quoted_path(path) + b"\n" for path in paths)
    output = repo.run(*command, *(["--no-filters"] if raw else []), stdin=listing, env=env)
    return output.decode().split()


def checkout_bytes(repo: Repository, path: str, oid: str, env: Mapping[str, str]) -> bytes:
    """A blob as a checkout would write it to `path`."""
    return repo.run("cat-file", "--filters", f"--path={path}", oid, env=env)


def ignored(repo: Repository, paths: Sequence[str]) -> set[str]:
    listing = os.fsencode("".join(f"./{path}\0" for path in paths))
    output, _ = repo.start("check-ignore", "-z", "--stdin").communicate(listing)
    return {path.removeprefix("./") for path in fields(output)}


def differences(repo: Repository, old: str, new: str) -> dict[str, Difference]:
    """The files that differ between two commits; an empty ID stands for no commit."""
    trees = (commit or _empty_tree(repo) for commit in (old, new))
    rows = fields(repo.run("diff-tree", "-r", "-z", "--no-renames", *trees, "--"))
    found = {}
    for summary, path in zip(rows[::2], rows[1::2], strict=True):
        old_mode, new_mode, old_oid, new_oid, _ = summary[1:].split(" ")
        found[path] = Difference(content(old_mode, old_oid), content(new_mode, new_oid))
    return {path: change for path, change in found.items() if change.old != change.new}


def renames(repo: Repository, old: str, new: str | None) -> dict[str, str]:
    """New paths and their old ones, between two commits or from `old` to the index."""
    options = ("-r", "-z", "-M", "--diff-filter=R", "--name-status")
    command = (
        ("diff-tree", *options, old, new) if new else ("diff-index", "--cached", *options, old)
    )
    rows = fields(repo.run(*command, "--"))
    return dict(zip(rows[2::3], rows[1::3], strict=True))


def head_moves(repo: Repository, limit: int) -> list[HeadMove]:
    """HEAD's reflog, newest first."""
    form = ("--date=unix", "--no-show-signature", "--format=%H %gd %gs")
    output = repo.ask("log", "--walk-reflogs", f"-{limit}", "-z", *form, "HEAD", "--") or ""
    return [HeadMove(*row.split(" ", 2)) for row in output.split("\0") if row]


def stashes_since(repo: Repository, moment: float) -> list[str]:
    """Newest first."""
    listing = repo.ask("rev-list", "--walk-reflogs", "--timestamp", "-20", "refs/stash", "--")
    rows = (row.split() for row in (listing or "").splitlines())
    return [oid for stamp, oid in rows if int(stamp) >= int(moment)]


def commits_between(repo: Repository, base: str, tip: str, limit: int) -> list[str]:
    """The commits that `tip` has and `base` lacks, oldest first."""
    span = f"{base}..{tip}" if base else tip
    return (repo.ask("rev-list", "--reverse", f"-{limit}", span, "--") or "").split()


def _empty_tree(repo: Repository) -> str:
    return repo.run("hash-object", "-t", "tree", "--stdin").strip().decode()
