"""Runs the WSGI application under uvicorn. Threads only compute; all waiting for clients and turns is done here."""

import asyncio
import gc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import orjson
from django.conf import settings
from django.db import connection as database
from django.urls import set_script_prefix

from argoview.middleware import CONTENT_SECURITY_POLICY, ON_METRICS_PORT
from argoview.server.connections import PIECE_BYTES, ClientConnection
from argoview.server.exchange import Exchange, environ_of
from argoview.server.turns import Busy, Turns, is_heavy

THREADS = 4
RETRY_SECONDS = 5
MOST_EXPORTS = 8
_SMALL_EXPORT_ROWS = 5000
_STALLED_ENOUGH_TO_REPLACE = 1  # seconds
_MOST_HELD_BYTES = 64 * 1024 * 1024  # of the bodies and the heavy replies that clients are slow to send or take
T = TypeVar("T")


class _BadUpload(Exception):
    def __init__(self, status: int, text: str) -> None:
        self.status = status
        super().__init__(text)


def _threads(count: int, name: str) -> ThreadPoolExecutor:
    # The rest of an export can be the first thing that a thread does.
    return ThreadPoolExecutor(count, name, set_script_prefix, (settings.FORCE_SCRIPT_NAME or "/",))


async def _on(threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(threads.submit(work))


def _begin_heavy(exchange: Exchange) -> bytes:
    """Gives back what the request took before the next one, perhaps in another process, has its turn."""
    try:
        return exchange.begin()
    finally:
        database.close()
        gc.collect()


async def _refuse(send: Any, path: str, status: int, text: str) -> None:
    is_api = path.startswith("/api/")
    body = orjson.dumps({"detail": text}) if is_api else f"{text}\n".encode()
    headers = {
        "Content-Type": "application/json" if is_api else "text/plain; charset=utf-8",
        "Content-Length": str(len(body)),
        "Content-Security-Policy": CONTENT_SECURITY_POLICY,
        "Cache-Control": "private, no-store",
        **({"Retry-After": str(RETRY_SECONDS)} if status == 503 else {}),
    }
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": encoded})
    await send({"type": "http.response.body", "body": body})


class Gateway:
    """The ASGI application of one process."""

    def __init__(self, turns: Turns, metrics_port: int | None) -> None:
        self.threads, self._heavy_thread = _threads(THREADS, "request"), _threads(1, "heavy request")
        # `/readyz` can wait for the database, and `/healthz` must not wait for that.
        self._probe_threads = {path: _threads(1, path) for path in ("/healthz", "/readyz")}
        self._turns, self._metrics_port = turns, metrics_port
        self._exports: set[ClientConnection] = set()
        self._held_bytes = 0

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        client, environ = scope["state"]["connection"], environ_of(scope)
        environ[ON_METRICS_PORT] = scope["server"][1] == self._metrics_port
        path, prefix = environ["PATH_INFO"], settings.FORCE_SCRIPT_NAME or ""
        path = path.removeprefix(prefix) if path.startswith(f"{prefix}/") else path
        threads = self._probe_threads.get(path.rstrip("/"), self.threads)
        with ExitStack() as held:
            try:
                exchange = Exchange(environ, await self._read_body(environ, receive, held))
            except _BadUpload as refusal:
                return await _refuse(send, path, refusal.status, str(refusal))
            try:
                if is_heavy(path, environ):
                    async with self._turns.turn(lambda: client.is_lost):
                        if self._held_bytes > _MOST_HELD_BYTES:
                            raise Busy("other clients are slow to take large replies")
                        piece = await _on(self._heavy_thread, lambda: _begin_heavy(exchange))
                    held.enter_context(self._holding(len(piece)))
                else:
                    piece = await _on(threads, exchange.begin)
                if exchange.rows > _SMALL_EXPORT_ROWS:
                    held.enter_context(self._exporting(client))
                await self._send(exchange, piece, client, send)
            except Busy as cause:
                await _refuse(send, path, 503, f"argoview is busy: {cause}. Try again in a few seconds.")
            finally:
                if not exchange.is_finished:
                    self.threads.submit(exchange.close)

    @contextmanager
    def _holding(self, size: int) -> Iterator[None]:
        self._held_bytes += size
        try:
            yield
        finally:
            self._held_bytes -= size

    @contextmanager
    def _exporting(self, client: ClientConnection) -> Iterator[None]:
        """Each large export holds megabytes, so there are few. A stalled one gives way to a new one."""
        if len(self._exports) >= MOST_EXPORTS:
            slowest = max(self._exports, key=lambda each: each.stalled_seconds)
            if slowest.stalled_seconds < _STALLED_ENOUGH_TO_REPLACE:
                raise Busy("many large exports are under way")
            self._exports.remove(slowest)
            slowest.drop()
        self._exports.add(client)
        try:
            yield
        finally:
            self._exports.discard(client)

    async def _read_body(self, environ: dict[str, Any], receive: Any, held: ExitStack) -> bytes:
        most, body = settings.DATA_UPLOAD_MAX_MEMORY_SIZE, bytearray()
        declared, counted = int(environ.get("CONTENT_LENGTH", 0)), PIECE_BYTES
        try:
            async with asyncio.timeout(settings.ARGOVIEW_STALL_SECONDS):
                while max(declared, len(body)) <= most:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise _BadUpload(400, "The request broke off.")
                    body += message["body"]
                    if len(body) > counted:
                        if self._held_bytes > _MOST_HELD_BYTES:
                            raise _BadUpload(503, "argoview is busy with large requests. Try again in a few seconds.")
                        held.enter_context(self._holding(len(body) + PIECE_BYTES - counted))
                        counted = len(body) + PIECE_BYTES
                    if not message["more_body"] and len(body) <= most:
                        return bytes(body)
        except TimeoutError:
            raise _BadUpload(408, "The request took too long to arrive.") from None
        raise _BadUpload(413, f"The request is larger than the limit of {most // 2**20} MiB.")

    async def _send(self, exchange: Exchange, piece: bytes, client: ClientConnection, send: Any) -> None:
        """`send` waits until the client has taken the last piece, so no more is made than it reads."""
        await send({"type": "http.response.start", "status": exchange.status, "headers": exchange.headers})
        while not client.is_lost:
            for start in range(0, len(piece), PIECE_BYTES):
                part = piece[start : start + PIECE_BYTES]
                await send({"type": "http.response.body", "body": part, "more_body": True})
            if exchange.is_finished:
                await send({"type": "http.response.body"})
                break
            if not client.is_lost:
                piece = await _on(self.threads, exchange.pull)
