"""Whatever write step a job fails at, nothing is damaged or hidden, and a second go finishes it.

The slow tests hit one step of each kind. With GITPLUMB_TEST_EVERY_STEP=1 they hit every single one.
"""

import os
import sys
import time
from contextlib import ExitStack
from functools import cache

import pytest

from gitplumb.search import integrity
from tests.reliability import faults, jobs
from tests.reliability.faults import FULL, KILL
from tests.support import s3
from tests.support.plain_git import linked_sessions
from tests.support.sandbox import BIN, require

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs LD_PRELOAD and namespaces")

JOBS = [
    jobs.Prompt,
    jobs.TurnEnd,
    jobs.LastTurnEnd,
    jobs.PrepareCommitMsg,
    jobs.CommitMsg,
    jobs.PostCommitOnBranch,
    jobs.Sync,
    jobs.PushOnBranch,
    jobs.Migration,
    jobs.FirstImport,
    jobs.Import,
    jobs.Reindex,
    jobs.Backup,
    jobs.Purge,
]


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    return faults.build_tripwire(tmp_path_factory.mktemp("tripwire"))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Starts MinIO when it is first called."""
    with ExitStack() as stack:
        folder = tmp_path_factory.mktemp("minio")
        yield cache(lambda: stack.enter_context(s3.minio(require("minio"), folder)))


class Trials:
    def __init__(self, job, machine, library):
        self.job, self.machine = job, machine
        self.folders = [machine.path, job.remote.path]
        self.wire = faults.Tripwire(library, machine.path, job.word, machine.path.parent / "steps")
        # The originals live on, so that no copy gets one's inode by chance: a transcript that
        # kept its inode counts as archived, and the job then has other steps.
        for folder in self.folders:
            folder.rename(f"{folder}.saved")
        self.start_over()

    def start_over(self):
        for folder in self.folders:
            faults.copy_over(f"{folder}.saved", folder)
        os.chdir(self.machine.path)

    def steps(self):
        self.start_over()
        self.job.attempt(self.wire.set())
        return self.wire.steps()

    def survive(self, fault):
        job = self.job
        self.start_over()
        job.attempt(fault)
        self.check_whole()
        self.let_time_pass()
        job.finish()
        job.check_done()
        self.check_whole()
        assert job.status().problems == []
        self.check_nothing_lingers()

    def check_nothing_lingers(self):
        """`doctor --fix` clears up at once what the daily tidying would."""
        folders = (self.job.data_dir, self.job.repo.path / ".git" / "gitplumb")

        def leftovers():
            paths = (str(path) for folder in folders for path in folder.rglob("*"))
            return list(filter(faults.TEMPORARY.search, paths))

        if leftovers():
            self.job.mend()
            assert leftovers() == []

    def survive_step(self, fault, step):
        """False if the job was over before that step."""
        try:
            self.survive(self.wire.set(fault, step.number))
        except BaseException as error:
            error.add_note(f"{fault} at {step}")
            raise
        return len(self.wire.steps()) >= step.number

    def check_whole(self):
        for place in (self.job.repo, self.job.remote):
            place.git("fsck", "--no-dangling")
        assert integrity.verify(str(self.job.data_dir)).faults == []

    def let_time_pass(self):
        """Only its age tells a dead process's lock or temporary file from a living one's."""
        earlier = time.time() - 7200
        for path in self.machine.path.rglob("*"):
            if path.suffix in (".lock", ".new") or faults.TEMPORARY.search(str(path)):
                os.utime(path, (earlier, earlier))


@pytest.fixture
def trials(kind, plain_repo, machine, library, server, monkeypatch):
    for name, value in s3.CREDENTIALS.items():
        monkeypatch.setenv(name, value)
    return Trials(kind(plain_repo, server), machine, library)


@pytest.mark.parametrize(
    ("kind", "fault", "action", "subject"),
    [
        (jobs.LastTurnEnd, FULL, "write", "queue/waiting"),
        (jobs.PostCommitOnBranch, KILL, "write", "v1.lock"),
        (jobs.Import, KILL, "rename", "archive/sessions"),
    ],
)
def test_a_fault_at_one_step(trials, fault, action, subject):
    step = next(s for s in trials.steps() if s.action == action and subject in s.subject)
    assert trials.survive_step(fault, step)


@pytest.mark.slow
@pytest.mark.parametrize("fault", [KILL, FULL])
@pytest.mark.parametrize("kind", JOBS)
def test_a_fault_at_each_write_step(trials, fault):
    steps = faults.worth_trying(trials.steps(), fault)
    reached = [trials.survive_step(fault, step) for step in steps]
    # An object that happens to exist already saves a step, so the very last may not come.
    assert sum(reached) > len(steps) * 0.7


@pytest.mark.slow
@pytest.mark.parametrize("kind", JOBS)
def test_a_data_directory_that_is_full_or_read_only(trials):
    for fault in (faults.on_a_full_tmpfs, faults.without_permission):
        words, probe = fault(trials.job.data_dir), trials.job.data_dir / "probe"
        assert trials.machine.run(*words, "sh", "-c", f"echo >{probe}", check=False).returncode
        trials.survive(words)


@pytest.mark.parametrize("kind", [jobs.LastTurnEnd])
def test_a_read_only_data_directory_does_not_cost_the_turn(trials):
    job = trials.job
    job.claude.shell("echo 'by_agent = 1' >a.py && git add a.py")
    job.claude.shell("git -c core.hooksPath=/dev/null commit -m Unseen")
    job.attempt(faults.without_permission(job.data_dir))
    assert linked_sessions(job.repo) == {job.claude.id}


def test_status_names_a_data_directory_that_cannot_be_made(machine):
    status = machine.run(*faults.without_permission(machine.home), BIN / "gitplumb", "status")
    assert "cannot be written" in status.stdout and "XDG_DATA_HOME" in status.stdout
