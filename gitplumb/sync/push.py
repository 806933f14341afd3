"""Sending the queued refs to the destination, never by force."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from gitplumb.archive import tombstones
from gitplumb.checkpoints import ids
from gitplumb.checkpoints.push_queue import PushQueue
from gitplumb.checkpoints.store import Store
from gitplumb.errors import GitplumbError
from gitplumb.git.invocation import push_is_dry_run
from gitplumb.git.pruning import expire_reflogs
from gitplumb.git.refs import RefUpdate, list_refs, update_refs
from gitplumb.git.repository import Repository
from gitplumb.git.transport import Patience, Refusal
from gitplumb.problems import ProblemLog
from gitplumb.settings.layers import Settings
from gitplumb.sync.deliveries import note_delivery, strangers
from gitplumb.sync.destination import PROBLEM_KEY, Destination, ready_refs, resolve
from gitplumb.text import counted

BATCH = 4000  # refs on one command line, which macOS limits to 1 MB
_ATTEMPTS = 4
_RETRY = "run `gitplumb sync`"


class Pushed(NamedTuple):
    refs: list[str]
    warnings: list[str]
    error: GitplumbError | None = None  # why other refs stay queued


def before_push(
    repo: Repository, settings: Settings, arguments: Sequence[str], stdin: bytes
) -> list[str]:
    """The `pre-push` hook, with Git's arguments and input. Returns warnings."""
    rows = [line.split() for line in stdin.decode(errors="replace").splitlines()]
    rows = [row[-3:] for row in rows if len(row) >= 4]
    carried = {ref: old for _, ref, old in rows}
    sent = [ref for new, ref, _ in rows if new.strip("0")]
    own = [ref for ref in sent if ref == ids.BRANCH_REF or ids.id_of_ref(ref)]
    refs = ready_refs(repo, settings) if settings.push_sessions else []
    if not (refs or own) or not arguments or (dry_run := push_is_dry_run()):
        return []
    destination = resolve(repo, settings, pushed=arguments[0])
    same_place = arguments[0] in (destination.name, destination.push_to)
    warnings = []
    if own and (destination.local_only or not same_place):
        warnings.append(f"your push itself carries {own[0]}, against the checkpoint settings")
    if same_place:
        # Moving one of these first would make the user's own push fail.
        refs = [ref for ref in refs if ref not in carried]
    elif destination.name and not destination.separate:
        refs = []
    if refs and dry_run is None and not destination.local_only:
        warnings.append(f"checkpoints wait, because this push might be a dry run; {_RETRY}")
    elif refs:
        has_branches = any(old.strip("0") for old in carried.values())
        warnings += _send_unattended(repo, settings, destination, refs, has_branches)
    return warnings


def push_queued(
    repo: Repository, settings: Settings, only: Collection[str] | None = None
) -> list[str]:
    """The same, after a push that ran no Git hooks or came before its turn's end."""
    refs = [ref for ref in ready_refs(repo, settings) if only is None or ref in only]
    if not refs or not settings.push_sessions:
        return []
    return _send_unattended(repo, settings, resolve(repo, settings), refs, has_branches=False)


def send(
    store: Store,
    settings: Settings,
    destination: Destination,
    refs: Collection[str],
    patience: Patience,
) -> Pushed:
    """Push these refs, merging first where the remote has moved, and take them off the queue."""
    if destination.local_only:
        raise destination.refusal()
    sender = _Sender(store, settings, destination, patience)
    try:
        sender.deliver(refs)
    except GitplumbError as error:
        return Pushed(list(sender.delivered), sender.warnings, error)
    finally:
        sender.settle(refs)
    ProblemLog(store.repo.state_dir).clear(PROBLEM_KEY)
    return Pushed(list(sender.delivered), sender.warnings)


def _send_unattended(
    repo: Repository,
    settings: Settings,
    destination: Destination,
    refs: list[str],
    has_branches: bool,
) -> list[str]:
    if destination.local_only:
        refusal = destination.refusal()
        return [f"{refusal.message}; {refusal.hint}"] if destination.fix else []
    warnings = []
    first = ids.BRANCH_REF in refs and not destination.separate and not has_branches
    if first and not list_refs(repo, f"refs/remotes/{destination.name}/"):
        # A forge makes the first branch that it receives the default branch.
        refs = [ref for ref in refs if ref != ids.BRANCH_REF]
        warnings.append(f"the checkpoint branch follows with the next push, or {_RETRY}")
    if not refs:
        return warnings
    if migrated := set(filter(ids.is_migrated, refs)):  # a pull may have switched the backend
        from gitplumb.checkpoints.migration import refresh_migrated

        refresh_migrated(repo, migrated)
    with Store(repo, settings.backend) as store:
        pushed = send(store, settings, destination, refs, Patience.of_hook())
    if error := pushed.error:
        message, fix = f"checkpoints stay queued: {error.message}", error.hint or _RETRY
        ProblemLog(repo.state_dir).record(PROBLEM_KEY, message, fix)
        warnings.append(f"{message}; {fix}")
    return pushed.warnings + warnings


class _Sender:
    def __init__(
        self, store: Store, settings: Settings, destination: Destination, patience: Patience
    ) -> None:
        self._store, self._settings = store, settings
        self._destination, self._patience = destination, patience
        self._stand_ins: dict[str, str] = {}  # commits to send in place of a ref's own
        self.delivered: dict[str, str] = {}
        self.warnings: list[str] = []

    def deliver(self, refs: Iterable[str]) -> None:
        tips = self._tips(refs)
        if tombstones.digests(self._settings.data_dir):
            from gitplumb.sync.sieve import Sieve

            tips = Sieve(self._store, self._settings.data_dir).sift_in_place(tips)
        # The branch goes whole, and a new destination may have readers that the old had not.
        held = ids.BRANCH_REF in tips and strangers(
            self._store, self._destination.identity, self._remote_branch
        )
        if held:
            del tips[ids.BRANCH_REF]
        refused: dict[str, Refusal] = {}
        for attempts_left in reversed(range(_ATTEMPTS)):
            refused |= self._push(tips)
            outdated = {ref: tip for ref, tip in tips.items() if ref not in self.delivered}
            outdated = {ref: tip for ref, tip in outdated.items() if refused[ref].outdated}
            if not outdated or not attempts_left:
                break
            tips = self._catch_up(outdated)
        if why := next((why for ref, why in refused.items() if ref not in self.delivered), None):
            rule = "have that allowed, or choose another place with `gitplumb configure`"
            message = f"{self._destination.name} refused them: {why.reason}"
            raise GitplumbError(message, _RETRY if why.outdated else rule)
        if held:
            self._hold_back(len(held))

    def settle(self, refs: Iterable[str]) -> None:
        """A ref that moved during the push stays queued; one that is gone does not."""
        repo, queue = self._store.repo, PushQueue(self._store.repo)
        with queue.held():
            tips = self._tips(refs)
            queue.discard(ref for ref in refs if tips.get(ref) in (None, self.delivered.get(ref)))
            if tip := self.delivered.get(ids.BRANCH_REF):
                # Git does this itself only for a named remote whose refspec covers the branch.
                tracking = self._destination.tracking_ref
                known = self._tips([tracking]).get(tracking)
                if known != tip:
                    update_refs(repo, [RefUpdate(tracking, tip, known)])
                if ids.BRANCH_REF in self._stand_ins:
                    expire_reflogs(repo, [tracking])
            note_delivery(repo, self._destination.identity, self.delivered)

    def _remote_branch(self) -> str | None:
        from gitplumb.sync.download import download

        connection = self._destination.read_back(self._store.repo, self._patience)
        return download(self._store.repo, connection, [ids.BRANCH_REF]).get(ids.BRANCH_REF)

    def _hold_back(self, count: int) -> None:
        """Under `git-refs` the branch is history, and nothing needs to wait for it."""
        why = f"the branch holds {counted(count, 'checkpoint')} that only another repository has"
        advice = self._destination.how_to_fill([ids.BRANCH_REF])
        if self._settings.backend == ids.BRANCH_BACKEND:
            switch = "`gitplumb configure --checkpoint-backend refs`"
            raise GitplumbError(why, f"{advice}; to leave the branch behind, run {switch}")
        with (queue := PushQueue(self._store.repo)).held():
            queue.discard([ids.BRANCH_REF])
        self.warnings.append(f"{why}, so it stays here; {advice}")

    def _tips(self, refs: Iterable[str]) -> dict[str, str]:
        names = list(refs)
        found = zip(names, self._store.objects.read_many(names), strict=True)
        return {ref: tip.oid for ref, tip in found if tip}

    def _push(self, tips: Mapping[str, str]) -> dict[str, Refusal]:
        connection = self._destination.writer(self._store.repo, self._patience)
        refs, refused = list(tips), {}
        for start in range(0, len(refs), BATCH):
            batch = refs[start : start + BATCH]
            answers = connection.push([self._refspec(ref) for ref in batch])
            for ref in batch:
                if refusal := answers.get(ref, Refusal("git did not send it", False)):
                    refused[ref] = refusal
                else:
                    self.delivered[ref] = tips[ref]
        return refused

    def _refspec(self, ref: str) -> str:
        if ref in self._stand_ins or ref == ids.BRANCH_REF:
            return f"{self._stand_ins.get(ref, ref)}:{ref}"
        # Git tries each plain name in six spellings against every ref; a pattern is far cheaper.
        pattern = f"{ids.REF_PREFIX}*/{ids.id_of_ref(ref)}"
        return f"{pattern}:{pattern}"

    def _catch_up(self, tips: Mapping[str, str]) -> dict[str, str]:
        """Merge what the remote has; returns the refs that still have something to send."""
        from gitplumb.sync.download import download
        from gitplumb.sync.reconcile import Reconciler

        repo = self._store.repo
        remote = download(repo, self._destination.read_back(repo, self._patience), tips)
        reconciler = Reconciler(self._store, self._settings, self._destination)
        theirs, ours, warnings = reconciler.join(remote)
        self.warnings += warnings
        for ref in tips:
            self._stand_ins.pop(ref, None)
        again = {ref: tip for ref, tip in tips.items() if ref not in remote}
        ours |= {ref: tips[ref] for ref, tip in theirs.items() if not tip}
        for ref, tip in ours.items():
            if tip and tip == theirs[ref]:
                self.delivered[ref] = tip
            elif tip:
                again[ref] = tip
                if theirs[ref] != remote[ref]:
                    self._stand_ins[ref] = reconciler.on_top(ref, remote[ref], theirs[ref], tip)
        return again
