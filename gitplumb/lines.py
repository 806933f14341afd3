"""Splitting file content into lines and matching them across versions."""

import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

Pair = tuple[int, int]

# Weights: lighter lines than the first, such as `end` or `else:`, are no evidence of anything.
# Text as heavy as the second is seldom in two files by chance; `git blame -C` asks for as much.
TELLING = 5
DISTINCTIVE = 40

# difflib is quadratic; a larger stretch without one unique common line stays unmatched.
_LARGEST_SEARCH = 1_000_000
_MARGIN = 30
_LONGEST_SKIP = 50
_ONE_QUOTE = bytes.maketrans(b"'", b'"')


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8000]  # Git's own test


def split_lines(content: bytes) -> list[bytes]:
    """Lines as Git counts them, without their endings, so that CRLF and LF compare equal."""
    lines = content.replace(b"\r\n", b"\n").split(b"\n")
    return lines[:-1] if lines[-1] == b"" else lines


def digest(line: bytes) -> str:
    """Eight hex digits by which a checkpoint recognises a line after its commit was rewritten."""
    return f"{zlib.crc32(line):08x}"


def weight(line: bytes) -> int:
    """How distinctive a line is: blank lines and lone brackets weigh nothing."""
    return len(line.translate(None, b" \t\r()[]{}<>,;:.'\"`#/*-=+\\"))


def essence(line: bytes) -> bytes:
    """A line without what formatters change: white space, separators and the kind of quote."""
    return line.translate(_ONE_QUOTE, b" \t\r,;")


def reformatted(old: Sequence[bytes], new: Sequence[bytes]) -> dict[int, range]:
    """For each line of `new` that is only restyled, split or joined, its lines in `old`."""
    before, after = [*map(essence, old)], [*map(essence, new)]
    found: dict[int, range] = {}
    first = 0
    for start, line in enumerate(after):
        if start in found or not line:
            continue
        for i in range(first, min(len(before), first + _LONGEST_SKIP)):
            left, right, old_end, end = before[i], line, i + 1, start + 1
            while left and left != right:
                if right.startswith(left) and old_end < len(before):
                    left, old_end = left + before[old_end], old_end + 1
                elif left.startswith(right) and end < len(after):
                    right, end = right + after[end], end + 1
                else:
                    break
            if left == right:
                found.update(dict.fromkeys(range(start, end), range(i, old_end)))
                first = old_end
                break
    return found


def align(old: Sequence[Hashable], new: Sequence[Hashable]) -> dict[int, int]:
    """For each line of `new` that was kept from `old`, its index there."""
    kept: dict[int, int] = {}
    stretches = [(0, len(old), 0, len(new))]
    while stretches:
        old_start, old_end, start, end = stretches.pop()
        while old_start < old_end and start < end and old[old_start] == new[start]:
            kept[start] = old_start
            old_start, start = old_start + 1, start + 1
        shortest = min(old_end - old_start, end - start)
        common = next(
            (n for n in range(shortest) if old[old_end - n - 1] != new[end - n - 1]), shortest
        )
        # The last lines stay in play: a closing bracket belongs to what precedes it.
        before, after = (
            old[old_start : old_end - max(0, common - _MARGIN)],
            new[start : end - max(0, common - _MARGIN)],
        )
        anchors = _unique_matches(before, after) if shortest else []
        matched_end = max(0, common - _MARGIN) if anchors else common
        kept.update((end - n, old_end - n) for n in range(1, matched_end + 1))
        old_end, end = old_end - matched_end, end - matched_end
        if not anchors:
            rest = _repeated_matches(old[old_start:old_end], new[start:end])
            kept.update((start + j, old_start + i) for i, j in rest)
            continue
        old_from, new_from = old_start, start
        for i, j in anchors:
            kept[start + j] = old_start + i
            stretches.append((old_from, old_start + i, new_from, start + j))
            old_from, new_from = old_start + i + 1, start + j + 1
        stretches.append((old_from, old_end, new_from, end))
    return kept


def _unique_matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Pair]:
    """The longest ordered chain of lines that occur once on each side, as in patience diff."""
    old_counts, new_counts = Counter(old), Counter(new)
    position = {line: i for i, line in enumerate(old) if old_counts[line] == 1}
    tops: list[int] = []
    chains: list[Pair] = []
    previous: dict[Pair, Pair | None] = {}
    for j, line in enumerate(new):
        if new_counts[line] == 1 and line in position:
            pair = position[line], j
            pile = bisect_left(tops, pair[0])
            previous[pair] = chains[pile - 1] if pile else None
            tops[pile : pile + 1], chains[pile : pile + 1] = [pair[0]], [pair]
    chain = []
    link = chains[-1] if chains else None
    while link:
        chain.append(link)
        link = previous[link]
    return chain[::-1]


def _repeated_matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Pair]:
    if len(old) * len(new) <= _LARGEST_SEARCH and not set(old).isdisjoint(new):
        from difflib import SequenceMatcher

        for i, j, size in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks():
            yield from ((i + step, j + step) for step in range(size))
