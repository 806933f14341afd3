"""Listing and explaining checkpoints, and the authors of lines."""

from benchmarks.harness.costs import MB

CHECKPOINTS = 590
BRANCH = "entire/checkpoints/v1"
EXPLAIN = ("checkpoint", "explain")


def run(bench):
    machine = bench.machine()
    for mixed in (False, True):
        blame(bench, machine, mixed)
    repo = machine.repository("reading", files=10)
    repo.gitplumb("configure", "--checkpoint-backend", "branch")
    claude = bench.session(repo, size=int(0.9 * MB))
    claude.turn("Add a module", {"a.py": "def greet():\n    return 'hello'\n"})
    repo.commit()
    commands = {
        "checkpoint list": (("checkpoint", "list"), 180),
        "explain, 0.9 MB transcript": (EXPLAIN, 110),
        "why": (("why", "a.py:2"), 200),
    }

    def git_processes():
        repo.gitplumb(*EXPLAIN)
        starts = (machine.starts(lambda w=w: repo.gitplumb(*w)) for w, _ in commands.values())
        return sum(counts.git for counts in starts)

    few = git_processes()
    total = multiply(repo, CHECKPOINTS * bench.scale)
    bench.figure("git processes of list, explain and why", git_processes(), "", at_most=few)
    for name, (words, limit) in commands.items():
        cost = bench.measure(lambda words=words: repo.gitplumb(*words))
        within = bench.scaled(limit) if bench.scale == 1 else None
        bench.report(f"{name}, {total:,} checkpoints", cost, within=within)
    if bench.corpus:
        real(bench, machine)


def multiply(repo, total):
    """Fill the branch with checkpoints that share the one's sessions but belong elsewhere."""
    (name,) = repo.trailers()
    sessions = repo.git("rev-parse", f"{BRANCH}:{name[:2]}/{name[2:]}/0")
    rows = [f"commit refs/heads/{BRANCH}", "committer Dev <dev@example.com> 0 +0000", "data 0"]
    rows.append(f"from refs/heads/{BRANCH}^0")
    for number in range(1, total):
        folder = f"{number % 256:02x}/{number:010x}"
        rows.append(f"M 040000 {sessions} {folder}/0")
        for file, content in (
            ("metadata.json", f'{{"checkpoint_id":"{folder.replace("/", "")}"}}'),
            ("gitplumb.json", f'{{"version":1,"commits":["{number:040x}"],"files":{{}}}}'),
        ):
            rows += [f"M 100644 inline {folder}/{file}", f"data {len(content)}", content]
    repo.git("fast-import", "--quiet", input="\n".join(rows) + "\n")
    return total


def blame(bench, machine, mixed):
    """`mixed` gives a person the file's start and a line in each commit, which may have moved."""
    repo = machine.repository(f"blame-{mixed}", files=10)
    claude = bench.session(repo, size=0)
    text = "by_hand = True\n" * mixed
    repo.write("big.py", text)
    repo.commit()
    for turn in range(50):
        text += "".join(f"value_{turn}_{line} = compute({line})\n" for line in range(40))
        claude.turn(f"Add part {turn}", {"big.py": text})
        text += f"checked_{turn} = True\n" * mixed
        repo.write("big.py", text)
        repo.commit()
    authors = [line["author"] for line in repo.json("blame", "big.py")]
    bench.figure("lines that blame gives to the agent", authors.count("agent"), "", at_least=2000)
    costs = bench.compare(
        {
            "git": lambda: repo.git("blame", "big.py"),
            "ours": lambda: repo.gitplumb("blame", "big.py"),
            "start": lambda: repo.gitplumb("--version"),
        }
    )
    bench.report(
        "blame, 2,000 lines of 50 checkpoints" + ", and a person's" * mixed,
        costs["ours"],
        within=costs["git"].wall + 3 * costs["start"].wall,
        why="git blame and three start-ups",
    )


def real(bench, machine):
    """Entire's own history, whose checkpoints have no line data."""
    repo = machine.clone(bench.corpus, "real", "--shared")
    repo.git("remote", "remove", "origin")
    tips = ("-C", bench.corpus, "for-each-ref", "--format=%(objectname)", f"refs/**/{BRANCH}")
    repo.git("branch", BRANCH, machine.git(*tips).split()[0])
    listed = repo.json("checkpoint", "list")
    bench.figure("real checkpoints listed", len(listed), "", at_least=CHECKPOINTS)
    rows = (row.split() for row in repo.git("ls-tree", "-r", "-l", BRANCH).splitlines())
    sizes = {row[4]: int(row[3]) for row in rows if row[3].isdigit()}
    single = [row["checkpoint_id"] for row in listed if len(row["session_ids"]) == 1]
    name = min(single, key=lambda n: abs(sizes.get(f"{n[:2]}/{n[2:]}/0/full.jsonl", 0) - 0.9 * MB))
    for label, words, limit in (
        ("checkpoint list, real", ("checkpoint", "list"), 180),
        ("explain, real 0.9 MB transcript", (*EXPLAIN, name), 110),
        ("why, real", ("why", "cmd/entire/cli/summarize/claude.go:1"), 200),
    ):
        cost = bench.measure(lambda words=words: repo.gitplumb(*words))
        bench.report(label, cost, within=bench.scaled(limit))
