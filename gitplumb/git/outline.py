"""A remote branch's folders without its files, in a repository that is thrown away afterwards.

Git fetches with a filter or a depth only by making the repository partial or shallow for good.
"""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from gitplumb.files import locked
from gitplumb.git.remotes import expand_url
from gitplumb.git.repository import Repository, without_location
from gitplumb.git.transport import Connection, Patience

TIP = "refs/outline"


class _FilteredConnection(Connection):
    # Git would go on to fetch all that the filter was to leave out.
    fatal_warning = b"filtering not recognized by server"


@contextmanager
def outline(repo: Repository, target: str, ref: str, patience: Patience) -> Iterator[Repository]:
    """`TIP` is the remote's `ref`, if it has one. Raises Unreachable if it cannot omit files."""
    # Inside the Git directory, `includeIf "gitdir:..."` gives it the clone's credentials.
    folder = os.path.join(repo.state_dir, "outline")
    env = without_location(repo.env) | {"GIT_DIR": folder}
    scratch = Repository(repo.root, folder, folder, env)
    settings = [f"include.path={os.path.join(repo.common_dir, 'config')}"]
    settings += ["core.bare=true", f"core.hooksPath={os.devnull}"]
    options = ["--depth=1", "--filter=blob:none"]
    url = expand_url(repo, target)
    if url.startswith("file://") or os.path.exists(os.path.join(repo.root, url)):
        # For a folder on this machine, we start the serving side ourselves.
        options.append("--upload-pack=git -c uploadpack.allowFilter=true upload-pack")
    with locked(folder + ".lock"):
        shutil.rmtree(folder, ignore_errors=True)
        try:
            hashes = f"--object-format={repo.ask('rev-parse', '--show-object-format')}"
            scratch.run("init", "--bare", "--template=", hashes)
            _FilteredConnection(scratch, target, target, patience).fetch(
                [f"+{ref}*:{TIP}*"],  # a missing name would fail; a pattern just matches nothing
                *options,
                config=[word for setting in settings for word in ("-c", setting)],
            )
            yield scratch
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def copy_folders(scratch: Repository, repo: Repository, trees: Collection[str]) -> None:
    request = "".join(f"{tree}\n" for tree in trees).encode()
    pack = scratch.run("pack-objects", "--revs", "--missing=allow-any", "--stdout", stdin=request)
    repo.run("unpack-objects", stdin=pack)
