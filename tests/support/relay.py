"""Stands between argoview and a real API server, to make it slow, broken or absent on request."""

import http.client
import json
import socket
import ssl
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Call(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        relay, parts = self.server.relay, urlsplit(self.path)
        self.resource, self.query = parts.path.rpartition("/")[2], dict(parse_qsl(parts.query))
        self.is_watch = "watch" in self.query
        relay.calls.append(self)
        with suppress(OSError, http.client.HTTPException):
            if not relay.intercept(self):
                self._forward(relay)
        # One call for each connection, since a call and its connection are one object.
        self.close_connection = True

    def refuse(self, code, **headers):
        return self.reply(code, {"kind": "Status", "code": code, "message": "as the test wants"}, **headers)

    def reply(self, code, *documents, **headers):
        body = "".join(json.dumps(each) + "\n" for each in documents).encode()
        self.send_response(code)
        for name, value in {"Content_Length": len(body), "Connection": "close", **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)
        return True

    def _forward(self, relay):
        with closing(http.client.HTTPSConnection("127.0.0.1", relay.apiserver.port, context=relay.tls)) as upstream:
            upstream.request("GET", self.path, headers=dict(self.headers))
            response = upstream.getresponse()
            self.send_response(response.status)
            self.send_header("Transfer-Encoding", "chunked")
            self.send_header("Content-Encoding", response.getheader("Content-Encoding", "identity"))
            self.send_header("Connection", "close")
            self.end_headers()
            while chunk := response.read1(65536):
                relay.before_sending(self)
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")


class Relay:
    """`intercept` gets each call first and returns true if it dealt with it. Doing nothing drops the connection."""

    def __init__(self, apiserver):
        self.apiserver, self.calls, self.released = apiserver, [], threading.Event()
        self.tls = ssl.create_default_context(cafile=apiserver.certificate)
        self.intercept = self.before_sending = lambda call: False
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Call)
        self._server.relay, self._server.handle_error = self, lambda *_: None
        self.kubeconfig = apiserver.kubeconfig(server=self.url)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self._server.server_port}"

    def hold(self, wanted):
        """Keep such calls waiting until `released` is set. Gives the list of those that have come."""
        held = []

        def intercept(call):
            if wanted(call):
                held.append(call)
                self.released.wait()

        self.intercept = intercept
        return held

    def seen(self, resource, watch=False):
        return [call for call in self.calls if call.resource == resource and call.is_watch == watch]

    def drop_connections(self):
        for call in list(self.calls):
            with suppress(OSError):
                call.connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()
        self.drop_connections()


def is_second_page(call):
    return call.resource == "applications" and "continue" in call.query
