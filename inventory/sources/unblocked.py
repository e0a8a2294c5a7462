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
_ANY_REQUEST = h11.Request(method="GET", target="/", headers=[("Host", "unused")])


class _ReadableConnection:
    """Notes each request, and its reply's socket and file. The file may hold the start of the body already.

    `response_class` is how http.client lets a subclass make its replies. `sock` alone would not do: it is None once a
    reply says `Connection: close`.
    """

    def response_class(self, sock: Any, *arguments: Any, **options: Any) -> http.client.HTTPResponse:
        reply = http.client.HTTPResponse(sock, *arguments, **options)
        self.reply_socket, self.reply_file = sock, reply.fp
        return reply

    def send(self, data: bytes) -> None:
        super().send(data)  # type: ignore[misc]
        self.request_sent = data  # a GET is sent in one piece


@cache
def _readable(pool: Any) -> Any:
    connection = type(pool.ConnectionCls.__name__, (_ReadableConnection, pool.ConnectionCls), {})
    return type(pool.__name__, (pool,), {"ConnectionCls": connection})


def allow_unblocked(manager: urllib3.PoolManager) -> None:
    """Lets `UnblockedReplies` read this manager's responses, whichever kind of proxy it has."""
    manager.pool_classes_by_scheme = {name: _readable(pool) for name, pool in manager.pool_classes_by_scheme.items()}


def _parser_after_request() -> h11.Connection:
    parser = h11.Connection(h11.CLIENT)
    parser.send(_ANY_REQUEST)
    return parser


def _decoder_for(response: Any) -> h11.Connection:
    """Returns a parser that is past the headers. urllib3's own would block in the middle of a chunk."""
    parser = _parser_after_request()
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


class UnblockedReplies:
    """Takes over the connection of an unread urllib3 response, for its body and for further requests like it."""

    def __init__(self, response: Any) -> None:
        connection = response.connection
        self._socket, self._file, self._request = (
            connection.reply_socket,
            connection.reply_file,
            connection.request_sent,
        )
        self._parser, self._stays_open = _decoder_for(response), connection.sock is not None
        self.is_answered = True  # the last request has a reply with status 200
        self._socket.settimeout(0)
        try:
            self._data: bytes | None = self._file.read1(_AT_ONCE) or None
        except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
            self._data = None

    def ask_again(self, query: str) -> bool:
        """Repeats the request with another query, if the last reply was whole. It needs no thread and no handshake."""
        if not (self._stays_open and self.is_answered and self._parser.their_state is h11.DONE):
            return False
        start, _, rest = self._request.partition(b"?")
        self._parser, self.is_answered = _parser_after_request(), False
        try:
            self._socket.sendall(b"%b?%b %b" % (start, query.encode(), rest.partition(b" ")[2]))
        except OSError:
            return False
        return True

    def body(self, silence: float) -> Iterator[bytes | Quiet]:
        """Yields the body as it comes, and `Quiet` where it would wait. A repeated request that fails has none.

        Raises OSError if the body is cut, or silent for that many seconds.
        """
        parser, deadline = self._parser, time.monotonic() + silence
        while True:
            pieces: list[bytes] = []
            size, event = 0, None
            # All that has come makes one batch, and so one transaction.
            while size < _READ_BYTES and not isinstance(event, h11.EndOfMessage):
                data, self._data = self._data, None
                try:
                    if data is None and (data := _arrived(self._file.raw)) is None:
                        break
                    parser.receive_data(data)
                    size, deadline = size + len(data), time.monotonic() + silence
                    while isinstance(event := parser.next_event(), h11.Data | h11.Response):
                        if isinstance(event, h11.Data):
                            pieces.append(event.data)
                        elif event.status_code == 200:
                            self.is_answered = True
                        else:
                            return
                except (h11.RemoteProtocolError, OSError):
                    if not self.is_answered:
                        return
                    yield b"".join(pieces)
                    raise ConnectionError from None
            if pieces:
                yield b"".join(pieces)
            if isinstance(event, h11.EndOfMessage):
                return
            if not size:
                if time.monotonic() >= deadline:
                    raise TimeoutError
                yield Quiet(self._file.fileno(), deadline - time.monotonic())
