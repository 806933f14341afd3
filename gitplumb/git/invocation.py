"""How the `git` that runs a hook was called. Git tells hooks nothing of a dry run or an amend."""

import os
import subprocess
from collections.abc import Iterator, Sequence

from gitplumb.files import read_bytes

_PROC = "/proc/self/cmdline"
_GIT_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_PUSH_OPTIONS_WITH_VALUE = ("--push-option", "--repo", "--receive-pack", "--exec")


def push_is_dry_run() -> bool | None:
    """None if no `git push` is among this process's ancestors.

    Git runs an alias as a second process with the expanded arguments, so aliases are covered.
    """
    if os.path.exists(_PROC):
        pushes = (_arguments_of("push", words) for words in _ancestors_from_proc())
        return next((_asks_dry_run(words) for words in pushes if words is not None), None)
    # ps joins arguments with spaces, so any word after "push" may be an option of its own.
    for words in _ancestors_from_ps():
        if "push" in words and any(word.endswith("git") for word in words[: words.index("push")]):
            return any(_asks_dry_run([word]) for word in words[words.index("push") :])
    return None


def commit_may_amend() -> bool:
    """False only if the nearest `git commit` among this process's ancestors has no `--amend`."""
    ancestors = _ancestors_from_proc() if os.path.exists(_PROC) else _ancestors_from_ps()
    commits = (_arguments_of("commit", words) for words in ancestors)
    arguments = next((words for words in commits if words is not None), None)
    return arguments is None or any(word.startswith("--am") for word in arguments)


def _arguments_of(command: str, words: Sequence[str]) -> list[str] | None:
    rest = iter(words)
    program = os.path.basename(next(rest, ""))
    if program == f"git-{command}":
        return list(rest)
    for word in rest if program == "git" else ():
        if word in _GIT_OPTIONS_WITH_VALUE:
            next(rest, None)
        elif not word.startswith("-"):
            return list(rest) if word == command else None
    return None


def _asks_dry_run(arguments: Sequence[str]) -> bool:
    """Git accepts any unique start of a long option, and the last word on a matter wins."""
    dry, rest = False, iter(arguments)
    for word in rest:
        if word in ("--", "--end-of-options"):
            break
        if word.startswith("--"):
            if "--dry-run".startswith(word) or "--no-dry-run".startswith(word):
                dry = not word.startswith("--no")
            elif any(option.startswith(word) for option in _PUSH_OPTIONS_WITH_VALUE):
                next(rest, None)
        elif word.startswith("-"):
            flags, takes_value, value = word.partition("o")
            dry = dry or "n" in flags
            if takes_value and not value:
                next(rest, None)
    return dry


def _ancestors_from_proc() -> Iterator[list[str]]:
    pid = os.getppid()
    while pid:
        try:
            command, status = (read_bytes(f"/proc/{pid}/{name}") for name in ("cmdline", "stat"))
        except OSError:
            return
        if not status:
            return
        yield os.fsdecode(command or b"").split("\0")[:-1]
        pid = int(status.rpartition(b")")[2].split()[1])


def _ancestors_from_ps() -> Iterator[list[str]]:
    pid = str(os.getppid())
    while int(pid) > 1:
        asked = ["/bin/ps", "-ww", "-o", "ppid=", "-o", "args=", "-p", pid]
        row = os.fsdecode(subprocess.run(asked, capture_output=True).stdout).split()
        if not row:
            return
        pid = row[0]
        yield row[1:]
