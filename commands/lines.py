"""`why` and `blame`."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from gitplumb.files import Json
from gitplumb.text import counted, one_line

from . import output
from .output import JsonFlag, joined, styled
from .reading import conversation_lines, diff_lines, field, indented, open_shelf

if TYPE_CHECKING:
    from gitplumb.history.authorship import Origin
    from gitplumb.history.reasoning import Reasoning

_STYLES = {"agent": "blue", "human": "green", "unknown": "dim"}
_DIFF_ROWS = 30


def why(
    place: Annotated[str, typer.Argument(metavar="FILE:LINE", help="Such as src/app.py:42.")],
    as_json: JsonFlag = False,
) -> None:
    """Show the commit, prompt, reasoning and edit behind a line."""
    from gitplumb.history.authorship import origins, path_in, repository_of

    name, _, number = place.rpartition(":")
    if not (name and number.isdecimal() and len(number) < 10 and int(number)):
        raise typer.BadParameter("give a file and a line number from 1, such as src/app.py:42")
    with open_shelf(repository_of(name)) as shelf:
        (origin,) = origins(shelf, path_in(shelf.repo, name), int(number))
        found = None
        if origin.verdict.session_id:
            from gitplumb.history.reasoning import reasoning

            found = reasoning(shelf, origin)
        if as_json:
            output.print_json(_described(origin) | _described_reasoning(found))
        else:
            output.page(_explanation(place, origin, found))


def blame(
    name: Annotated[str, typer.Argument(metavar="FILE", help="A file in the work tree.")],
    as_json: JsonFlag = False,
) -> None:
    """Show who wrote each line of a file, and on which prompt."""
    from gitplumb.history.authorship import origins, path_in, repository_of

    with open_shelf(repository_of(name)) as shelf:
        found = origins(shelf, path_in(shelf.repo, name))
        if as_json:
            output.print_json([_described(origin) for origin in found])
        else:
            output.page(_annotated(found))


def _described(origin: "Origin") -> Json:
    verdict = origin.verdict
    return {
        "line": origin.line.number,
        "text": origin.line.text.decode(errors="replace"),
        "commit": origin.line.source.commit or None,
        "author": verdict.author,
        "checkpoint_id": verdict.checkpoint_id,
        "session_id": verdict.session_id,
        "prompt": verdict.prompt,
        "reason": verdict.reason or None,
    }


def _described_reasoning(found: "Reasoning | None") -> Json:
    if not found:
        return {"agent": None, "reasoning": [], "edit": None}
    remarks = [*found.before, *filter(None, [found.after])]
    changes = [{"path": edit.path, "old": edit.old, "new": edit.new} for edit in found.edits]
    call = found.call
    return {
        "agent": found.agent or None,
        "reasoning": [event.text for event in remarks],
        "edit": call and {"tool": call.tool, "command": call.command or None, "changes": changes},
    }


def _explanation(place: str, origin: "Origin", found: "Reasoning | None") -> Iterator[str]:
    verdict, text = origin.verdict, origin.line.text.decode(errors="replace")
    yield joined(styled(place, "bold"), "  ", text.strip())
    detail = verdict.reason or (found.agent if found else "")
    author = styled(verdict.author, _STYLES[verdict.author])
    yield field("Author", joined(author, f" ({detail})" if detail else ""))
    if commit := origin.commit:
        subject = one_line(commit.message.partition("\n")[0])
        yield field("Commit", f"{commit.oid[:12]} {subject}")
    if verdict.checkpoint_id:
        yield field("Checkpoint", styled(verdict.checkpoint_id, "yellow"))
    if verdict.session_id:
        yield field("Session", verdict.session_id)
    if verdict.prompt:
        yield from ("", styled("User", "green"), indented(verdict.prompt))
    if not found:
        return
    yield from conversation_lines(found.before, full=True)
    if found.call and not found.edits:
        yield from ("", styled(found.call.tool, "cyan"), indented(found.call.text))
    for edit in found.edits if found.call else ():
        yield from ("", joined(styled("Edit", "cyan"), " ", origin.line.source.path))
        yield from _excerpt(diff_lines(edit), text.strip())
    yield from conversation_lines(filter(None, [found.after]), full=True)


def _excerpt(rows: Sequence[str], text: str) -> Iterator[str]:
    """The part of a long diff around the line."""
    middle = next((index for index, row in enumerate(rows) if text in row), 0)
    start = max(0, min(middle - _DIFF_ROWS // 2, len(rows) - _DIFF_ROWS))
    if start:
        yield styled(f"  … {counted(start, 'line')} above", "dim")
    yield from rows[start : start + _DIFF_ROWS]
    if (below := len(rows) - start - _DIFF_ROWS) > 0:
        yield styled(f"  … {counted(below, 'line')} below", "dim")


def _annotated(found: Sequence["Origin"]) -> Iterator[str]:
    """Each line beside its commit and author; a prompt is shown where it starts to apply."""
    width = len(str(len(found)))
    room = 32 if any(origin.verdict.prompt for origin in found) else 0
    previous = None

    @cache
    def margin(commit: str, author: str) -> str:
        return joined(
            styled(f"{commit[:8] or '-':<9}", "yellow"), styled(f"{author:<8}", _STYLES[author])
        )

    for line, _, verdict in found:
        prompt = one_line(verdict.prompt or "", room) if verdict.prompt != previous else ""
        previous = verdict.prompt
        yield joined(
            margin(line.source.commit, verdict.author),
            styled(f"{prompt:<{room}} {line.number:>{width}} ", "dim"),
            line.text.decode(errors="replace"),
        )
