"""Slow imports on another core: a thread would only take turns with the hook's own."""

import os
from collections.abc import Callable


def compute_ahead(work: Callable[[], str]) -> Callable[[], str]:
    """Start `work` in a copy of this process. The returned function gives its short result."""
    answer, answering = os.pipe()
    if not (copy := os.fork()):
        try:
            os.write(answering, work().encode())
        finally:
            os._exit(0)
    os.close(answering)

    def result() -> str:
        with open(answer, encoding="utf-8") as pipe:
            text = pipe.read()
        os.waitpid(copy, 0)
        return text or work()  # the copy failed, and its error should show here

    return result
