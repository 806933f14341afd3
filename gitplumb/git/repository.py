"""Finding a repository and running git in it."""

import os
import subprocess
from collections.abc import Mapping, Sequence

from gitplumb.errors import GitplumbError

# Git sets these for hooks and aliases; they would send a command to the wrong repository.
_LOCATION_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
)


class GitError(GitplumbError):
    def __init__(self, arguments: Sequence[str], stderr: bytes) -> None:
        self.stderr = stderr.decode(errors="replace").strip()
        command = next((word for word in arguments if word[:1] != "-" and "=" not in word), "")
        super().__init__(f"git {command} failed: {self.stderr or 'it gave no reason'}")


class NotARepository(GitplumbError):
    pass


class Git:
    """Runs git in one folder with one environment."""

    def __init__(self, cwd: str, env: Mapping[str, str]) -> None:
        self.cwd = cwd
        # Without this, even `git status` may rewrite the user's index.
        self.env = {**env, "GIT_OPTIONAL_LOCKS": "0"}

    def start(
        self, *arguments: str, env: Mapping[str, str] | None = None, detached: bool = False
    ) -> "subprocess.Popen[bytes]":
        """Start git on three pipes. `detached` leaves it no terminal to prompt on."""
        try:
            return subprocess.Popen(
                ["git", *arguments],
                cwd=self.cwd,
                env={**self.env, **env} if env else self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=detached,
            )
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise GitplumbError("git is not on PATH", hint="install Git 2.34 or newer") from None

    def run(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> bytes:
        return finish(self.start(*arguments, env=env), arguments, stdin)

    def ask(self, *arguments: str) -> str | None:
        """A one-value answer, or None where git answers by failing."""
        try:
            return os.fsdecode(self.run(*arguments)).removesuffix("\n")
        except GitError:
            return None


class Repository(Git):
    """One work tree of a repository, or a bare repository, whose `root` is its Git directory."""

    def __init__(self, root: str, git_dir: str, common_dir: str, env: Mapping[str, str]) -> None:
        super().__init__(root, env)
        self.root = root
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.bare = root == git_dir
        self.state_dir = os.path.join(common_dir, "gitplumb")

    @classmethod
    def find(cls, path: str | None = None) -> "Repository":
        """The repository around `path`; by default the one that git would use right here."""
        env = dict(os.environ) if path is None else neutral_environment()
        start = os.getcwd() if path is None else path
        if not os.path.isdir(start):
            raise NotARepository(f"{start} is not a folder")
        if env.keys().isdisjoint(("GIT_DIR", "GIT_WORK_TREE")) and _is_plain_work_tree(start):
            root = os.path.realpath(start)
            return cls(root, os.path.join(root, ".git"), os.path.join(root, ".git"), env)
        questions = ("--path-format=absolute", "--git-dir", "--git-common-dir", "--show-toplevel")
        # Without a work tree git answers the first two questions, then fails.
        output, errors = Git(start, env).start("rev-parse", *questions).communicate()
        answers = os.fsdecode(output).split("\n")[:-1]
        if len(answers) < 2:
            reason = errors.decode(errors="replace").strip().removeprefix("fatal: ")
            raise NotARepository(reason, hint="run this in a Git repository, or pass -C DIR")
        git_dir, common_dir, root = answers[0], answers[1], (answers[2:] or answers)[0]
        if "GIT_DIR" in env:
            env["GIT_DIR"] = git_dir
            if root != git_dir:
                env["GIT_WORK_TREE"] = root
        return cls(root, git_dir, common_dir, env)

    @classmethod
    def find_if_any(cls, path: str | None = None) -> "Repository | None":
        try:
            return cls.find(path)
        except NotARepository:
            return None


def finish(
    process: "subprocess.Popen[bytes]", arguments: Sequence[str], stdin: bytes = b""
) -> bytes:
    """The output of a git that was started with these arguments."""
    try:
        output, errors = process.communicate(stdin)
    except BaseException:
        process.terminate()
        raise
    if process.returncode:
        raise GitError(arguments, errors)
    return output


def _is_plain_work_tree(folder: str) -> bool:
    """Whether this is the top of the user's own ordinary clone, so that git need not be asked."""
    git_dir = os.path.join(folder, ".git")
    try:
        owned = os.stat(os.path.join(git_dir, "index")).st_uid == os.geteuid()
        with open(os.path.join(git_dir, "config"), "rb") as file:
            config = file.read().lower()
    except OSError:
        return False
    ordinary = b"bare = false" in config and b"worktree" not in config
    return owned and ordinary and not os.path.islink(git_dir)


def neutral_environment() -> dict[str, str]:
    """This process's environment, tied to no repository."""
    return without_location(os.environ)


def without_location(env: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in env.items() if key not in _LOCATION_VARIABLES}


def fields(output: bytes) -> list[str]:
    """The NUL-terminated fields of a `-z` command."""
    return os.fsdecode(output).split("\0")[:-1]
