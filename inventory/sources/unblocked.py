"""Reads the body of a long reply without blocking, so that one thread can follow thousands of watches."""

import http.client
import ssl
import time
from collections.abc import Iterator
from functools import cache
from typing import Any

import h11
import urllib3

from inventory.sources.source import Quiet

_READ_BYTES = 1024 * 1024
_AT_ONCE = 64 * 1024


class _ReadableConnection:
    """Notes each reply and its socket. The reply's file may hold the start of the body along with the headers.

    `response_class` is how http.client lets a subclass make its replies. `sock` alone would not do: it is None once a
    reply says `Connection: close`.
    """

    def response_class(self, sock: Any, *arguments: Any, **options: Any) -> http.client.HTTPResponse:
        self.reply = http.client.HTTPResponse(sock, *arguments, **options)
        self.reply_socket, self.reply_file = sock, self.reply.fp
        return self.reply


@cache
def _readable(pool: Any) -> Any:
    connection = type(pool.ConnectionCls.__name__, (_ReadableConnection, pool.ConnectionCls), {})
    return type(pool.__name__, (pool,), {"ConnectionCls": connection})


def allow_unblocked(manager: urllib3.PoolManager) -> None:
    """Lets `body_of` read this manager's responses, whichever kind of proxy it has."""
    manager.pool_classes_by_scheme = {name: _readable(pool) for name, pool in manager.pool_classes_by_scheme.items()}


def _decoder_for(response: Any) -> h11.Connection:
    """Returns a parser that is past the headers. urllib3's own would block in the middle of a chunk."""
    parser = h11.Connection(h11.CLIENT)
    parser.send(h11.Request(method="GET", target="/", headers=[("Host", "unused")]))
    length = response.length_remaining
    framing = "Transfer-Encoding: chunked" if response.chunked else f"Content-Length: {length}"
    if not response.chunked and length is None:
        framing = "Connection: close"
    parser.receive_data(f"HTTP/1.1 200 OK\r\n{framing}\r\n\r\n".encode())
    parser.next_event()
    return parser


def _arrived(file: Any) -> bytes | None:
    """Returns what the socket has; nothing at its end, and None if it would block."""
    try:
        return file.read(_AT_ONCE)
    except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
        return None


def body_of(response: Any, silence: float) -> Iterator[bytes | Quiet]:
    """Yields an unread urllib3 response's body as it comes, and `Quiet` where it would wait.

    Raises OSError if the body is cut, or silent for that many seconds.
    """
    buffered, parser = response.connection.reply_file, _decoder_for(response)
    response.connection.reply_socket.settimeout(0)
    try:
        data = buffered.read1(_AT_ONCE) or None
    except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
        data = None
    deadline = time.monotonic() + silence
    while True:
        pieces: list[bytes] = []
        size, event = 0, None
        # All that has come makes one batch, and so one transaction.
        while size < _READ_BYTES and not isinstance(event, h11.EndOfMessage):
            if data is None and (data := _arrived(buffered.raw)) is None:
                break
            parser.receive_data(data)
            size, data, deadline = size + len(data), None, time.monotonic() + silence
            try:
                while isinstance(event := parser.next_event(), h11.Data):
                    pieces.append(event.data)
            except h11.RemoteProtocolError:
                yield b"".join(pieces)
                raise ConnectionError from None
        if pieces:
            yield b"".join(pieces)
        if isinstance(event, h11.EndOfMessage):
            # The next request then needs no TLS handshake, which is most of the cost of renewing a watch.
            response.connection.reply.close()
            response.release_conn()
            return
        if not size:
            if time.monotonic() >= deadline:
                raise TimeoutError
            yield Quiet(buffered.fileno(), deadline - time.monotonic())
