"""Argo CD's API on loopback, which starts from the replies that a real one gave."""

import json
import queue
import ssl
import subprocess
import threading
from contextlib import suppress
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from tests.support.processes import program

RECORDING = Path(__file__).parents[1] / "inventory" / "sources" / "recorded_argocd.json"
TOKEN = "eyJhbGciOiJIUzI1NiJ9.a-token-that-must-stay-secret"


class _Call(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        pass

    def reply(self, status, body, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Type": "application/json", "Content_Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        argocd = self.server.argocd
        argocd.calls.append(self.path)
        route = self.path.removeprefix(argocd.sub_path) if self.path.startswith(argocd.sub_path) else ""
        if intercept := argocd.intercepts.get(route):
            self.close_connection = True
            intercept(self)
        elif self.headers["Authorization"] != f"Bearer {argocd.token}":
            self.reply(401, {"code": 16, "message": "invalid session: token has invalid claims: token is expired"})
        elif route.startswith("/api/v1/account/can-i/"):
            asked = unquote(route).removeprefix("/api/v1/account/can-i/")
            is_denied = any(fnmatchcase(asked.removesuffix(":"), each) for each in argocd.denied)
            has_verb = ":" in asked.rpartition("/")[2] and not asked.endswith(":")
            self.reply(404 if has_verb else 200, {"value": "no" if is_denied else "yes"})
        elif route == "/api/v1/stream/applications":
            with suppress(OSError):
                self._stream(argocd)
        elif route in argocd.replies:
            self.reply(200, argocd.replies[route])
        else:
            self.reply(404, b"404 page not found", Content_Type="text/plain")

    def _stream(self, argocd):
        events, self.close_connection = queue.Queue(), True
        for each in argocd.first_events:
            events.put(each)
        argocd.streams.append(events)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while event := events.get():
            data = f"data: {json.dumps(event)} \n\n".encode()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))


class RecordedArgoCd:
    """It answers GET alone. `intercepts` replace routes, and `denied` are globs such as `clusters/get/*`."""

    def __init__(self, sub_path="", certificate_in=None):
        recorded = json.loads(RECORDING.read_text())
        self.replies, self.first_events, self.kubernetes = (
            recorded[key] for key in ("replies", "stream", "kubernetes")
        )
        self.token, self.sub_path = TOKEN, sub_path
        self.intercepts, self.denied, self.calls, self.streams = {}, [], [], []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Call)
        self._server.argocd = self
        if certificate_in:
            self._use_tls(certificate_in)
        self.url = f"http{'s' if certificate_in else ''}://127.0.0.1:{self._server.server_port}{sub_path}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def _use_tls(self, folder):
        self.certificate, key = folder / "ca.pem", folder / "key.pem"
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=argocd -addext subjectAltName=IP:127.0.0.1"
        command = [program("openssl"), *request.split(), "-keyout", key, "-out", self.certificate]
        subprocess.run(command, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)

    def items(self, route):
        return self.replies[f"/api/v1/{route}"]["items"]

    def streamed(self, name):
        apps = (event["result"]["application"] for event in self.first_events)
        return next(app for app in apps if app["metadata"]["name"] == name)

    def drop(self, route, name):
        self.items(route)[:] = [each for each in self.items(route) if each.get("metadata", each)["name"] != name]
        if route == "applications":
            gone = self.streamed(name)
            self.first_events = [each for each in self.first_events if each["result"]["application"] is not gone]

    def send(self, event_type, application):
        for events in self.streams:
            events.put({"result": {"type": event_type, "application": application}})

    def cut_streams(self):
        while self.streams:
            self.streams.pop().put(None)

    def close(self):
        self.cut_streams()
        self._server.shutdown()
        self._server.server_close()
