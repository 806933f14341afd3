"""The prompt hook, ten tool calls, the turn-end hook and the commit, for one small turn."""

import json
import os
import re
import shutil
import sys
import time
from datetime import UTC, datetime
from itertools import count

from benchmarks.harness.costs import MB, total, typical

from gitplumb.checkpoints.ids import REFS_BACKEND, new_id, ref_of
from tests.support.claude import TICK, Claude

# Entire 0.8.1's milliseconds where `python -c pass` took 8, and how many times as fast to be.
SMALL, MEDIUM, LARGE = "round, 0.1 MB session", "round, 10 MB session", "round, 50 MB session"
MANY_FILES, FIRST_CAPTURE = "round, 20,000 files", "first capture of a 10 MB session"
ENTIRE = {
    SMALL: (451, 3),
    MEDIUM: (4900, 25),
    LARGE: (28700, 150),
    MANY_FILES: (1090, 3),
    FIRST_CAPTURE: (5700, 5),
}
SHAPES = {
    SMALL: {"size": MB // 10},
    MEDIUM: {"size": 10 * MB},
    LARGE: {"size": 50 * MB},
    MANY_FILES: {"size": MB // 10, "files": 20_000},
}
FLAT = 1.25
PEER_RUNS = 3


class Workplace:
    """A repository with one session in it, under gitplumb or under the peer."""

    def __init__(self, bench, size=0, files=20, peer=False):
        self.bench, self.peer = bench, peer
        self.machine = bench.machine(worker=True, offline=peer)
        self.repo = self.machine.repository(files=files * bench.scale, enable=not peer)
        if peer:
            (self.machine.path / "bin").mkdir()
            (self.machine.path / "bin" / "entire").symlink_to(bench.peer)
            self.machine.env["PATH"] = f"{self.machine.path / 'bin'}:{self.machine.env['PATH']}"
            self.repo.run("entire", "enable", "--agent", "claude-code", "--telemetry=false")
            self.repo.commit("Enable Entire")
        self.claude = bench.session(self.repo, size * bench.scale)
        self.numbers = count()
        self.rounds = []

    def round(self):
        """The cost of each part, and of what they detached: the worker and the commit's end."""
        claude, once, number = self.claude, self.bench.once, next(self.numbers)
        name = f"src/feature{number}.py"
        parts = {"prompt": once(lambda: claude.prompt(f"Add feature {number}"))}
        time.sleep(TICK)
        parts["tool calls"] = once(lambda: self._call_tools(name, number))
        self._announce_stop()
        parts["turn end"] = once(lambda: claude.hook("Stop", last_assistant_message="Done."))
        self.repo.git("add", name)
        parts["commit"] = once(lambda: self.repo.git("commit", "-q", "-m", f"Feature {number}"))
        assert self.repo.trailers(), f"the commit was not linked: {claude.hook_errors}"
        parts |= {"round": total(parts.values()), "worker": self.machine.settle()}
        status = once(lambda: self.repo.git("--no-optional-locks", "status", "--porcelain"))
        self.rounds.append(parts | {"python": self.bench.time_python(), "status": status})

    def cost(self, part="round"):
        """Without the first round, which captures the whole session."""
        return typical([parts[part] for parts in self.rounds[1:]])

    def _call_tools(self, name, number):
        claude = self.claude
        for step in range(10):
            tool = "Read" if step < 9 else "Write"
            self._tool_hooks("PreToolUse", tool)
            if tool == "Read":
                call = claude.call(tool, file_path=f"src/part0/module{step}.py")
                claude.result(call, self.repo.read(f"src/part0/module{step}.py"))
            else:
                claude.write(name, "".join(f"value_{number}_{n} = {n}\n" for n in range(30)))
            self._tool_hooks("PostToolUse", tool)
        claude.say({"type": "text", "text": "Done."})

    def _tool_hooks(self, event, tool):
        settings = json.loads(self.repo.read(".claude/settings.json"))
        matchers = [group.get("matcher") for group in settings["hooks"].get(event, [])]
        if any(matcher in (None, "", "*") or re.fullmatch(matcher, tool) for matcher in matchers):
            self.claude.hook(event, tool_name=tool, tool_input={}, tool_use_id="toolu_0")

    def _announce_stop(self):
        """Entire waits up to three seconds for this record."""
        data = {"type": "hook_progress", "command": "entire hooks claude-code stop"}
        record = {"type": "progress", "data": data, "timestamp": datetime.now(UTC).isoformat()}
        with self.claude.transcript.open("a") as file:
            print(json.dumps(record), file=file)

    def add_old_sessions(self, number):
        """Each made one change, which was committed. Past the first 100 they are copies of one."""
        repo = self.repo
        self.machine.env["GITPLUMB_NO_WORKER"] = "1"  # one flush is quicker than a worker for each
        for old in range(min(number, 100)):
            claude = Claude(repo)
            claude.turn("Change the notes", {"notes.txt": f"note number {old}\n"})
            repo.commit(f"Note {old}")
        repo.gitplumb("archive", "flush")
        del self.machine.env["GITPLUMB_NO_WORKER"]
        sessions = repo.path / ".git/gitplumb/sessions"
        checkpoint = ref_of(repo.trailers()[0])
        copies = range(number - 100)
        for copy in copies:
            shutil.copytree(sessions / claude.id, sessions / f"copy-{copy}")
        refs = (f"create {ref_of(new_id(REFS_BACKEND))} {checkpoint}\n" for _ in copies)
        repo.git("update-ref", "--stdin", input="".join(refs))


def take_turns(places, runs):
    for _ in range(runs + 1):
        for place in places:
            place.round()


def entire_times(bench):
    if not bench.peer:
        bench.note("no --peer: Entire 0.8.1's times are recorded ones, scaled by python -c pass")
        return {name: bench.scaled(milliseconds) for name, (milliseconds, _) in ENTIRE.items()}
    places = {name: Workplace(bench, **shape, peer=True) for name, shape in SHAPES.items()}
    take_turns(places.values(), min(bench.runs, PEER_RUNS))
    costs = {name: place.cost() for name, place in places.items()}
    costs[FIRST_CAPTURE] = places[MEDIUM].rounds[0]["round"]
    for name, cost in costs.items():
        bench.report(f"Entire: {name}", cost)
    idle_commit(bench, places[SMALL], "Entire: ")
    return {name: cost.wall for name, cost in costs.items()}


def idle_commit(bench, place, label=""):
    plain = place.machine.repository("plain", files=20 * bench.scale, enable=False)

    def stage():
        for repo in (plain, place.repo):
            repo.write("by-hand.txt", os.urandom(8).hex())
            repo.git("add", "by-hand.txt")

    def committing(repo):
        return lambda: repo.git("commit", "--quiet", "--message", "By hand")

    actions = {"plain": committing(plain), "hooked": committing(place.repo)}
    costs = bench.compare(actions, before=stage, runs=3 * bench.runs)
    added = 1000 * (costs["hooked"].wall - costs["plain"].wall)
    limit = None if place.peer else 1000 * bench.scaled(8)
    bench.figure(f"{label}commit with nothing pending, time added", added, "ms", at_most=limit)
    if not place.peer:
        stage()
        starts = place.machine.starts(actions["hooked"])
        bench.figure("commit with nothing pending, Python starts", starts.python, at_most=0)


def report_against_entire(bench, costs, entire):
    for name, cost in costs.items():
        factor, ratio = ENTIRE[name][1], entire[name] / cost.wall
        why = f"{factor} times as fast as Entire; it is {ratio:.1f}"
        # The recorded times are for the usual sizes only.
        limit = entire[name] / factor if bench.peer or bench.scale == 1 else None
        memory = 100 * MB if name in (SMALL, MEDIUM, LARGE) else None
        bench.report(name, cost, within=limit, memory=memory, why=why if limit else "")


def report_flatness(bench, places):
    small, large = places[SMALL], places[LARGE]
    bench.figure(
        "round, 50 MB over 0.1 MB", large.cost().wall / small.cost().wall, "x", at_most=FLAT
    )
    if sys.platform == "linux":
        for name, place in (("0.1", small), ("50", large)):
            cpu = 1000 * place.cost("worker").cpu
            bench.figure(f"detached processes' CPU time, {name} MB session", cpu, "ms")
        growth = large.cost("worker").cpu / small.cost("worker").cpu
        bench.figure("their CPU time, 50 MB over 0.1 MB", growth, "x", at_most=FLAT)


def many_files(bench, small, many):
    """The limit is within a few milliseconds of the cost, so this takes more rounds."""
    small.rounds, many.rounds = [], []
    take_turns((small, many), 4 * bench.runs)
    status = many.cost("status")
    for part in ("prompt", "turn end"):
        limit, why = small.cost(part).wall + status.wall, "git status plus a small repository's"
        bench.report(f"{part} hook, 20,000 files", many.cost(part), within=limit, why=why)


def shell_hook(bench, name, place):
    """One of the two hooks of a command that only reads, and of a script, with a file to copy."""
    claude = place.claude
    claude.prompt("Run things")

    def hook(command):
        return lambda: claude.hook("PreToolUse", tool_name="Bash", tool_input={"command": command})

    actions = {"ls": hook("ls"), "a script": hook("sh build.sh")}
    costs = bench.compare(
        actions, before=lambda: place.repo.write("notes.txt", os.urandom(8).hex())
    )
    for command, cost in costs.items():
        bench.report(f"one hook of {command}, {name}", cost)
    starts = place.machine.starts(actions["a script"])
    bench.figure(f"its Python starts, {name}", starts.python, at_most=0)
    claude.stop()


def amends(bench, name, place):
    """Of a linked commit; a change of files has the hooks look for the session's work in it."""
    place.round()
    repo = place.repo

    def amend():
        repo.git("commit", "--quiet", "--amend", "--no-edit")

    def stage():
        repo.write("by-hand.txt", os.urandom(8).hex())
        repo.git("add", "by-hand.txt")

    for kind, before in (("nothing staged", lambda: None), ("a file staged", stage)):
        cost = bench.compare({"amend": amend}, before=before)["amend"]
        bench.report(f"amend with {kind}, {name}", cost)


def old_sessions(bench):
    places = {number: Workplace(bench, MB // 10) for number in (1, 500 * bench.scale)}
    for number, place in places.items():
        place.add_old_sessions(number)
    take_turns(places.values(), bench.runs)
    few, many = places.values()
    for part in ("commit", "round"):
        bench.report(f"{part}, 1 old session", few.cost(part))
        name, limit = f"{part}, {max(places):,} old sessions", FLAT * few.cost(part).wall
        bench.report(name, many.cost(part), within=limit, why="flat")


def run(bench):
    if bench.scale > 1:
        bench.note(f"sessions and file counts are {bench.scale} times those in the names")
    places = {name: Workplace(bench, **shape) for name, shape in SHAPES.items()}
    take_turns(places.values(), bench.runs)
    bench.python = typical([parts["python"] for one in places.values() for parts in one.rounds])
    bench.report("python -c pass, between the rounds", bench.python)
    entire = entire_times(bench)
    newcomers = [Workplace(bench, **SHAPES[MEDIUM]) for _ in range(min(bench.runs, 3) - 1)]
    take_turns(newcomers, 0)
    costs = {name: place.cost() for name, place in places.items()}
    costs[FIRST_CAPTURE] = typical([one.rounds[0]["round"] for one in (places[MEDIUM], *newcomers)])
    report_against_entire(bench, costs, entire)
    for part in ("prompt", "tool calls", "turn end", "commit"):
        bench.report(f"{part}, 0.1 MB session", places[SMALL].cost(part))
    report_flatness(bench, places)
    many_files(bench, places[SMALL], places[MANY_FILES])
    idle_commit(bench, places[SMALL])
    for name, shape in (("20 files", SMALL), ("20,000 files", MANY_FILES)):
        shell_hook(bench, name, places[shape])
        amends(bench, name, places[shape])
    old_sessions(bench)
