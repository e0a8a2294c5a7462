"""One process that answers requests."""

import asyncio
import gc
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from types import FrameType
from typing import NamedTuple, cast

import uvicorn
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

from argoview import middleware
from argoview.server.capacity import raise_open_file_limit
from argoview.server.connections import ClientConnection
from argoview.server.gateway import Gateway
from argoview.server.turns import Turns
from inventory.index import cache_file
from inventory.index.memory import release_unused_memory
from inventory.query.access import OPERATOR
from inventory.query.fleet import Fleet

GRACE_SECONDS = 5
_WARM_EVERY_SECONDS = 1
_ROUNDS_BETWEEN_FULL_COLLECTIONS = 3
_BACKLOG = 2048


class _Listener(socket.socket):
    """asyncio takes one number both as the backlog and as how many connections to accept at once.

    The second must be 1, or the first process to wake takes a whole burst of clients and the others stay idle.
    """

    def listen(self, backlog: int = 0, /) -> None:
        super().listen(_BACKLOG)


def listen(bind: str, port: int) -> socket.socket:
    family, _, _, _, address = socket.getaddrinfo(bind, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)[0]
    bound = socket.create_server(address, family=family, backlog=_BACKLOG)
    # asyncio switches Nagle's delay off only where the protocol is named.
    return _Listener(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, bound.detach())


class Listeners(NamedTuple):
    public: socket.socket
    metrics: socket.socket | None = None

    @property
    def sockets(self) -> list[socket.socket]:
        return [each for each in self if each]


def load_index() -> bool:
    """Loads the index or catches up, and returns whether the database let it."""
    try:
        Fleet(OPERATOR).frame["name"].vocabulary.ranks()
    except DatabaseError:
        connection.close()
        return False
    return True


def keep_index_warm(threads: ThreadPoolExecutor) -> None:
    """Catches up in the background, so that no request has to after a large sync. It borrows a request's connection."""
    for round_number in count(1):
        time.sleep(_WARM_EVERY_SECONDS)
        # Each finished request leaves a cycle that holds its view of the index, with too few objects to set off
        # the collector.
        if round_number % _ROUNDS_BETWEEN_FULL_COLLECTIONS:
            gc.collect(1)
        else:
            release_unused_memory()
        if cache_file.is_being_written():
            continue  # the new file will have those rows, so reading them here would only take memory
        with suppress(RuntimeError):  # the interpreter is ending
            threads.submit(load_index).exception()


class Worker(uvicorn.Server):
    """A temporary one keeps no connection open and finishes every request, so its end cuts no client off."""

    def __init__(self, listeners: Listeners, turns: Turns, is_temporary: bool = False) -> None:
        self._sockets = listeners.sockets
        self.gateway = Gateway(turns, listeners.metrics.getsockname()[1] if listeners.metrics else None)
        self._most_connections = raise_open_file_limit() * 3 // 4
        config = uvicorn.Config(
            self.gateway,
            interface="asgi3",
            http=ClientConnection,
            loop="asyncio",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            # Proxy mode trusts the connection's own peer, never an address from a header.
            proxy_headers=False,
            headers=[("server", "argoview")],
            workers=1,
            backlog=1,
            h11_max_incomplete_event_size=256 * 1024,
            timeout_keep_alive=2 * settings.ARGOVIEW_STALL_SECONDS,
            timeout_graceful_shutdown=None if is_temporary else GRACE_SECONDS,
        )
        super().__init__(config)
        self.server_state.lame_duck = self._is_temporary = is_temporary  # each reply then closes its connection

    async def on_tick(self, counter: int) -> bool:
        """uvicorn calls it ten times a second."""
        connections = cast(set[ClientConnection], self.server_state.connections)
        if counter % 5 == 0:
            for each in list(connections):
                each.enforce_deadlines()
        if (excess := len(connections) - self._most_connections) > 0:
            idle = sorted((each for each in connections if each.idle_seconds), key=lambda each: -each.idle_seconds)
            for each in idle[:excess]:
                each.transport.close()
        return await super().on_tick(counter)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self._is_temporary:
            middleware.starting.clear()  # or `/readyz` could fail here after it has passed in another worker
        super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self._is_temporary:
            for server in self.servers:
                server.close()
            await asyncio.sleep(1)  # for the requests of the clients that have just connected
        await super().shutdown(sockets)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        # numpy gives up the interpreter lock in every call, and a busy thread would keep it for 5 ms each time.
        sys.setswitchinterval(0.0005)
        super().run(sockets or self._sockets)

    def start_warming(self) -> None:
        threading.Thread(
            target=keep_index_warm, args=[self.gateway.threads], name="warm the index", daemon=True
        ).start()
