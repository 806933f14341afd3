"""Copies of changed files that a hook took before and after a turn's shell commands.

Each starts with a line that holds the path, and has the file's time of change as its own.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from gitplumb.capture.ledger import Step
from gitplumb.capture.snapshots import Snapshots
from gitplumb.capture.state import LARGEST_SIGHTING, LAST_SIGHTING, SIGHTINGS
from gitplumb.files import list_dir, read_bytes, remove, write_atomic
from gitplumb.lines import align, reformatted, split_lines


class Sightings:
    def __init__(self, capture_dir: str, root: str) -> None:
        self._root = root
        self._folder = os.path.join(capture_dir, SIGHTINGS)
        self._copies = [
            os.path.join(self._folder, n) for n in list_dir(self._folder) if n != LAST_SIGHTING
        ]

    def first_seen(self, step: Step, snapshots: Snapshots) -> dict[str, tuple[float, str]]:
        """For each fresh line that a copy shows already, the time and path of the earliest."""
        paths = [step.path, *([] if step.before else self._absent)]
        copies = sorted(row for path in paths for row in self._by_path.get(path, ()))
        if not copies:
            return {}
        before, after = map(snapshots.lines, (step.before, step.after))
        found: dict[str, tuple[float, str]] = {}
        for moment, path, copy in copies:
            text = (read_bytes(copy) or b"").partition(b"\n")[2]
            lines = split_lines(text)
            keys = step.fresh.keys() & _changed_already(before, lines, after)
            if len(text) >= LARGEST_SIGHTING:  # what it lacks may only have been cut off
                keys = {key for key in keys if key[0] == "+"}
            was_renamed = 2 * len(keys) >= len(lines) and any(map(step.weights.get, keys))
            if path == step.path or was_renamed:
                found = dict.fromkeys(keys, (moment, path)) | found
        return found

    def clear(self, *, expect_more: bool) -> None:
        for copy in self._copies:
            remove(copy)
        if expect_more:
            write_atomic(os.path.join(self._folder, LAST_SIGHTING), b"", durable=False)
        else:
            remove(os.path.join(self._folder, LAST_SIGHTING))

    @cached_property
    def _by_path(self) -> dict[str, list[tuple[float, str, str]]]:
        found = defaultdict(list)
        for copy in self._copies:
            with suppress(FileNotFoundError), open(copy, "rb") as file:
                # Whole seconds cannot tell one command's write from the next's.
                if (moment := os.fstat(file.fileno()).st_mtime) % 1:
                    path = os.fsdecode(file.readline()[:-1])
                    found[path].append((moment, path, copy))
        return found

    @cached_property
    def _absent(self) -> list[str]:
        return [p for p in self._by_path if not os.path.lexists(os.path.join(self._root, p))]


def _changed_already(
    before: Sequence[bytes], then: Sequence[bytes], after: Sequence[bytes]
) -> Iterator[str]:
    old, lasting = align(before, then), align(then, after)
    yield from (f"-{index}" for index in set(range(len(before))).difference(old.values()))
    yield from (f"+{index}" for index, source in lasting.items() if source not in old)
    gone = sorted(set(range(len(then))).difference(old, lasting.values()))
    later = [index for index in range(len(after)) if index not in lasting]
    restyled = reformatted([then[index] for index in gone], [after[index] for index in later])
    yield from (f"+{later[index]}" for index in restyled)
