"""Recording the work tree in a private object directory, which no ref reaches and `gc` ignores."""

import os
import stat
import time

from gitplumb.capture.state import FileState, Snapshot, capture_dir
from gitplumb.files import make_private_dir
from gitplumb.git.objects import FILE_MODE, Objects
from gitplumb.git.repository import Repository
from gitplumb.git.worktree import Content, Status, blob_of, content, store_files
from gitplumb.lines import is_binary, split_lines

LARGEST_FILE = 10 * 1024 * 1024
MOST_UNTRACKED = 2000
EXECUTABLE_MODE = "100755"
LINK_MODE = "120000"
# A change that has no text (binary content, an empty file, a mode) is a line that starts so.
MARKER = b"\0"


def objects_dir(folder: str) -> str:
    return os.path.join(folder, "objects")


def text_lines(data: bytes) -> list[bytes]:
    return split_lines(data) or [MARKER]


class Snapshots:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._folder = objects_dir(capture_dir(repo))
        # Written without alternates: git would skip a blob that is staged now and pruned later.
        self._writing = {"GIT_OBJECT_DIRECTORY": self._folder}
        quoted = self._folder.replace("\\", "\\\\").replace('"', '\\"')
        self.reading = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"'}
        self.objects = Objects(repo, self.reading, LARGEST_FILE)
        self._data: dict[str, bytes] = {}
        make_private_dir(self._folder)

    def data(self, file: Content) -> bytes:
        oid = blob_of(file)
        if oid and oid not in self._data:
            if len(self._data) > 16:
                self._data.clear()
            # A lost blob compares as binary content, about which nothing is claimed by text.
            found = self.objects.blob(oid)
            self._data[oid] = MARKER if found is None else found
        return self._data.get(oid, b"")

    def lines(self, file: Content) -> list[bytes]:
        if not file:
            return []
        data = self.data(file)
        lines = [MARKER + blob_of(file).encode()] if is_binary(data) else text_lines(data)
        return [*lines, MARKER + b"x"] if file.startswith(EXECUTABLE_MODE) else lines

    def content_at(self, commit: str, path: str) -> Content:
        folder, _, name = path.rpartition("/")
        entry = self.objects.tree(f"{commit}:{folder}").get(name) if commit else None
        return content(*entry) if entry and len(entry.mode) == len(FILE_MODE) else ""

    def changed_at(self, path: str) -> float:
        """When the file last changed; for a deleted one, when its nearest folder did."""
        try:
            return os.lstat(os.path.join(self._repo.root, path)).st_ctime
        except (FileNotFoundError, NotADirectoryError):
            return self.changed_at(os.path.dirname(path)) if path else time.time()

    def take(self, status: Status, previous: Snapshot) -> Snapshot:
        snapshot = Snapshot(at=status.at, head=status.head, files={}, skipped={})
        files = snapshot["files"]
        present = self._choose_files(status, snapshot["skipped"])
        for path in status.committed.keys() - present.keys() - snapshot["skipped"].keys():
            files[path] = FileState(content="", changed_at=self.changed_at(path), size=0)
        unread = {}
        for path, facts in present.items():
            known = previous["files"].get(path)
            if known and known["content"] and _is_unchanged(known, facts, previous["at"]):
                files[path] = known
                continue
            files[path] = FileState(content="", changed_at=facts.st_ctime, size=facts.st_size)
            if stat.S_ISLNK(facts.st_mode):
                files[path]["content"] = self._store_link(path)
            else:
                guessed = EXECUTABLE_MODE if facts.st_mode & stat.S_IXUSR else FILE_MODE
                unread[path] = status.modes.get(path, guessed)
        self._store(unread, files, previous)
        return snapshot

    def _choose_files(self, status: Status, skipped: dict[str, str]) -> dict[str, os.stat_result]:
        present = {}
        for path in [*status.modes, *status.untracked]:
            full_path = os.path.join(self._repo.root, path)
            try:
                facts = os.lstat(full_path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            if stat.S_ISDIR(facts.st_mode):
                skipped[path] = "a nested repository"
            elif facts.st_size > LARGEST_FILE:
                skipped[path] = "larger than 10 MB"
            elif stat.S_ISLNK(facts.st_mode) or (
                stat.S_ISREG(facts.st_mode) and os.access(full_path, os.R_OK)
            ):
                present[path] = facts
            else:
                skipped[path] = "not a readable file"
        untracked = [path for path in status.untracked if path in present]
        untracked.sort(key=lambda path: -present[path].st_ctime)
        for path in untracked[MOST_UNTRACKED:]:
            del present[path]
            skipped[path] = f"beyond the {MOST_UNTRACKED:,} newest untracked files"
        return present

    def _store(self, modes: dict[str, str], files: dict[str, FileState], last: Snapshot) -> None:
        converted = []
        for path, oid in zip(modes, store_files(self._repo, [*modes], self._writing), strict=True):
            file = files[path]
            file["content"] = content(modes[path], oid)
            known = last["files"].get(path)
            if known and (known["content"], known["size"]) == (file["content"], file["size"]):
                if "raw" in known:
                    converted.append(path)
            elif len(self.data(file["content"])) != file["size"]:
                converted.append(path)
        raw = store_files(self._repo, converted, self._writing, raw=True)
        for path, oid in zip(converted, raw, strict=True):
            files[path]["raw"] = oid

    def _store_link(self, path: str) -> Content:
        # hash-object would follow the link and store its target.
        target = os.readlink(os.fsencode(os.path.join(self._repo.root, path)))
        with Objects(self._repo, self._writing) as private:
            return content(LINK_MODE, private.write_blob(target).oid)


def _is_unchanged(known: FileState, facts: os.stat_result, seen_at: float) -> bool:
    # A second write within the same tick of the file system's clock leaves the time as it was.
    tick = 0.02 if facts.st_ctime % 1 else 2
    same = (known["changed_at"], known["size"]) == (facts.st_ctime, facts.st_size)
    return same and facts.st_ctime < seen_at - tick
