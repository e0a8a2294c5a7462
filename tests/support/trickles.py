"""Replies that never end, and never fall silent."""

import time

TRICKLES = {
    "headers": b"HTTP/1.1 200 OK\r\nServer: ",
    "body": b'HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n{"items": [',
    "chunk": b'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nfffff\r\n{"items": [',
    "error": b"HTTP/1.1 500 Error\r\nContent-Length: 999999\r\n\r\n",
}


def trickle(call, start):
    """Sends the start of a reply, and then a space now and then, until the client leaves or a minute has passed."""
    call.wfile.write(start)
    for _ in range(1200):
        call.wfile.write(b" ")
        time.sleep(0.05)
    return True
