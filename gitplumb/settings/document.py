"""One settings file: reading it within limits, and checking it against the schema."""

import json
import os
from typing import Any

from gitplumb.errors import GitplumbError
from gitplumb.files import Json, read_json

MAX_BYTES = 1 << 20
MAX_DEPTH = 64
_TYPES = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "object": "an object",
    "string": "a string",
}


class SettingsError(GitplumbError):
    def __init__(self, path: str, fault: str) -> None:
        super().__init__(f"{path}: {fault}", hint=f"correct {path}")


def read_text(path: str) -> str | None:
    """None if there is no such file."""
    if not os.path.exists(path):
        return None
    # A committed symbolic link could name a device or a pipe, which would never end.
    if not os.path.isfile(path):
        raise SettingsError(path, "it is not a regular file")
    try:
        with open(path, "rb") as file:
            return decode(path, file.read(MAX_BYTES + 1))
    except OSError as error:
        raise SettingsError(path, f"it cannot be read: {error.strerror}") from None


def decode(path: str, data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise SettingsError(path, "it is larger than the limit of 1 MiB")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise SettingsError(path, f"byte {error.start} is not valid {error.encoding}") from None


def parse(path: str, text: str) -> Json:
    too_deep = SettingsError(path, f"it is nested deeper than the limit of {MAX_DEPTH} levels")
    try:
        value = json.loads(text) if text.strip() else {}
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise SettingsError(path, f"it is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise SettingsError(path, f"it holds {_shown(value)}; allowed: an object")
    if is_deeper(value, MAX_DEPTH):
        raise too_deep
    return value


def validate(path: str, values: Json) -> None:
    from jsonschema import Draft202012Validator

    error = next(Draft202012Validator(schema()).iter_errors(values), None)
    if error is None:
        return
    key = ".".join(map(str, error.absolute_path))
    rule: Any = error.schema
    if "enum" in rule:
        allowed = ", ".join(json.dumps(one) for one in rule["enum"] if one)
    else:
        kind = rule["type"]
        allowed = rule.get("title") or _TYPES[kind if isinstance(kind, str) else kind[0]]
    raise SettingsError(path, f"{key} is {_shown(error.instance)}; allowed: {allowed}")


def schema() -> Json:
    from importlib.resources import files

    found: Json = read_json(str(files("gitplumb.schemas") / "settings.json"))
    return found


def is_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return not levels or any(is_deeper(child, levels - 1) for child in children)


def _shown(value: object) -> str:
    text = json.dumps(value)
    return text if len(text) <= 120 else text[:117] + "..."
