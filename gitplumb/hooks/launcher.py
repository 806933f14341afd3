"""The `sh` between a hook and Python. The launcher's existence is the user's consent.

A hook sets `plumb_dir` to the folder that holds the launcher and sources it with the arguments
for `gitplumb hook`. The launcher always exits, and always with 0.
"""

import os
import shlex
import sys
from typing import get_args

import gitplumb
from gitplumb.agents.base import ShellEvent
from gitplumb.files import read_bytes, remove, write_atomic
from gitplumb.hooks import glance
from gitplumb.hooks.conditions import CONDITIONS, PROBE_VARIABLE
from gitplumb.settings.consent import LAUNCHER

MISSED = "missed"  # touched by the launcher when gitplumb could not run

_SCRIPT = """\
# Written by `gitplumb enable`, removed by `gitplumb disable`. Without it no hook does anything.
plumb_python={python}
plumb_main={main}
plumb_dir=${{plumb_dir:-${{0%/*}}}}
plumb_has_work() {{
  plumb_hook=$2
  shift 2
  case $plumb_hook in
{conditions}
  esac
}}
[ "$1" != git ] || plumb_has_work "$@" || exit 0
{glance}
case ${{{probe}-}}$1:${{3-}} in {shell_events})
  [ "${{4-}}" = --global ] || plumb_glance >/dev/null 2>&1
  exit 0 ;;
esac
if [ -x "$plumb_python" ] && [ -f "$plumb_main" ]; then
  "$plumb_python" -EP -c 'from gitplumb.__main__ import main; main()' hook "$@" && exit 0
elif command -v gitplumb >/dev/null 2>&1; then
  gitplumb hook "$@" && exit 0
fi
echo "gitplumb could not run, so capture stopped: reinstall it and run 'gitplumb doctor --fix'" >&2
true 2>/dev/null >"$plumb_dir/{missed}"
exit 0
"""

# Tries the agent's current folder, then the one that it started in. Git is asked beside a `.git`,
# which cannot be tracked, or a tracked folder shaped like a repository could supply the launcher.
# `safe.bareRepository` would prevent that only from Git 2.38 on.
_FIND_CLONE = (
    'for plumb_at in . "${{CLAUDE_PROJECT_DIR:-.}}"; do plumb_dir=$plumb_at/.git/gitplumb; '
    '[ -O "$plumb_dir" ] || plumb_dir=$(cd "$plumb_at" 2>/dev/null || exit; '
    "until [ -e .git ] || [ . -ef .. ]; do cd -P .. 2>/dev/null || exit; done; "
    "git rev-parse --path-format=absolute --git-common-dir 2>/dev/null)/gitplumb "
    '&& [ -r "$plumb_dir/{launcher}" ] && . "$plumb_dir/{launcher}"; done'
)


def project_command(agent: str, event: str) -> str:
    """Fit to be committed: it names nothing on this machine and is idle without consent."""
    return _command(_FIND_CLONE.format(launcher=LAUNCHER), "agent", agent, event)


def user_command(data_dir: str, agent: str, event: str) -> str:
    """Serves the clones that opted in to this agent's user-level hooks, else `enable --global`."""
    script = (
        f"plumb_data=$1; shift; {_FIND_CLONE.format(launcher=opt_in_name(agent))}; "
        f'plumb_dir=$plumb_data; set -- "$@" --global; '
        f'[ -r "$plumb_dir/{LAUNCHER}" ] && . "$plumb_dir/{LAUNCHER}"'
    )
    return _command(script, data_dir, "agent", agent, event)


def opt_in_name(agent: str) -> str:
    """A link to a clone's launcher, for an agent whose project file must stay as it is."""
    return f"{LAUNCHER}-{agent}"


def _command(script: str, *arguments: str) -> str:
    # Some agents run hooks in the user's login shell, which need not be a POSIX one.
    return shlex.join(["/bin/sh", "-c", f"{script}; exit 0", "gitplumb", *arguments])


def write(state_dir: str) -> None:
    import compileall

    main = os.path.join(os.path.dirname(gitplumb.__file__), "__main__.py")
    # Installers such as uv compile nothing, and a hook that may not write would compile each time.
    compileall.compile_dir(os.path.dirname(main), quiet=2)
    write_atomic(os.path.join(state_dir, LAUNCHER), _script(sys.executable, main))
    remove(os.path.join(state_dir, MISSED))


def fault(state_dir: str) -> str | None:
    """Why the launcher must be written again, if it must."""
    content = read_bytes(os.path.join(state_dir, LAUNCHER)) or b""
    try:
        words = shlex.split(os.fsdecode(content.partition(b"\nplumb_dir=")[0]), comments=True)
        python, main = (word.partition("=")[2] for word in words)
    except ValueError:
        return "the script that starts gitplumb from hooks is damaged"
    if not (os.access(python, os.X_OK) and os.path.isfile(main)):
        return f"gitplumb has moved from {os.path.dirname(main)}, so hooks find it only on PATH"
    if content != _script(python, main):
        return "the hooks were set up by another version of gitplumb"
    return None


def _script(python: str, main: str) -> bytes:
    conditions = "\n".join(f"  {name}) {condition} ;;" for name, condition in CONDITIONS.items())
    return os.fsencode(
        _SCRIPT.format(
            python=shlex.quote(python),
            main=shlex.quote(main),
            conditions=conditions,
            glance=glance.FUNCTION,
            probe=PROBE_VARIABLE,
            shell_events="|".join(f"agent:{event}" for event in get_args(ShellEvent)),
            missed=MISSED,
        )
    )
