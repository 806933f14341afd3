"""Finding and finishing the capture work that a fault or a killed process left undone."""

import os

from gitplumb.capture import places
from gitplumb.capture.state import CommitRecord, capture_dir, read_state
from gitplumb.git.checkouts import work_trees
from gitplumb.git.repository import Repository
from gitplumb.problems import Problem, ProblemLog
from gitplumb.settings.layers import Settings

FAILED_HOOK = "failed hook"
FIX = "gitplumb doctor --fix"


def failure(record: CommitRecord) -> str:
    name = f"checkpoint {record['checkpoint_id']}".strip()
    reason = f": {record['errors'][-1]}" if record["errors"] else ""
    return f"{name} of commit {record['commit'][:12]} is not finished{reason}"


def unfinished(repo: Repository) -> list[Problem]:
    state = read_state(capture_dir(repo))
    problems = [Problem(failure(record), FIX) for record in state["commits"] if record["stale"]]
    # A plan alone means nothing: the user may have aborted the commit, or still be in the editor.
    if (plan := state["plan"]) and (checkpoint_id := plan["checkpoint_id"]):
        span = f"{plan['parent']}..HEAD" if plan["parent"] else "HEAD"
        if commit := repo.ask("rev-list", "-1", f"--grep={checkpoint_id}", span, "--"):
            text = f"commit {commit[:12]} was made, but not its checkpoint {checkpoint_id}"
            problems.append(Problem(text, FIX))
    return problems


def other_unfinished_trees(repo: Repository) -> list[Repository]:
    """The clone's other work trees in which a checkpoint waits."""
    if not places.other_trees(repo):
        return []
    trees = (Repository.find_if_any(root) for root in work_trees(repo) if root != repo.root)
    return [tree for tree in trees if tree and unfinished(tree)]


def finish(repo: Repository, settings: Settings) -> list[str]:
    """Says what it mended."""
    from gitplumb.agents.base import HookCall
    from gitplumb.capture.observing import conclude, observe
    from gitplumb.capture.publishing import archive_later
    from gitplumb.capture.tracker import tracking

    if repo.bare or not os.path.isdir(capture_dir(repo)):
        return []
    before = len(unfinished(repo))
    with tracking(repo, settings) as tracker:
        for record in tracker.state["commits"]:
            record["errors"] = []
        for session in map(tracker.session, tracker.state["turns"]):
            known = session.record
            if known["agent"]:  # the hook that ends its turn may have failed before it got so far
                call = HookCall("turn_end", session.id, known["transcript"], known["cwd"])
                archive_later(settings.data_dir, known["agent"], call, repo.root)
        observe(tracker)
        conclude(tracker)
    log = ProblemLog(repo.state_dir)
    failed = [problem for problem in log.read() if problem.key.startswith(FAILED_HOOK)]
    for problem in failed:
        log.clear(problem.key)
    mended = ["caught up with the work of the hooks that failed"] if failed else []
    return mended + ["wrote an unfinished checkpoint"] * (before - len(unfinished(repo)))


def skipped_files(repo: Repository) -> dict[str, str]:
    """What the last snapshot left out, and why."""
    return read_state(capture_dir(repo))["snapshot"]["skipped"]
