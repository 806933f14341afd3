"""Checkpoint IDs, the refs and folders that they name, and the trailers that carry them."""

import os
import re

REFS_BACKEND = "git-refs"
BRANCH_BACKEND = "git-branch"
REF_PREFIX = "refs/entire/checkpoints/"
BRANCH_NAME = "entire/checkpoints/v1"
BRANCH_REF = f"refs/heads/{BRANCH_NAME}"
# Laid out like the branch, with only the checkpoints that were fetched one by one.
EXCERPT_REF = f"refs/gitplumb/excerpt/{BRANCH_NAME}"
TRACKING_REFS = f"refs/remotes/**/{BRANCH_NAME}"
BRANCH_COPIES = (TRACKING_REFS, EXCERPT_REF)
TRAILER = "Entire-Checkpoint"

_ID = "[0-9a-f]{12}|[0-7][0-9A-HJKMNP-TV-Z]{25}"


def new_id(backend: str) -> str:
    if backend == BRANCH_BACKEND:
        return os.urandom(6).hex()
    from ulid import ULID  # slow to import, and most hooks make no ID

    return str(ULID())


def is_id(text: str) -> bool:
    return re.fullmatch(_ID, text) is not None


def is_hex(checkpoint_id: str) -> bool:
    return len(checkpoint_id) == 12


def ref_of(checkpoint_id: str) -> str:
    return f"{REF_PREFIX}{checkpoint_id[-2:]}/{checkpoint_id}"


def id_of_ref(ref: str) -> str | None:
    """Shards compare without case, because `6b/` and `6B/` are one folder on macOS."""
    checkpoint_id = ref.rpartition("/")[2]
    well_formed = is_id(checkpoint_id) and ref.lower() == ref_of(checkpoint_id).lower()
    return checkpoint_id if well_formed else None


def is_migrated(ref: str) -> bool:
    """The ref of a checkpoint that began on the branch."""
    return is_hex(id_of_ref(ref) or "")


def is_branch(ref: str) -> bool:
    """The checkpoint branch, or a copy of it."""
    return ref.endswith("/" + BRANCH_NAME)


def branch_folder(checkpoint_id: str) -> str:
    return f"{checkpoint_id[:2]}/{checkpoint_id[2:]}"


def ids_in_message(message: str) -> list[str]:
    """Every checkpoint that a commit message names; squashes indent theirs."""
    return list(dict.fromkeys(re.findall(rf"{TRAILER}:\s*({_ID})(?=\s|$)", message)))


def undated(session_id: str) -> str:
    """Early Entire put the day before the agent's ID."""
    return re.sub(r"^\d{4}-\d\d-\d\d-", "", session_id)
