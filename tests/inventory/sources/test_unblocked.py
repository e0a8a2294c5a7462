"""A watch's body is read as it comes, and never waited for."""

import socket
import threading
from contextlib import closing

import pytest
import urllib3

from inventory.sources.source import Quiet
from inventory.sources.unblocked import UnblockedReplies, allow_unblocked


@pytest.mark.parametrize(
    ("framing", "first", "rest"),
    [
        (b"Transfer-Encoding: chunked", b"6\r\none", b"two\r\n0\r\n\r\n"),
        (b"Content-Length: 6", b"one", b"two"),
        (b"Connection: close", b"one", b"two"),
    ],
)
def test_what_came_with_the_headers_is_given_before_the_rest_has_come(framing, first, rest):
    may_finish = threading.Event()

    def answer():
        with listener.accept()[0] as client:
            client.recv(65536)
            client.sendall(b"HTTP/1.1 200 OK\r\n" + framing + b"\r\n\r\n" + first)
            may_finish.wait(30)
            client.sendall(rest)

    with socket.create_server(("127.0.0.1", 0)) as listener, urllib3.PoolManager() as pool:
        threading.Thread(target=answer, daemon=True).start()
        allow_unblocked(pool)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        with closing(pool.request("GET", url, preload_content=False)) as response:
            body = UnblockedReplies(response).body(silence=30)

            assert next(body) == b"one"
            assert isinstance(next(body), Quiet)
            may_finish.set()
            assert b"".join(each for each in body if isinstance(each, bytes)) == b"two"
