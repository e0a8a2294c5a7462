"""Clients that are many, slow or stalled, and what they cost a server."""

import http.client
import socket
from pathlib import Path

import psycopg

from argoview.process_metrics import with_children

CSV = "/api/v1/resources/?format=csv"


def connect(site, sent=b""):
    """With a small buffer, so that the kernel does not read a reply in the client's place."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
    client.settimeout(90)
    client.connect(("127.0.0.1", site.port))
    client.sendall(sent)
    return client


def ask(site, path, version="1.1"):
    return connect(site, f"GET {path} HTTP/{version}\r\nHost: localhost\r\n\r\n".encode())


def head_of(client):
    """Reads the reply as far as its headers."""
    reply = http.client.HTTPResponse(client)
    reply.begin()
    return reply


def is_reset(client):
    """Asks the kernel, since reading would end a stall. 7 is Linux's TCP_CLOSE."""
    return client.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0] == 7


def processes_of(site):
    return with_children(site.process.popen.pid)


def thread_count(site):
    return sum(len(list(Path(f"/proc/{pid}/task").glob("*"))) for pid in processes_of(site))


class ConnectionCounter:
    """Counts the connections to a database from outside it."""

    def __init__(self, url):
        server, _, self._name = url.rpartition("/")
        self._connection = psycopg.connect(f"{server}/postgres", autocommit=True)

    def __call__(self):
        query = "SELECT count(*) FROM pg_stat_activity WHERE datname = %s AND backend_type = 'client backend'"
        return self._connection.execute(query, [self._name]).fetchone()[0]

    def close(self):
        self._connection.close()
