"""Talking to remotes, without a prompt that nobody sees and without waiting for ever."""

import os
import re
import select
import signal
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from gitplumb.errors import GitplumbError
from gitplumb.git.remotes import without_credentials
from gitplumb.git.repository import Repository
from gitplumb.text import inert, one_line

TIMEOUT_VARIABLE = "GITPLUMB_SYNC_TIMEOUT"
NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}
_FETCH_OPTIONS = (
    *("--stdin", "--progress", "--no-tags", "--no-prune", "--refmap="),
    *("--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-maintenance"),
)
_PUSH_OPTIONS = (
    *("--no-verify", "--porcelain", "--progress", "--no-follow-tags", "--no-signed"),
    "--recurse-submodules=no",
)
_CHATTER = (
    r"(remote: )?([A-Z][a-z]+ (objects|deltas|connectivity):|Delta compression|Total \d|$)"
    r"|hint: |error: failed to push|Warning: Permanently added|Please make sure|and the repository"
)


class Unreachable(GitplumbError):
    """The remote gave no answer, so nothing is known about what it holds."""


class Patience(NamedTuple):
    silence: float  # seconds without any sign of progress
    deadline: float = float("inf")  # on the monotonic clock, for all transfers together
    prompts: bool = False

    @classmethod
    def of_hook(cls) -> "Patience":
        silence = _configured_timeout() or 10
        return cls(silence, time.monotonic() + 3 * silence)

    @classmethod
    def of_command(cls) -> "Patience":
        """Someone at a terminal can type a passphrase, and needs time for it."""
        terminal = os.isatty(0) and os.isatty(2)
        return cls(_configured_timeout() or (120 if terminal else 30), prompts=terminal)


class Refusal(NamedTuple):
    reason: str
    outdated: bool  # the remote ref has moved, so merging it may help


class Connection:
    """`target` is a remote's name or a URL, and `label` is how messages call it."""

    fatal_warning = b""

    def __init__(self, repo: Repository, target: str, label: str, patience: Patience) -> None:
        self._repo, self._target, self._patience = repo, target, patience
        self.label = label

    def list_refs(self, *patterns: str) -> dict[str, str]:
        output = self._succeed(["ls-remote", "--refs", "--", self._target, *patterns])
        return {ref: oid for oid, _, ref in (row.partition("\t") for row in output.splitlines())}

    def fetch_objects(self, oids: Iterable[str]) -> None:
        """What a partial clone left out.

        Negotiation would claim that it is here, and older protocols serve only what a ref names.
        """
        config = ("-c", "fetch.negotiationAlgorithm=noop", "-c", "protocol.version=2")
        self.fetch(oids, config=config)

    def fetch(self, refspecs: Iterable[str], *options: str, config: Sequence[str] = ()) -> None:
        # Only index-pack reports progress to a pipe, and silence counts as a stall.
        config = (*config, "-c", "fetch.unpackLimit=1", "-c", "fetch.writeCommitGraph=false")
        command = [*config, "fetch", *_FETCH_OPTIONS, *options, "--", self._target]
        self._succeed(command, "".join(f"{refspec}\n" for refspec in refspecs))

    def push(
        self, refspecs: Sequence[str], leases: Mapping[str, str] | None = None
    ) -> dict[str, Refusal | None]:
        """The answer for each remote ref. A ref is forced only with a lease on its old value."""
        forced = [f"--force-with-lease={ref}:{old}" for ref, old in (leases or {}).items()]
        # A mirror remote would refuse refspecs, and force them if it did not.
        config = ["--config-env", f"remote.{self._target}.mirror=GITPLUMB_FALSE"]
        # The user's push options are about code, and a server that takes none would refuse.
        config += ["-c", "push.pushOption="]
        command = [*config, "push", *_PUSH_OPTIONS, *forced, "--", self._target, *refspecs]
        status, output, errors = self._converse(command, "")
        answers: dict[str, Refusal | None] = {}
        said = _reason(errors) if status else ""
        for row in (line.split("\t", 2) for line in output.splitlines()):
            if len(row) == 3:
                refusal = _refusal(row[2], said) if row[0] == "!" else None
                ref = row[1].rpartition(":")[2]
                answers[ref] = answers.get(ref) or refusal  # a remote may have several URLs
        if status and not any(answers.values()):
            raise self._unreachable(said)
        return answers

    def _succeed(self, arguments: Sequence[str], stdin: str = "") -> str:
        status, output, errors = self._converse(arguments, stdin)
        if status:
            raise self._unreachable(_reason(errors))
        return output

    def _converse(self, arguments: Sequence[str], stdin: str) -> tuple[int, str, str]:
        detached = not self._patience.prompts
        env = {"LANGUAGE": "en", "GITPLUMB_FALSE": "false", **(NO_PROMPTS if detached else {})}
        with self._repo.start(*arguments, env=env, detached=detached) as process:
            assert process.stdin
            try:
                with suppress(BrokenPipeError), process.stdin:
                    process.stdin.write(stdin.encode())
                output, errors = self._listen(process)
            except BaseException:
                stop(process, detached)
                raise
        return process.returncode, output.decode(errors="replace"), errors.decode(errors="replace")

    def _listen(self, process: "subprocess.Popen[bytes]") -> tuple[bytearray, bytearray]:
        assert process.stdout and process.stderr
        output, errors = bytearray(), bytearray()
        pipes = {process.stdout.fileno(): output, process.stderr.fileno(): errors}
        silence, deadline, _ = self._patience
        heard = time.monotonic()
        while pipes:
            # An SSH control master outlives git and may keep the pipes open.
            ended = process.poll() is not None
            ready = select.select(list(pipes), [], [], 0 if ended else 0.1)[0]
            now = time.monotonic()
            if ended and not ready:
                break
            for pipe in ready:
                heard = now
                if data := os.read(pipe, 65536):
                    pipes[pipe] += data
                else:
                    del pipes[pipe]
            if self.fatal_warning and self.fatal_warning in errors:
                raise self._unreachable(self.fatal_warning.decode())
            if now > heard + silence and not ended:
                raise self._unreachable(f"it did not answer for {silence:g} s")
            if now > deadline and not ended:
                raise self._unreachable(f"the transfer took more than {3 * silence:g} s")
        return output, errors

    def _unreachable(self, reason: str) -> Unreachable:
        hint = "check the connection and your access, then run `gitplumb sync`"
        if "publickey" in reason:
            hint = "if your key has a passphrase, `ssh-add` it or run `gitplumb sync` in a terminal"
        return Unreachable(f"{self.label} is not reachable: {reason or 'git gave no reason'}", hint)


def _configured_timeout() -> float:
    try:
        return max(0, float(os.environ.get(TIMEOUT_VARIABLE) or 0))
    except ValueError:
        raise GitplumbError(
            f"{TIMEOUT_VARIABLE} is not a number", hint="set it to a number of seconds"
        ) from None


def stop(process: "subprocess.Popen[bytes]", detached: bool) -> None:
    """A detached git takes its ssh or HTTP helper along. SIGTERM lets it remove its locks."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            (os.killpg if detached else os.kill)(process.pid, number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
            return


def _refusal(summary: str, said: str) -> Refusal:
    raced = re.search("cannot lock ref|failed to update ref|incorrect old value|exists", summary)
    reason = _reason(summary.partition("] ")[2].removeprefix("(").removesuffix(")"))
    outdated = summary.startswith("[rejected]") or raced is not None
    return Refusal(f"{said} ({reason})" if said else reason, outdated)


def _reason(errors: str) -> str:
    """What git and the server said, as one line without the progress reports."""
    lines = (line.strip() for line in errors.splitlines())
    told = (
        re.sub("^(remote: |fatal: |error: )+", "", line)
        for line in lines
        if line != "remote:" and not re.match(_CHATTER, line)
    )
    return inert(one_line(without_credentials(" ".join(dict.fromkeys(told))), 500))
