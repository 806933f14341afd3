"""Rewriting checkpoints and their history without certain sessions.

Equal input gives equal commits, so two clones that remove a session arrive at one history.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from gitplumb.archive import tombstones
from gitplumb.checkpoints import ids, layout
from gitplumb.checkpoints.contents import Contents, Part, json_file, put_together, take_apart
from gitplumb.git.ancestry import Ancestry, commits_mentioning
from gitplumb.git.objects import TREE_MODE, Commit, Entry, NewCommit, Objects, Tree
from gitplumb.git.repository import Repository

# In the message of a commit that tells other clones which session a rewrite removed.
PURGE_TRAILER = "Gitplumb-Purged"
_SUMS = ("combined_attribution", "has_review", "has_investigation", "imported", "agents")


def announced_purges(repo: Repository, objects: Objects, revisions: Iterable[str]) -> set[str]:
    """The tombstone digests that these revisions' commits name."""
    found = objects.read_many(commits_mentioning(repo, revisions, PURGE_TRAILER))
    messages = "\n".join(Commit.parse(commit).message for commit in found if commit)
    return set(re.findall(rf"(?m)^{PURGE_TRAILER}: ([0-9a-f]{{64}})$", messages))


class Removal:
    """Removes the sessions that have these tombstone digests. It writes objects, never refs."""

    def __init__(self, repo: Repository, objects: Objects, digests: Collection[str]) -> None:
        self._repo, self._objects, self._digests = repo, objects, frozenset(digests)
        self._commits: dict[str, list[str]] = {}  # what stands in for each, as a parent
        self._emptied: set[str] = set()
        self._shards: dict[tuple[str, str], str | None] = {}
        self._folders: dict[tuple[str, str], str | None] = {}

    def is_purged(self, session_id: str) -> bool:
        spellings = {session_id, ids.undated(session_id)}
        return not self._digests.isdisjoint(map(tombstones.digest, spellings))

    def is_named_in(self, message: str) -> bool:
        return any(map(self.is_purged, re.findall(r"Entire-Session:\s*(\S+)", message)))

    def holds(self, folder: str) -> bool:
        """Whether this checkpoint's folder, or session's folder, has a purged session."""
        return self._holds(take_apart(self._objects, folder))

    def rewritten(self) -> list[str]:
        """The commits met so far that hold a purged session or descend from one that does."""
        return [oid for oid, new in self._commits.items() if new != [oid]]

    def rewrite(self, tips: Mapping[str, str], clean: str = "") -> dict[str, str | None]:
        """Each ref's commit without the sessions, or None if nothing is left of its checkpoint.

        `clean` is a commit of the branch whose history is known to be free of them.
        """
        if not self._digests:
            return dict(tips)
        if clean and (known := self._objects.commit(clean)):
            shards = self._objects.tree(known.tree)
            self._shards |= {(name, entry.oid): entry.oid for name, entry in shards.items()}
        else:
            clean = ""
        for branch in (True, False):
            revisions = [tip for ref, tip in tips.items() if ids.is_branch(ref) == branch]
            revisions += [f"^{clean}"] if revisions and branch and clean else []
            graph = Ancestry(self._repo, revisions).parents
            for found in self._objects.read_many([o for o in graph if o not in self._commits]):
                assert found
                commit = Commit.parse(found)
                self._commits[commit.oid] = self._rewrite_commit(commit, graph[commit.oid], branch)
        return {
            ref: None if tip in self._emptied else self._commits.get(tip, [tip])[0]
            for ref, tip in tips.items()
        }

    def _rewrite_commit(self, commit: Commit, parents: Sequence[str], branch: bool) -> list[str]:
        kept = list(dict.fromkeys(n for old in parents for n in self._commits.get(old, [old])))
        tree = self._branch_root(commit.tree) if branch else self._checkpoint(commit.tree, "")
        if tree is None:
            self._emptied.add(commit.oid)
            return kept
        named = self.is_named_in(commit.message)
        if tree == commit.tree and kept == parents and not named:
            return [commit.oid]
        if named and len(kept) == 1:
            parent = self._objects.commit(kept[0])
            if parent and parent.tree == tree:
                return kept
        # A message about the session may quote it.
        message = "Update checkpoints" if named else commit.message
        return [self._objects.write_commit(NewCommit(tree, kept, message), commit.committer)]

    def _branch_root(self, tree: str) -> str:
        shards = self._objects.tree(tree)
        new = {
            name: self._shard(name, oid)
            for name, (mode, oid) in shards.items()
            if mode == TREE_MODE
        }
        return self._replaced(tree, shards, new) or self._objects.write_tree({}).oid

    def _shard(self, shard: str, tree: str) -> str | None:
        if (shard, tree) not in self._shards:
            folders = self._objects.tree(tree)
            new = {
                name: self._checkpoint(oid, f"/{shard}/{name}")
                for name, (mode, oid) in folders.items()
                if mode == TREE_MODE
            }
            self._shards[shard, tree] = self._replaced(tree, folders, new)
        return self._shards[shard, tree]

    def _replaced(self, tree: str, entries: Tree, new: Mapping[str, str | None]) -> str | None:
        if all(entries[name].oid == oid for name, oid in new.items()):
            return tree
        kept = {name: entry for name, entry in entries.items() if name not in new}
        kept |= {name: Entry(TREE_MODE, oid) for name, oid in new.items() if oid}
        return self._objects.write_tree(kept).oid if kept else None

    def _checkpoint(self, folder: str, prefix: str) -> str | None:
        if (folder, prefix) not in self._folders:
            contents = take_apart(self._objects, folder)
            new = self._without(contents, prefix) if self._holds(contents) else folder
            self._folders[folder, prefix] = new
        return self._folders[folder, prefix]

    def _holds(self, contents: Contents) -> bool:
        # The oldest format kept the latest session in the root.
        everyone = [Part(contents.metadata, contents.rest), *contents.sessions]
        return any(self.is_purged(part.session_id) for part in everyone)

    def _without(self, contents: Contents, prefix: str) -> str | None:
        sessions = [part for part in contents.sessions if not self.is_purged(part.session_id)]
        metadata = {key: value for key, value in contents.metadata.items() if key not in _SUMS}
        checkpoint_id, rest = str(metadata.get("checkpoint_id", "")), dict(contents.rest)
        in_root = Part(contents.metadata, contents.rest)
        if in_root.session_id:
            folder = {name: entry for name, entry in rest.items() if name != layout.TASKS}
            if not self.is_purged(in_root.session_id):
                sessions.append(in_root._replace(files=folder))
            metadata, rest = {}, {name: rest[name] for name in rest.keys() - folder.keys()}
        if not sessions:
            return None
        tasks = rest.pop(layout.TASKS, None)
        if tasks and (kept := self._tasks_of(sessions, self._objects.tree(tasks.oid))):
            rest[layout.TASKS] = self._objects.write_tree(kept)
        remaining = Contents(metadata, sessions, rest)
        return put_together(self._objects, remaining, checkpoint_id, prefix).oid

    def _tasks_of(self, sessions: Sequence[Part], tasks: Tree) -> Tree:
        """A subagent's folder is named after the tool call that started it."""
        objects, session_ids = self._objects, [part.session_id for part in sessions]
        owned = {
            call
            for call, entry in tasks.items()
            if json_file(objects, objects.tree(entry.oid), "task.json").get("session_id")
            in session_ids
        }
        for part in sessions:
            for name in layout.chunk_names(part.files):
                chunk = objects.blob(part.files[name].oid) or b""
                owned.update(c for c in tasks if f'"{c}"'.encode(errors="replace") in chunk)
        return {call: entry for call, entry in tasks.items() if call in owned}
