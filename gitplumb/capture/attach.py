"""Linking a commit to a session or a checkpoint by hand."""

import math
import os
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gitplumb.agents import registry
from gitplumb.agents.base import HookCall
from gitplumb.archive.store import Archive
from gitplumb.archive.tombstones import is_purged
from gitplumb.capture import message, owners
from gitplumb.capture.calls import Witness
from gitplumb.capture.commits import MISS
from gitplumb.capture.contents import committed_files, new_record, renamed_files
from gitplumb.capture.evidence import judge
from gitplumb.capture.ledger import Ledger
from gitplumb.capture.publishing import archive_later, summarise_later
from gitplumb.capture.relinking import anchor, checkpoints_of
from gitplumb.capture.sessions import Session, TurnRecord, sessions_dir
from gitplumb.capture.snapshots import Snapshots
from gitplumb.capture.state import ActiveTurn, Case, Part, Version, capture_dir, read_state
from gitplumb.capture.writer import write_checkpoint
from gitplumb.checkpoints import ids
from gitplumb.checkpoints.reader import Checkpoint, Reader
from gitplumb.checkpoints.store import Store
from gitplumb.errors import GitplumbError, NotFound
from gitplumb.files import list_dir
from gitplumb.git.objects import Commit
from gitplumb.git.worktree import Difference, differences
from gitplumb.problems import ProblemLog
from gitplumb.redact.redactor import Redactor
from gitplumb.settings.layers import Settings
from gitplumb.sync.fetch import obtain


class Attachment(NamedTuple):
    commit: str
    checkpoint_ids: list[str]
    amended: bool


class _Transcript(NamedTuple):
    agent: str
    path: str


def attach(
    store: Store, settings: Settings, name: str, revision: str, *, amend: bool
) -> Attachment:
    """`name` is the ID of a session or of a checkpoint, or the start of one."""
    commit, head = store.objects.commit(revision), store.objects.commit("HEAD")
    if commit is None:
        raise NotFound(f"{revision} is not a commit", hint="name one, as `git log` shows them")
    if amend and commit != head:
        raise GitplumbError(
            f"--amend can rewrite only HEAD, not {revision}",
            hint="leave --amend out: the link then needs no rewrite",
        )
    checkpoint_ids = _checkpoints_for(store, settings, name, commit)
    missing = [key for key in checkpoint_ids if key not in ids.ids_in_message(commit.message)]
    anchor(store, commit.oid, checkpoint_ids)
    if not (amend and missing):
        return Attachment(commit.oid, checkpoint_ids, amended=False)
    text = store.repo.run("show", "--no-patch", "--no-show-signature", "--format=%B", commit.oid)
    # Only the message changes: not what is staged, and no hook adds to it.
    options = ("--amend", "--only", "--allow-empty", "--cleanup=verbatim", "--file=-", "--quiet")
    no_hooks = ("-c", f"core.hooksPath={os.devnull}")
    store.repo.run(*no_hooks, "commit", *options, stdin=message.with_trailers(text, missing))
    amended = store.repo.run("rev-parse", "HEAD").decode().strip()
    anchor(store, amended, checkpoints_of(store, [commit.oid])[commit.oid])
    return Attachment(amended, checkpoint_ids, amended=True)


def _checkpoints_for(store: Store, settings: Settings, name: str, commit: Commit) -> list[str]:
    obtained = obtain(store, settings, [name])[name]
    if not isinstance(obtained, GitplumbError):
        return [name]
    stored = Reader(store.objects).checkpoints(store.locations())
    transcripts = _transcripts(store, name)
    sessions = {s.id for one in stored for s in one.sessions if s.id.startswith(name)}
    named = {one.id for one in stored if one.id.lower().startswith(name.lower())}
    matches = sorted({*sessions, *transcripts, *named}) if name else []
    if not matches:
        if ids.is_id(name):
            raise obtained
        if name and (archived := _archived(settings.data_dir, name)):
            raise NotFound(
                f"session {archived} is only in the archive",
                hint=f"give it back to its agent first: `gitplumb session resume {archived}`",
            )
        raise NotFound(
            f"no session or checkpoint has an ID that starts with {name!r}",
            hint="`gitplumb session list --all` and `gitplumb checkpoint list` show the IDs",
        )
    if len(matches) > 1 and name not in matches:
        raise GitplumbError(f"{name} starts {', '.join(matches[:5])}", hint="give more of the ID")
    found = name if name in matches else matches[0]
    if found in named:
        return [found]
    if is_purged(settings.data_dir, found):
        raise GitplumbError(f"session {found} was purged", hint="it cannot be stored again")
    changes = differences(store.repo, "".join(commit.parents[:1]), commit.oid)
    holding = [one for one in stored if any(session.id == found for session in one.sessions)]
    chosen = _already_stored(store, holding, commit, set(changes))
    if not chosen and found in transcripts:
        chosen = [_new_checkpoint(store, settings, found, transcripts[found], commit, changes)]
    ProblemLog(store.repo.state_dir).clear(f"{MISS} {found}")
    return chosen or [max(holding, key=lambda one: one.created or 0).id]


def _archived(data_dir: str, prefix: str) -> str:
    with suppress(NotFound):
        return Archive(data_dir).find(prefix).id
    return ""


def _transcripts(store: Store, prefix: str) -> dict[str, _Transcript]:
    found = {
        file.session_id: _Transcript(agent, file.path)
        for agent in registry.AGENT_NAMES
        for file in registry.agent(agent).history()
        if file.session_id.startswith(prefix)
    }
    folder = capture_dir(store.repo)
    for session_id in list_dir(sessions_dir(folder)):
        record = Session(folder, session_id).record
        if session_id.startswith(prefix) and os.path.exists(record["transcript"]):
            found[session_id] = _Transcript(record["agent"], record["transcript"])
    return found


def _already_stored(
    store: Store, holding: list[Checkpoint], commit: Commit, paths: set[str]
) -> list[str]:
    """The session's checkpoints that belong to this commit, or to the ones that it replaced."""
    linked = checkpoints_of(store, [commit.oid])[commit.oid]
    if own := [one.id for one in holding if one.id in linked]:
        return own
    reader = Reader(store.objects)

    later = ("--ancestry-path", f"^{commit.oid}", "--branches", "--remotes", "HEAD")

    def is_neighbour(one: Checkpoint) -> bool:
        """Whether its own commit comes before or after this one, and so was not replaced."""
        return any(
            store.repo.ask("rev-list", "-1", f"--grep={one.id}", *commits, "--")
            for commits in ([commit.oid], later)
        ) or any(
            store.repo.ask("merge-base", "--is-ancestor", *pair) == ""
            for oid in reader.anchors(one)
            for pair in ((oid, commit.oid), (commit.oid, oid))
        )

    return [
        one.id for one in holding if paths.intersection(one.files_touched) and not is_neighbour(one)
    ]


def _new_checkpoint(
    store: Store,
    settings: Settings,
    session_id: str,
    transcript: _Transcript,
    commit: Commit,
    changes: dict[str, Difference],
) -> str:
    repo, parent = store.repo, "".join(commit.parents[:1])
    snapshots = Snapshots(repo)
    # A scratch folder, so that reading the whole session leaves live capture as it is.
    with TemporaryDirectory(dir=capture_dir(repo)) as scratch, snapshots.objects:
        session = Session(scratch, session_id)
        session.record["agent"], session.record["transcript"] = transcript
        start = session.position()
        witnesses = _read_whole(session, repo.root, set(changes))
        ledger = Ledger(read_state(scratch), snapshots)
        versions = {
            path: _by_calls(ledger, snapshots, repo.root, path, change, witnesses)
            for path, change in changes.items()
        }
        renamed = renamed_files(repo, changes, parent, commit.oid)
        record = new_record(parent, "", committed_files(snapshots, versions, renamed))
        record["commit"], record["checkpoint_id"] = commit.oid, ids.new_id(settings.backend)
        record["parts"][session_id] = Part(start=start, end=None)
        write_checkpoint(store, Redactor(settings.custom_redactions), record, [session], str)
    call = HookCall("turn_end", session_id, transcript.path, "")
    archive_later(settings.data_dir, transcript.agent, call, repo.root, [commit.oid])
    summarise_later(settings, repo, record["checkpoint_id"])
    return record["checkpoint_id"]


def _read_whole(session: Session, root: str, paths: set[str]) -> list[Witness]:
    session.catch_up(keep_earlier_calls=True)
    calls, prompts = session.record["calls"], session.prompts_read
    session.record["turns"] = len(prompts)
    for prompt in prompts:
        line, started = prompt["mark"]["line"], prompt["time"] or 0
        turn = TurnRecord(
            prompt=prompt["text"], started=started, line=line, before=None, after=None
        )
        session.write_turn(prompt["count"], turn)
    for call in calls:
        call["edits"] = [
            edit._replace(path=_in_clone(edit.path, root, paths)) for edit in call["edits"]
        ]
        if call["start"]:  # a subagent's calls are read after all of its parent's prompts
            begun = [p["count"] for p in prompts if p["time"] and p["time"] <= call["start"]]
            call["prompt"] = begun[-1] if begun else call["prompt"]
    return [
        Witness(
            session.id,
            ActiveTurn(number=number, started=0, ended=True, guest=True),
            [call for call in calls if max(1, call["prompt"]) == number],
        )
        for number in range(1, len(prompts) + 1)
    ]


def _in_clone(edited: str, root: str, paths: set[str]) -> str:
    """The session may have run in another clone or work tree."""
    parts = edited.split("/")
    endings = ("/".join(parts[index:]) for index in range(len(parts)))
    return next((os.path.join(root, ending) for ending in endings if ending in paths), edited)


def _by_calls(
    ledger: Ledger,
    snapshots: Snapshots,
    root: str,
    path: str,
    change: Difference,
    witnesses: list[Witness],
) -> Version:
    """Nobody saw the files change, so a line that no call spells out is unknown."""
    step = ledger.step(path, change.old, change.new, "")
    case = Case(
        path=path,
        before=change.old,
        after=change.new,
        since=0,
        seen=math.inf,
        until=math.inf,
        converted=False,
        changed_at=None,
        mixed=True,
        committer="",
        inherited={},
        verdicts=dict.fromkeys(step.fresh, owners.HUMAN),
    )
    return ledger.version(step, judge(case, root, snapshots, witnesses))
