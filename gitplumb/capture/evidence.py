"""Deciding who changed each line of a file, from the tool calls of the turns that were running."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from gitplumb.agents.events import Edit
from gitplumb.capture import owners, shell
from gitplumb.capture.calls import FILE_CLOCK_LAG, Act, Call, Witness, act_of
from gitplumb.capture.owners import AGENT, HUMAN, LIKELY, SUSPECT, UNKNOWN, Owner
from gitplumb.capture.snapshots import Snapshots, text_lines
from gitplumb.capture.state import Case
from gitplumb.lines import align, essence, reformatted, weight

_SHORTEST_QUOTE = 2
_RECOGNISABLE = 8

real_path = cache(os.path.realpath)


def judge(
    case: Case, root: str, snapshots: Snapshots, witnesses: Sequence[Witness]
) -> dict[str, Owner]:
    """An owner for each of the case's lines, by key."""
    by_path = defaultdict(list)
    for key in case["verdicts"]:
        by_path[_sighting(case, key)[1]].append(key)
    verdicts: dict[str, Owner] = {}
    for path, keys in by_path.items():  # calls know a renamed file by the name that it had then
        part = case | {"path": path, "verdicts": dict.fromkeys(keys, HUMAN)}
        verdicts |= _judge_file(part, root, snapshots, witnesses)
    return verdicts


def _sighting(case: Case, key: str) -> tuple[float | None, str]:
    return case.get("sighted", {}).get(key, (case["changed_at"], case["path"]))


def _judge_file(
    case: Case, root: str, snapshots: Snapshots, witnesses: Sequence[Witness]
) -> dict[str, Owner]:
    sides = {"+": snapshots.lines(case["after"]), "-": snapshots.lines(case["before"])}
    lines = {key: sides[key[0]][int(key[1:])] for key in case["verdicts"]}
    before = snapshots.data(case["before"])
    acts = sorted(
        (
            act
            for witness in witnesses
            for act in (act_of(witness, call) for call in witness.calls)
            if act.end > case["since"] and act.start <= case["until"]
        ),
        key=lambda act: act.start,
    )
    file = os.path.join(root, case["path"])
    edits = [(a, Edit(*e)) for a in acts for e in a.call["edits"] if real_path(e[0]) == file]
    verdicts, altered = _by_edits(edits, before if case["before"] else None, lines)
    commands = [act for act in acts if act.call["command"]]
    writers = [act for act in commands if shell.may_write(act.call["command"], case["path"])]
    rest = {key: line for key, line in lines.items() if key not in verdicts}
    quoted = _by_quotation(case, writers, before, rest)
    rest = {key: line for key, line in rest.items() if key not in quoted}
    by_moment = defaultdict(list)
    for key in rest:
        by_moment[_sighting(case, key)[0]].append(key)
    moved = set(case.get("moved", ()))
    for moment, keys in by_moment.items():
        then = case | {"changed_at": moment}
        editors = (act for act, _ in edits[::-1] if moment is None or act.start <= moment)
        editor = next(editors, None)
        timing = _by_timing(then, commands, writers, editor, witnesses)
        if timing == HUMAN and altered and editor:
            # A clean filter such as LFS leaves nothing of the edit's text to recognise.
            filtered = case["converted"] and editor.covers(moment)
            timing = editor.owner(AGENT if filtered else UNKNOWN)
        # The commands' text accounts for some lines; if they can write no more, the rest is open.
        last = (act.call["command"] for act in writers if act.covers(moment))
        literal = quoted and not any(shell.reach(command).anywhere for command in last)
        for key in keys:
            line = lines[key]
            is_plain = key[0] == "-" or weight(line) < _SHORTEST_QUOTE or line[:1] == b"\0"
            is_open = key in moved or (literal and not is_plain)
            verdicts[key] = case["inherited"].get(key, _suspected(timing) if is_open else timing)
    return verdicts | quoted


def _suspected(owner: Owner) -> Owner:
    is_claim = owners.kind_of(owner) in (AGENT, LIKELY)
    return SUSPECT + owner[owner.index(" ") :] if is_claim else owner


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass").replace(b"\r\n", b"\n")


def _applied(edit: Edit, text: bytes | None) -> tuple[bytes | None, bytes | None, bool]:
    """The text before and after an edit, and whether those are the whole file."""
    if edit.before is not None:
        text = _encoded(edit.before)
    new = None if edit.new is None else _encoded(edit.new)
    if new is None or edit.old is None or (edit.old == "" and not text):
        return text, new, True
    old = _encoded(edit.old)
    if old and text and old in text:
        return text, text.replace(old, new, -1 if edit.everywhere else 1), True
    return old or None, new or None, False


def edit_sides(edit: Edit) -> list[list[bytes]]:
    """The lines before and after an edit, as far as the call itself shows them."""
    return [*map(_lines_of, _applied(edit, None)[:2])]


def _lines_of(side: bytes | None) -> list[bytes]:
    return [] if side is None else text_lines(side)


def _by_edits(
    edits: Iterable[tuple[Act, Edit]], before: bytes | None, lines: dict[str, bytes]
) -> tuple[dict[str, Owner], bool]:
    """The lines that edit calls account for, and whether some that they wrote are missing."""
    text = before and before.replace(b"\r\n", b"\n")
    standing: defaultdict[bytes, list[Act]] = defaultdict(list)
    undone: dict[bytes, list[Act]] = {}
    written: list[tuple[Act, list[bytes]]] = []
    for act, edit in edits:
        start, result, whole = _applied(edit, text)
        text = result if whole else text
        old, new = _lines_of(start), _lines_of(result)
        kept = align(old, new)
        for index in set(range(len(old))).difference(kept.values()):
            line = essence(old[index])
            if standing[b"+" + line]:
                undone[b"+" + line] = [standing[b"+" + line].pop()]
            standing[b"-" + line].append(act)
        written.append((act, [line for index, line in enumerate(new) if index not in kept]))
        for line in written[-1][1]:
            standing[b"+" + essence(line)].append(act)
    signed = {key: key[0].encode() + essence(line) for key, line in lines.items()}
    counts = Counter(signed.values())
    verdicts = {}
    used: Counter[bytes] = Counter()
    for key, line in signed.items():
        # A line that a later edit took back may still be in the index.
        authors = standing.get(line) or (undone.get(line) if weight(line) > 1 else None)
        if not authors:
            continue
        # Equal lines from several hands cannot be told apart.
        one_session = len({act.witness.session_id for act in authors}) == 1
        certain = counts[line] <= len(authors) and one_session
        verdicts[key] = authors[used[line] % len(authors)].owner(AGENT if certain else SUSPECT)
        used[line] += 1
    missing = any(
        acts and line[:1] == b"+" and line not in counts for line, acts in standing.items()
    )
    if missing and len(verdicts) < len(lines):
        verdicts = _by_reformatting(written, lines) | verdicts
    return verdicts, missing


def _by_reformatting(
    written: Sequence[tuple[Act, list[bytes]]], lines: dict[str, bytes]
) -> dict[str, Owner]:
    """The lines that a formatter made by splitting or joining those of an edit."""
    keys = [key for key in lines if key[0] == "+"]
    present = [lines[key] for key in keys]
    return {
        keys[index]: act.owner(AGENT)
        for act, added in written
        for index, sources in reformatted(added, present).items()
        if sum(weight(added[source]) for source in sources) >= _RECOGNISABLE
    }


def _by_quotation(
    case: Case, writers: Sequence[Act], before: bytes, lines: dict[str, bytes]
) -> dict[str, Owner]:
    """The added lines that a command spells out, or gives a new word to by substitution."""
    verdicts = {}
    for act in writers:
        command = act.call["command"]
        scope = shell.reach(command)
        if not shell.names(command, case["path"]) and not act.covers(case["changed_at"]):
            continue
        text = _encoded(command).replace(b"\\n", b"\n")
        words = set(re.findall(rb"\w{3,}", text)) if scope.substitutes else set()
        words = {word for word in words if word not in before and word not in (b"sed", b"git")}
        for key, line in lines.items():
            if key[0] == "+" and weight(line) >= _SHORTEST_QUOTE:
                spelled = _is_spelled(line.strip().replace(b"\\n", b"\n"), text)
                if spelled or (words and not words.isdisjoint(re.findall(rb"\w+", line))):
                    verdicts[key] = act.owner(AGENT)
    return verdicts


def _is_spelled(line: bytes, command: bytes) -> bool:
    """Whether the command has the line with nothing but quoting or a line break around it."""
    start = command.find(line)
    while start >= 0:
        opening = command[max(0, start - 200) : start].rstrip(b" \t")[-1:]
        closing = command[start + len(line) :][:200].lstrip(b" \t")[:1]
        if (opening in b"\n'\"+/\\" and closing in b"\n'\"/") or closing == b">":
            return True
        start = command.find(line, start + 1)
    return False


def _by_timing(
    case: Case,
    commands: Sequence[Act],
    writers: Sequence[Act],
    editor: Act | None,
    witnesses: Sequence[Witness],
) -> Owner:
    """Who made the changes that no call spells out, going by when the file last changed."""
    moment = case["changed_at"]
    if moment is not None and all(moment < w.turn["started"] - FILE_CLOCK_LAG for w in witnesses):
        return owners.make(UNKNOWN) if case["mixed"] else HUMAN
    earlier = [act for act in commands if moment is None or act.start <= moment]
    writers = [act for act in writers if act in earlier]
    naming = [act for act in writers if shell.names(act.call["command"], case["path"])]
    direct = [act for act in naming if shell.reach(act.call["command"]).named]
    if case["mixed"] or shell.imports(act.call["command"] for act in earlier):
        return direct[-1].owner(SUSPECT) if direct else owners.make(UNKNOWN)
    # Putting a stash back hides the time of every change that was in it.
    if any(act.covers(moment) and shell.reach(act.call["command"]).stashes for act in earlier):
        return (direct or writers)[-1].owner(SUSPECT) if writers else owners.make(UNKNOWN)

    covering = [act for act in writers if act.covers(moment)]
    if len({act.witness.session_id for act in covering}) > 1:
        covering = [act for act in covering if act in naming]
        if len({act.witness.session_id for act in covering}) != 1:
            return owners.make(UNKNOWN)
    if covering or (direct and not case["after"]):
        return _credit(case, (covering or direct)[-1], bool(direct))
    for witness in witnesses:
        commits = witness.session_id == case["committer"] and not witness.turn["ended"]
        # The transcript lacks even the running commit, so it may lack the edits too.
        if commits and not any(_may_be_committing(call, case) for call in witness.calls):
            return witness.owner(LIKELY)
    if suspects := direct or [act for act in writers if not act.timed]:
        return suspects[-1].owner(SUSPECT)
    # People edit while tests run, and tests may write too.
    if checks := [a for a in earlier if a.covers(moment) and shell.reach(a.call["command"]).checks]:
        return checks[-1].owner(UNKNOWN)
    # A later write hides the time of an earlier one.
    moved = [a for a in earlier if a.covers(moment) and shell.reach(a.call["command"]).moves]
    if writers and (editor or moved or moment is None):
        return writers[-1].owner(SUSPECT)
    return (naming or writers)[-1].owner(UNKNOWN) if writers else HUMAN


def _may_be_committing(call: Call, case: Case) -> bool:
    """One that was running at the last snapshot made an earlier commit, and its end is late."""
    is_new = call["start"] is None or call["start"] >= case["since"]
    return is_new and not call["done"] and shell.reach(call["command"]).moves


def _credit(case: Case, act: Act, named: bool) -> Owner:
    turn = act.witness.turn
    if not act.call["done"]:
        if act.witness.session_id == case["committer"] and not turn["ended"]:
            return act.owner(LIKELY)
        return act.owner(SUSPECT if named else UNKNOWN)  # the agent may have died long before
    # Without a snapshot at the turn's start, the file may hold earlier changes too.
    return act.owner(AGENT if case["since"] >= turn["started"] else SUSPECT)
