"""The threads on which watches do what blocks. A watch that waits for events has none."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from django.db import Error as DatabaseError
from django.db import connection

from inventory.sources.source import Quiet

WRITERS = 2
T = TypeVar("T")


async def on_own_thread(name: str, work: Callable[..., T], *arguments: Any) -> T:
    """For calls to a source. One that hangs delays no other, nor the end of the process, as it would in a pool."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return await asyncio.wrap_future(outcome)


async def until_readable(quiet: Quiet) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(quiet.socket, readable.set)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(quiet.seconds):
                await readable.wait()
    finally:
        loop.remove_reader(quiet.socket)


class Writers:
    """The few threads, and so connections, through which all watches use the database."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(WRITERS, "watch writer")

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        def guarded() -> T:
            # As at the start of a request: a connection that broke while it was idle is replaced.
            connection.close_if_unusable_or_obsolete()
            try:
                return work(*arguments)
            except DatabaseError:
                connection.close()
                raise

        return await asyncio.wrap_future(self._threads.submit(guarded))

    def close(self) -> None:
        everyone = threading.Barrier(WRITERS)

        def close_own() -> None:
            connection.close()
            with suppress(threading.BrokenBarrierError):
                everyone.wait(5)  # so that each thread takes one of these jobs

        with suppress(RuntimeError):  # the interpreter is ending
            for _ in range(WRITERS):
                self._threads.submit(close_own)
        self._threads.shutdown(wait=False)
