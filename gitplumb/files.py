"""Owner-only files, atomic writes and locks."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

Json = dict[str, Any]

# How the names of unfinished files start: ours, and those of Git's loose objects.
_UNFINISHED = (".tmp-", "tmp_obj_")
_ABANDONED_SECONDS = 3600


def make_private_dir(path: str) -> None:
    """Like `os.makedirs`, which would give the parents that it creates the default mode."""
    if not os.path.isdir(path):
        make_private_dir(os.path.dirname(os.path.abspath(path)))
        os.makedirs(path, 0o700, exist_ok=True)


def read_bytes(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_json(path: str) -> Any:
    """The file's value, or None if there is no such file."""
    data = read_bytes(path)
    return None if data is None else json.loads(data)


def json_object(data: bytes) -> Json:
    """The object in `data`, or an empty one: other programs' files may be half written."""
    return _json_object(data) or {}


def is_json_object(data: bytes) -> bool:
    return _json_object(data) is not None


def _json_object(data: bytes) -> Json | None:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def write_atomic(path: str, data: bytes, *, mode: int = 0o600, durable: bool = True) -> None:
    """Replace `path` whole or not at all. `durable` makes that hold across a power cut too."""
    make_private_dir(os.path.dirname(os.path.abspath(path)))
    with replacing(path, mode=mode, durable=durable) as file:
        file.write(data)


@contextmanager
def replacing(path: str, *, mode: int = 0o600, durable: bool = True) -> Iterator[IO[bytes]]:
    """A new file, in a folder that exists, that takes the place of `path` once it is whole."""
    folder = os.path.dirname(os.path.abspath(path))
    temporary = os.path.join(folder, f".tmp-{os.urandom(6).hex()}")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        remove(temporary)
        raise
    if durable:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_json(path: str, value: object, *, durable: bool = True) -> None:
    write_atomic(path, json.dumps(value, separators=(",", ":")).encode(), durable=durable)


def touch(path: str) -> None:
    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def remove_leftovers(folder: str, before: float | None = None) -> None:
    """Remove, at any depth, what killed writers left unfinished: by default, over an hour ago."""
    before = before or time.time() - _ABANDONED_SECONDS
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, n) for n in names if n.startswith(_UNFINISHED)):
            with suppress(OSError):
                if os.lstat(path).st_mtime < before:
                    os.unlink(path)


def list_dir(path: str) -> list[str]:
    """Sorted names, without unfinished atomic writes. A missing folder is empty."""
    try:
        return sorted(name for name in os.listdir(path) if not name.startswith(".tmp-"))
    except FileNotFoundError:
        return []


@contextmanager
def locked(path: str, *, wait: bool = True) -> Iterator[None]:
    """Hold an exclusive lock. Without `wait`, a busy lock raises BlockingIOError."""
    make_private_dir(os.path.dirname(path))
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)
