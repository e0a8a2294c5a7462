"""The one event loop on which all watches wait."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from typing import Any

from inventory.sync.watch import Watch
from inventory.sync.watched import WatchedInstance

# Thousands of watches that start at once would hold up those that run. One whose server hangs gives its place up.
_STARTED_AT_ONCE, _START_SECONDS = 32, 3
_CHECKED_AT_ONCE = 32


class WatchLoop:
    def __init__(self) -> None:
        self.checking = asyncio.Semaphore(_CHECKED_AT_ONCE)
        self._starting = asyncio.Semaphore(_STARTED_AT_ONCE)
        self._loop = asyncio.SelectorEventLoop()
        self._thread = threading.Thread(target=self._keep_running, name="watch loop", daemon=True)
        self._thread.start()

    def _keep_running(self) -> None:
        self._loop.run_forever()
        if unfinished := asyncio.all_tasks(self._loop):
            for task in unfinished:
                task.cancel()
            self._loop.run_until_complete(asyncio.wait(unfinished))
        self._loop.close()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def run(self, work: Coroutine[Any, Any, None]) -> Future[None]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def start(self, watch: Watch, instance: WatchedInstance) -> Future[None]:
        return self.run(self._in_turn(watch, instance))

    async def _in_turn(self, watch: Watch, instance: WatchedInstance) -> None:
        """Each instance queues one watch at a time, so every instance's first watch comes before any second."""
        places = nullcontext() if instance.row.state == "failed" else self._starting
        async with asyncio.TaskGroup() as running, instance.starting, places:
            running.create_task(watch.run())
            with suppress(TimeoutError):
                async with asyncio.timeout(_START_SECONDS):
                    await watch.has_tried.wait()
