"""Joining two versions of a checkpoint, or of the whole branch, so that both sides are kept.

`base` is the version that both sides started from, where there is one.
"""

from collections import Counter
from collections.abc import Callable

from gitplumb.checkpoints import additions, ids, layout
from gitplumb.checkpoints.contents import Contents, Part, put_together, take_apart
from gitplumb.git.objects import TREE_MODE, Entry, Objects, Tree

_Resolver = Callable[[str, str | None, str, str], str]


def merge_branch(objects: Objects, base: str | None, ours: str, theirs: str) -> str:
    """Root trees in, root tree out."""

    def shard(first: str, base: str | None, ours: str, theirs: str) -> str:
        def folder(rest: str, base: str | None, ours: str, theirs: str) -> str:
            if not ids.is_id(first + rest):
                return theirs
            return merge_checkpoint(objects, first + rest, f"/{first}/{rest}", base, ours, theirs)

        return _merge_trees(objects, base, ours, theirs, folder)

    return _merge_trees(objects, base, ours, theirs, shard)


def merge_checkpoint(
    objects: Objects, checkpoint_id: str, prefix: str, base: str | None, ours: str, theirs: str
) -> str:
    """Checkpoint folders in, checkpoint folder out."""
    if base == theirs or ours == theirs:
        return ours
    if base == ours:
        return theirs
    old, mine, other = (take_apart(objects, folder) for folder in (base, ours, theirs))
    if old.metadata.get("checkpoint_id") != checkpoint_id:
        old = Contents({}, [], {})  # the common parent is the session's previous checkpoint
    before, sessions = _keyed(old), _keyed(other)
    for key, part in _keyed(mine).items():
        rival = sessions.get(key)
        sessions[key] = _merge_session(objects, before.get(key), part, rival) if rival else part

    def unite(_: str, base: str | None, ours: str, theirs: str) -> str:
        """A subagent's folder under `tasks` is taken whole."""
        return _merge_trees(objects, base, ours, theirs, lambda name, base, ours, theirs: ours)

    rest = _merge_entries(old.rest, mine.rest, other.rest, unite)
    if layout.ADDITIONS in mine.rest and layout.ADDITIONS in other.rest:
        own, others = additions.read(objects, mine.rest), additions.read(objects, other.rest)
        record = others | own | additions.read(objects, rest) | additions.links(others, own)
        rest[layout.ADDITIONS] = additions.write(objects, record)
    merged = Contents(other.metadata | mine.metadata, list(sessions.values()), rest)
    return put_together(objects, merged, checkpoint_id, prefix).oid


def _merge_trees(
    objects: Objects, base: str | None, ours: str, theirs: str, resolve: _Resolver
) -> str:
    merged = _merge_entries(objects.tree(base), objects.tree(ours), objects.tree(theirs), resolve)
    return objects.write_tree(merged).oid


def _merge_entries(base: Tree, ours: Tree, theirs: Tree, resolve: _Resolver) -> Tree:
    """Nothing is deleted. `resolve` joins folders that both sides changed; our files win."""
    merged = dict(theirs)
    for name, entry in ours.items():
        old, rival = base.get(name), theirs.get(name)
        if rival and entry in (old, rival):
            continue
        if rival and rival != old and entry.mode == rival.mode == TREE_MODE:
            entry = Entry(TREE_MODE, resolve(name, old.oid if old else None, entry.oid, rival.oid))
        merged[name] = entry
    return merged


def _keyed(contents: Contents) -> dict[tuple[str, int], Part]:
    """Old checkpoints may hold one session ID twice."""
    seen: Counter[str] = Counter()
    keyed = {}
    for part in contents.sessions:
        seen[part.session_id] += 1
        keyed[part.session_id, seen[part.session_id]] = part
    return keyed


def _merge_session(objects: Objects, base: Part | None, ours: Part, theirs: Part) -> Part:
    """One side's folder whole, since chunks of two sides may not fit together."""

    def chunks(part: Part) -> list[str]:
        return [part.files[name].oid for name in layout.chunk_names(part.files)]

    def progress(part: Part) -> tuple[bool, int, bool]:
        changed = not base or chunks(part) != chunks(base)
        differ = chunks(ours) != chunks(theirs)
        size = sum(len(objects.blob(oid) or b"") for oid in chunks(part)) if differ else 0
        return changed, size, part != base

    winner, loser = (theirs, ours) if progress(theirs) > progress(ours) else (ours, theirs)
    summary, offered = winner.metadata.get("summary"), loser.metadata.get("summary")
    stale = not summary or (base and summary == base.metadata.get("summary"))
    if not (stale and offered) or offered == summary:
        return winner
    metadata = winner.metadata | {"summary": offered}
    written = objects.write_blob(layout.encode_json(metadata))
    return Part(metadata, winner.files | {layout.METADATA: written})
