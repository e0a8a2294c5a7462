"""An OpenID issuer on loopback that gives fixed replies."""

import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit

DISCOVERY = "/.well-known/openid-configuration"


class Asked(NamedTuple):
    path: str
    authorization: str | None
    body: str


class Issuer(NamedTuple):
    url: str
    replies: dict  # by path; any other gives 404
    asked: list[Asked]


@contextmanager
def stub_issuer(certificate=None):
    """With the files of a certificate and its key, it speaks TLS."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            issuer.asked.append(Asked(self.path, self.headers["Authorization"], body))
            reply = issuer.replies.get(urlsplit(self.path).path)
            self.send_response_only(404 if reply is None else 200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(*certificate)
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        issuer = Issuer(f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}", {}, [])
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield issuer
        finally:
            server.shutdown()
