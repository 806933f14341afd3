"""The checkpoints of one repository, each read once and fetched when it is missing."""

import os
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from gitplumb.archive.tombstones import is_purged
from gitplumb.checkpoints import ids
from gitplumb.checkpoints.additions import Attribution
from gitplumb.checkpoints.anchors import AnchorIndex
from gitplumb.checkpoints.reader import Checkpoint, Reader
from gitplumb.checkpoints.store import Location, Store
from gitplumb.errors import GitplumbError, describe_with_hint
from gitplumb.files import make_private_dir, read_bytes, remove, write_atomic
from gitplumb.git.objects import NewCommit
from gitplumb.git.partial import omitted_objects
from gitplumb.git.refs import list_refs
from gitplumb.git.repository import Repository
from gitplumb.settings.layers import load as load_settings

_RETRY_SECONDS = 600


class Shelf(Store):
    """The sync modules are imported on first use: most readings need no network."""

    def __init__(self, repo: Repository, *, offline: bool = False) -> None:
        with suppress(OSError):  # where settings remember their slow validation
            make_private_dir(repo.state_dir)
        self.settings = load_settings(repo)
        super().__init__(repo, self.settings.backend)
        self.reader = Reader(self.objects)
        self.failures: dict[str, GitplumbError] = {}  # why an ID could not be had
        self._offline = offline
        self._warnings = list(self.settings.warnings)
        self._obtained: set[str] = set()
        self._loaded: dict[str, Checkpoint] = {}
        self._attributions: dict[str, Attribution | None] = {}

    @cached_property
    def here(self) -> dict[str, Location]:
        return {location.id: location for location in self.locations()}

    @cached_property
    def index(self) -> AnchorIndex:
        return AnchorIndex(self, self.here.values())

    @property
    def warnings(self) -> list[str]:
        """Everything that could not be read so far."""
        problems = (problem for one in self._loaded.values() for problem in one.problems)
        return list(dict.fromkeys([*self._warnings, *problems]))

    def warn(self, message: str) -> None:
        self._warnings.append(message)

    def load(self, checkpoint_ids: Iterable[str]) -> list[Checkpoint]:
        """Those of the checkpoints that are here, newest first, without purged sessions."""
        present = [name for name in dict.fromkeys(checkpoint_ids) if name in self.here]
        if unread := [self.here[name] for name in present if name not in self._loaded]:
            self._complete(unread)
            for one in self.reader.checkpoints(unread):
                # A plain `git fetch` can bring a purged session back.
                kept = [s for s in one.sessions if not self._is_purged(s.id)]
                if one.sessions and not kept:
                    self._set_aside(one.id)
                else:
                    self._loaded[one.id] = one._replace(sessions=kept)
        loaded = (self._loaded[name] for name in present if name in self._loaded)
        return sorted(loaded, key=lambda one: (one.created or 0, one.id), reverse=True)

    def attribution(self, checkpoint: Checkpoint) -> Attribution | None:
        if checkpoint.id not in self._attributions:
            found = None
            try:
                found = self.reader.attribution(checkpoint)
            except GitplumbError as error:
                self.warn(f"checkpoint {checkpoint.id}: {describe_with_hint(error)}")
            self._attributions[checkpoint.id] = found
        return self._attributions[checkpoint.id]

    def obtain(self, checkpoint_ids: Iterable[str]) -> None:
        """Fetch those that are not here, in one batch."""
        missing = {n for n in checkpoint_ids if n not in self.here and n not in self.failures}
        if missing and not self._offline:
            self.failures |= self._fetch(sorted(missing))
            self._obtained |= missing
            self.refresh()
            for name in missing - self.here.keys() - self.failures.keys():
                self.failures[name] = GitplumbError(f"the ref of checkpoint {name} is no commit")

    def renewed(self, checkpoint: Checkpoint) -> Checkpoint:
        """One that was pushed inside its turn may have been completed since it was fetched."""
        from gitplumb.sync.fetch import fetch_again

        if self._offline or checkpoint.id in self._obtained:
            return checkpoint
        try:
            fetch_again(self, self.settings, checkpoint.location)
        except GitplumbError as error:
            self.warn(f"checkpoint {checkpoint.id} may have grown since: {error.message}")
        self.refresh()
        return next(iter(self.load([checkpoint.id])), checkpoint)

    def catch_up(self) -> None:
        """Fetch all checkpoints, unless that was done since commits were last fetched."""
        tips = list_refs(self.repo, "refs/heads/" if self.repo.bare else "refs/remotes/")
        code = sorted({oid for ref, oid in tips.items() if not ids.is_branch(ref)})
        state = b"%08x" % zlib.crc32("".join(code).encode())
        done, failed = (os.path.join(self.repo.state_dir, n) for n in ("fetched", "fetch-failed"))
        if self._offline or not code or read_bytes(done) == state:
            return
        doubt = "a commit without a trailer may have a checkpoint that is not here"
        if read_bytes(failed) == state and time.time() - os.path.getmtime(failed) < _RETRY_SECONDS:
            self.warn(f"{doubt}: the last fetch failed; run `gitplumb sync`")
            return
        try:
            self._fetch_all()
            mark, stale = done, failed
        except GitplumbError as error:
            self.warn(f"{doubt}: {error.message}")
            mark, stale = failed, done
        with suppress(OSError):
            write_atomic(mark, state, durable=False)
            remove(stale)

    def refresh(self) -> None:
        """Look again, after checkpoints were fetched or changed."""
        before = self.__dict__.pop("here", {})
        self.__dict__.pop("index", None)
        for name, location in before.items():
            if name not in self.here or self.here[name].tree != location.tree:
                self._loaded.pop(name, None)
                self._attributions.pop(name, None)

    def _write_commit(self, commit: NewCommit, identity: str, sign: bool) -> str:
        """A summary is written in the background, where nothing may ask for a passphrase."""
        from gitplumb.git.signing import sign_unattended

        signed = sign_unattended(self.repo, commit) if sign else None
        return signed or self.objects.write_commit(commit, identity)

    def _is_purged(self, session_id: str) -> bool:
        spellings = {session_id, ids.undated(session_id)}
        return any(is_purged(self.settings.data_dir, one) for one in spellings)

    def _set_aside(self, checkpoint_id: str) -> None:
        del self.here[checkpoint_id]
        self.failures[checkpoint_id] = GitplumbError(
            f"checkpoint {checkpoint_id} held only a session that was purged here",
            hint="`gitplumb session purge ID --remote` removes the remote's copy too",
        )

    def _complete(self, locations: list[Location]) -> None:
        """Fetch the files that a partial clone left out, or else keep the reader off them."""
        trees = [location.tree or "" for location in locations]
        omitted = omitted_objects(self.repo, trees)
        if omitted and not self._offline:
            for error in self._fetch([location.id for location in locations]).values():
                self.warn(error.message)
            omitted = omitted_objects(self.repo, trees)
        self.reader.omitted |= omitted

    def _fetch(self, checkpoint_ids: list[str]) -> dict[str, GitplumbError]:
        from gitplumb.sync.fetch import obtain

        results = obtain(self, self.settings, checkpoint_ids)
        return {name: found for name, found in results.items() if isinstance(found, GitplumbError)}

    def _fetch_all(self) -> None:
        from gitplumb.git.transport import Patience
        from gitplumb.sync.destination import resolve
        from gitplumb.sync.fetch import fetch_all

        destination = resolve(self.repo, self.settings)
        self._warnings += fetch_all(self, self.settings, destination).warnings
        self.refresh()
        if self.index.omitted and destination.name and not destination.separate:
            destination.reader(self.repo, Patience.of_command()).fetch_objects(self.index.omitted)
            self.refresh()
