"""Which checkpoints name a commit, and which have line data for a path.

Only the checkpoints themselves say so. A cache by tree ID spares reading them all again.
"""

import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from gitplumb.checkpoints import additions, layout
from gitplumb.checkpoints.store import Location, Store
from gitplumb.errors import GitplumbError
from gitplumb.files import json_object, read_json, write_json
from gitplumb.git.partial import omitted_objects

CACHE_FILE = "anchors.json"
VERSION = 1


class AnchorIndex:
    def __init__(self, store: Store, locations: Iterable[Location]) -> None:
        path = os.path.join(store.repo.state_dir, CACHE_FILE)
        trees = {location.id: location.tree or "" for location in locations}
        cached = _read_cache(path)
        known = {tree: cached[tree] for tree in trees.values() if tree in cached}
        self.omitted: list[str] = []  # the blobs that a partial clone would need to know more
        known |= self._scan(store, [tree for tree in trees.values() if tree not in known])
        if known.keys() != cached.keys():
            with suppress(OSError):  # a read-only repository is only slower
                write_json(path, {"version": VERSION, "trees": known}, durable=False)
        self._words = {name: known[tree] for name, tree in trees.items() if known.get(tree)}
        self._by_commit: dict[str, list[str]] = defaultdict(list)
        for checkpoint_id in self._words:
            for commit in self.anchors(checkpoint_id):
                self._by_commit[commit].append(checkpoint_id)

    def __bool__(self) -> bool:
        return bool(self._words)

    def anchors(self, checkpoint_id: str) -> list[str]:
        """The commits that a checkpoint names, the one it was made for first."""
        return self._words.get(checkpoint_id, "").partition("|")[0].split()

    def anchored_to(self, commit: str) -> list[str]:
        return self._by_commit.get(commit, [])

    def touching(self, paths: Iterable[str]) -> list[str]:
        """Every checkpoint with line data for one of the paths, and rarely another."""
        keys = set(map(_key, paths))
        return [
            checkpoint_id
            for checkpoint_id, words in self._words.items()
            if not keys.isdisjoint(words.partition("|")[2].split())
        ]

    def has_lines_of(self, path: str) -> bool:
        return _key(path) in self._path_keys

    @cached_property
    def _path_keys(self) -> set[str]:
        return {key for words in self._words.values() for key in words.partition("|")[2].split()}

    def _scan(self, store: Store, trees: Sequence[str]) -> dict[str, str]:
        """`COMMIT...|PATH-KEY...` for each tree that can be read. Empty where it says neither."""
        omitted = omitted_objects(store.repo, trees)
        wanted = {}
        for tree, found in zip(trees, store.objects.read_many(trees), strict=True):
            folder = found.entries() if found and found.kind == "tree" else {}
            entry = folder.get(layout.ADDITIONS) or folder.get(layout.METADATA)
            if entry and entry.oid in omitted:
                self.omitted.append(entry.oid)
            elif entry:
                wanted[tree] = entry.oid, _described if layout.ADDITIONS in folder else _imported
        blobs = store.objects.read_many(oid for oid, _ in wanted.values())
        scanned = {}
        for (tree, (_, describe)), blob in zip(wanted.items(), blobs, strict=True):
            if blob:
                with suppress(GitplumbError):  # reported when the checkpoint itself is read
                    scanned[tree] = describe(blob.data)
        return scanned


def anchored_to(store: Store, commits: Iterable[str]) -> dict[str, list[str]]:
    """For each commit, the IDs of the checkpoints that name it. Asks no server."""
    index = AnchorIndex(store, store.locations())
    return {commit: index.anchored_to(commit) for commit in commits}


def _key(path: str) -> str:
    return f"{zlib.crc32(path.encode(errors='backslashreplace')):08x}"


def _read_cache(path: str) -> dict[str, str]:
    """A damaged cache, or one of another version, is made anew."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stored = read_json(path)
        if stored["version"] == VERSION:
            return {tree: words + "" for tree, words in stored["trees"].items()}
    return {}


def _described(data: bytes) -> str:
    root = additions.decode(data)
    paths = root["files"] if isinstance(root.get("files"), dict) else ()
    return " ".join(additions.anchors(root)) + "|" + " ".join(map(_key, paths))


def _imported(metadata: bytes) -> str:
    """Entire anchors the sessions that it imports in `metadata.json`."""
    if b'"commit_sha"' not in metadata:
        return ""
    return " ".join(additions.anchors({"commits": [json_object(metadata).get("commit_sha")]}))
