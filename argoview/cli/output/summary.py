"""The summary on a job's page, which needs no token."""

from collections.abc import Callable

from argoview.cli import console
from argoview.cli.ci_job import summary_file
from argoview.logs import printable

MAX_SUMMARY_BYTES = 1024 * 1024  # for one step. GitHub shows nothing of a larger one


def add_to_summary(write: Callable[[int], str]) -> None:
    """`write` gives Markdown of at most that many characters. Does nothing in a job that has no summary."""
    if not (file := summary_file()):
        return
    try:
        with file.open("ab") as summary:
            limit = room = MAX_SUMMARY_BYTES - summary.tell()
            while limit > 0:
                content = f"\n{printable(write(limit))}\n".encode()
                if len(content) <= room:
                    summary.write(content)
                    return
                limit = limit * room // len(content) * 9 // 10  # a character can take several bytes
        console.say("warning: the job's summary is full; run argoview in a step of its own")
    except OSError as error:
        console.say(f"warning: the job's summary cannot be written: {file}: {error.strerror}")
