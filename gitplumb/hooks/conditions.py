"""The `sh` tests by which each Git shim knows that there is work, without starting Python."""

from gitplumb.agents.registry import SESSION_VARIABLES
from gitplumb.capture.state import ARRIVAL_FLAG, DEFERRED_FLAG, PENDING_FLAG, PLANNED_FLAG
from gitplumb.checkpoints.ids import TRAILER
from gitplumb.checkpoints.push_queue import QUEUE_FILE
from gitplumb.hooks.handover import wake_command

PROBE_VARIABLE = "GITPLUMB_PROBE"

# Git runs hooks in the work tree's root, and sets GIT_DIR unless that is `.git`.
_GIT_DIR = "${GIT_DIR:-.git}"


def _any_of(*tests: str) -> str:
    return "{ " + " ||\n  ".join([f'[ -n "${{{PROBE_VARIABLE}-}}" ]', *tests]) + "; }"


def _flag(name: str) -> str:
    return f'[ -e "{_GIT_DIR}/gitplumb/{name}" ]'


# A stash carries pending work between work trees. A removed one's folder is under `plumb_dir`.
_PENDING_ANYWHERE = (
    f'{{ for gitplumb_flag in "$plumb_dir"/{PENDING_FLAG} \\\n'
    f'      "$plumb_dir"/../worktrees/*/gitplumb/{PENDING_FLAG} \\\n'
    f'      "$plumb_dir"/worktrees/*/gitplumb/{PENDING_FLAG}; do\n'
    '      [ -e "$gitplumb_flag" ] && break\n'
    '    done; [ -e "$gitplumb_flag" ]; }'
)
_IN_AGENT_SHELL = '[ -n "' + "".join(f"${{{name}-}}" for name in SESSION_VARIABLES) + '" ]'
_AFTER_SQUASH = f'[ -e "{_GIT_DIR}/SQUASH_MSG" ]'
_PICKED_UNDER_NEW_MESSAGE = (
    f'{{ [ -e "{_GIT_DIR}/MERGE_MSG" ] && grep -q {TRAILER} "{_GIT_DIR}/MERGE_MSG" &&\n'
    f'    ! grep -q {TRAILER} "$1"; }}'
)
_NEW_WORK_UNDER_OLD_MESSAGE = (
    f'{{ [ "${{2-}}" = commit ] && grep -q {TRAILER} "$1" &&\n'
    "    ! git diff-index --cached --quiet HEAD -- 2>/dev/null; }"
)
# A reset leaves ORIG_HEAD, unless a reftable hides that. A stash logs a reset to HEAD itself.
_AFTER_RESET = (
    f'{{ {{ [ -e "{_GIT_DIR}/ORIG_HEAD" ] || [ -d "{_GIT_DIR}/reftable" ]; }} &&\n'
    "    gitplumb_moves=$(git log -g -20 --no-show-signature --format='|%gs|' 2>/dev/null) &&\n"
    '    case ${gitplumb_moves%%"|commit"*} in\n'
    '      *"|reset: moving to "[!H]* | *"|reset: moving to HEAD"[!\\|]*) true ;;\n'
    "      *) false ;;\n"
    "    esac; }"
)
_QUEUED = f'[ -s "$plumb_dir/../{QUEUE_FILE}" ]'  # the launcher sets `plumb_dir`

_WAKE = wake_command(f"{_GIT_DIR}/gitplumb")
_STILL_PLANNED = f"{{ {_WAKE}\n  {_flag(PLANNED_FLAG)}; }}"

CONDITIONS = {
    "prepare-commit-msg": _any_of(
        _PENDING_ANYWHERE,
        _flag(ARRIVAL_FLAG),
        _IN_AGENT_SHELL,
        _AFTER_SQUASH,
        _PICKED_UNDER_NEW_MESSAGE,
        _NEW_WORK_UNDER_OLD_MESSAGE,
        _AFTER_RESET,
    ),
    "commit-msg": _any_of(_flag(DEFERRED_FLAG)),
    "post-commit": _any_of(_STILL_PLANNED),
    "post-rewrite": _any_of("true"),
    "pre-push": _any_of(_QUEUED),
}
