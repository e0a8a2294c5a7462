"""Argo CD's API on loopback, which starts from the replies that a real one gave.

For one object, and for `can-i`, it answers with the statuses and messages that Argo CD 3.6 gave.
"""

import json
import queue
import ssl
import threading
from contextlib import suppress
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from tests.support.processes import loopback_certificate

RECORDING = Path(__file__).parents[1] / "inventory" / "sources" / "recorded_argocd.json"
TOKEN = "eyJhbGciOiJIUzI1NiJ9.a-token-that-must-stay-secret"
DENIED = {"code": 7, "message": "permission denied"}
LISTS = ("applications", "applicationsets", "projects", "clusters")


def project_of(item):
    return item["spec"].get("template", item)["spec"].get("project") or "default"


def rbac_name(resource, item):
    if resource == "clusters":
        return f"{item['project']}/{item['server']}" if item.get("project") else item["server"]
    return item["metadata"]["name"] if resource == "projects" else f"{project_of(item)}/{item['metadata']['name']}"


def not_found(resource, name):
    return 404, {"code": 5, "message": f'{resource}.argoproj.io "{name}" not found'}


class _Call(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def reply(self, status, body, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Type": "application/json", "Content_Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        if self.close_connection:  # or the client might send its next request on it
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        argocd = self.server.argocd
        argocd.calls.append(self.path)
        route = self.path.removeprefix(argocd.sub_path) if self.path.startswith(argocd.sub_path) else ""
        path, _, query = route.partition("?")
        resource, _, name = path.removeprefix("/api/v1/").partition("/")
        name, query = unquote(name).removesuffix(":"), dict(parse_qsl(query))
        if intercept := next((each for glob, each in argocd.intercepts.items() if fnmatchcase(route, glob)), None):
            self.close_connection = True
            with suppress(OSError):
                intercept(self)
        elif self.headers["Authorization"] != f"Bearer {argocd.token}":
            self.reply(401, {"code": 16, "message": "invalid session: token has invalid claims: token is expired"})
        elif route.startswith("/api/v1/account/can-i/"):
            self._can_i(argocd, unquote(route).removeprefix("/api/v1/account/can-i/"))
        elif route == "/api/v1/session/userinfo":
            self.reply(200, {"loggedIn": True, "username": "viewer", "iss": "argocd"})
        elif route == "/api/v1/stream/applications":
            with suppress(OSError):
                self._stream(argocd)
        elif name.endswith(("/managed-resources", "/resource-tree")):
            app, _, part = name.partition("/")
            self.reply(*((200, argocd.live[app][part]) if app in argocd.live else (403, DENIED)))
        elif resource in LISTS and name:
            self.reply(*((200, {}) if name.endswith("/globalprojects") else argocd.one(resource, name, query)))
        elif resource in LISTS:
            items = [each for each in argocd.items(resource) if argocd.shows(resource, each)]
            items = [each for each in items if not query or each["metadata"]["name"] == query["name"]]
            self.reply(200, argocd.replies[path] | {"items": items or None})
        elif route in argocd.replies:
            self.reply(200, argocd.replies[route])
        else:
            self.reply(404, b"404 page not found", Content_Type="text/plain")

    def _can_i(self, argocd, asked):
        has_verb = ":" in asked.rpartition("/")[2] and not asked.endswith(":")
        resource, _, name = asked.removesuffix(":").split("/", 2)
        if name.count("/") == 2:  # a URL is taken for `project/namespace/name`
            name = name.replace("//", "/")
        self.reply(404 if has_verb else 200, {"value": "yes" if argocd.allows(resource, name) else "no"})

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def _stream(self, argocd):
        events, self.close_connection = queue.Queue(), True
        for each in argocd.first_events:
            if argocd.shows("applications", each["result"]["application"]):
                events.put(each)
        argocd.streams.append(events)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while True:
            try:
                if not (event := events.get(timeout=argocd.keep_alive_seconds)):
                    return
                self._chunk(f"data: {json.dumps(event)} \n\n".encode())
            except queue.Empty:
                self._chunk(b":\n")


class RecordedArgoCd:
    """It answers GET alone. `intercepts` are by globs of routes, and `denied` are globs such as `clusters/get/*`."""

    def __init__(self, sub_path="", certificate_in=None):
        recorded = json.loads(RECORDING.read_text())
        self.replies, self.first_events, self.kubernetes = (
            recorded[key] for key in ("replies", "stream", "kubernetes")
        )
        self.token, self.sub_path = TOKEN, sub_path
        self.intercepts, self.denied, self.calls, self.streams = {}, [], [], []
        self.keep_alive_seconds = 15
        self.live = recorded["live"]  # by app, its replies to `managed-resources` and `resource-tree`
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Call)
        self._server.argocd = self
        if certificate_in:
            self._use_tls(certificate_in)
        self.url = f"http{'s' if certificate_in else ''}://127.0.0.1:{self._server.server_port}{sub_path}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def _use_tls(self, folder):
        self.certificate, key = loopback_certificate(folder)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)

    def items(self, route):
        return self.replies[f"/api/v1/{route}"]["items"]

    def allows(self, resource, name):
        return not any(fnmatchcase(f"{resource}/get/{name}", each) for each in self.denied)

    def shows(self, resource, item):
        return self.allows(resource, rbac_name(resource, item))

    def one(self, resource, name, query):
        """The status and the body of a request for one object."""
        found = next(
            (
                each
                for each in self.items(resource)
                if name in (each.get("server"), each.get("metadata", {}).get("name"))
            ),
            None,
        )
        is_shown = found and self.shows(resource, found)
        if resource == "applications":
            return self._application(name, found if is_shown else None, query)
        if is_shown:
            return 200, found
        if found or resource == "clusters" or not self.allows(resource, name):
            return 403, DENIED
        return not_found(resource, name)

    def _application(self, name, shown, query):
        project, is_served = query.get("project"), query["appNamespace"] == "argocd"
        if not is_served or not (self.allows("applications", f"{project}/{name}") if project else shown):
            return 403, DENIED
        if not shown or project not in (None, project_of(shown)):
            return not_found("applications", name)
        if project_of(shown) not in (each["metadata"]["name"] for each in self.items("projects")):
            return 400, {"code": 3, "message": "the project does not exist"}
        return 200, shown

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
