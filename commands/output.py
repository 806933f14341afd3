"""Results go to stdout and everything else to stderr. Nothing printed can drive the terminal."""

import json
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, NoReturn

from gitplumb.errors import GitplumbError
from gitplumb.text import inert

if TYPE_CHECKING:
    JsonFlag = bool
else:

    def __getattr__(name: str) -> object:
        """`JsonFlag` is made on demand, so that a plain search need not import Typer."""
        if name != "JsonFlag":
            raise AttributeError(name)
        import typer

        return Annotated[bool, typer.Option("--json", help="Print JSON.")]


_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}
_options = {"color": False, "pager": False}


class Line(str):
    """Text that is already safe to print. Anything else is made inert on the way out."""


def configure(*, color: str, pager: bool) -> None:
    terminal = sys.stdout.isatty()
    wanted = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    _options["color"] = color == "always" or (color == "auto" and wanted)
    _options["pager"] = pager and terminal


def styled(text: str, style: str) -> Line:
    safe = inert(text)
    return Line(f"\x1b[{_STYLES[style]}m{safe}\x1b[0m" if _options["color"] and safe else safe)


def joined(*parts: str) -> Line:
    """Plain and styled parts as one line."""
    return Line("".join([part if isinstance(part, Line) else inert(part) for part in parts]))


def say(*parts: str) -> None:
    write_bytes(_encoded(joined(*parts) + "\n"))


def page(lines: Iterable[str]) -> None:
    """Print many lines, through Git's pager on a terminal."""
    text = _encoded("".join(joined(line) + "\n" for line in lines))
    if not (_options["pager"] and _through_pager(text)):
        write_bytes(text)


def _through_pager(text: bytes) -> bool:
    """False if there is none, as in minimal containers."""
    import subprocess  # a tenth of a piped search's time

    from gitplumb.git.repository import Git

    pager = Git(".", os.environ).ask("var", "GIT_PAGER")
    if not pager or pager == "cat":
        return False
    env = {"LESS": "FRX", "LV": "-c", **os.environ}
    # Ctrl-C belongs to the pager: killing it would leave the terminal in its raw mode.
    handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.run(pager, shell=True, input=text, env=env).returncode != 127
    finally:
        signal.signal(signal.SIGINT, handler)


def print_json(value: object) -> None:
    write_bytes(json.dumps(value, indent=2).encode() + b"\n")


def write_bytes(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)


def note(message: str) -> None:
    print(inert(message), file=sys.stderr)


def warn(message: str, hint: str = "") -> None:
    note(f"warning: {message}" + (f"\nhint: {hint}" if hint else ""))


def fail(message: str, hint: str = "", *, code: int = 1) -> NoReturn:
    note(f"error: {message}" + (f"\nhint: {hint}" if hint else ""))
    sys.exit(code)


def fail_if_any(failures: list[str], hint: str = "") -> None:
    for failure in failures[:-1]:
        note(f"error: {failure}")
    if failures:
        fail(failures[-1], hint)


def confirm(question: str, flag: str) -> bool:
    """Ask at the terminal. Without one, fail and name the flag that answers."""
    if not sys.stdin.isatty():
        raise GitplumbError("there is no terminal to ask for confirmation", hint=f"pass {flag}")
    print(f"{inert(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the work done and the total. Shown only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, no_color=not _options["color"])
    with Progress(console=console, transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
