"""Small repositories to render, and a web server on loopback to fetch from."""

import io
import json
import ssl
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from decisions.git.folders import Folders
from decisions.render.fetching import FetchPolicy
from decisions.render.jobs import Rendered, RenderJob
from decisions.render.reads import ChangedPaths
from decisions.render.renderer import SourceRenderer
from inventory.argocd.settings import ArgoSettings

URL = "https://git.example.invalid/fleet.git"
LISTED_ONLY = FetchPolicy()


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def chart(name="web", version="1.0.0", data="{{ toJson .Values }}", at="", **metadata):
    template = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{{{ .Release.Name }}}}-{name}\ndata: {data}\n"
    return {
        f"{at}Chart.yaml": {"apiVersion": "v2", "name": name, "version": version, **metadata},
        f"{at}templates/map.yaml": template,
        f"{at}values.yaml": "{}",
    }


def as_bytes(content):
    return (
        content
        if isinstance(content, bytes)
        else (content if isinstance(content, str) else json.dumps(content)).encode()
    )


def archive(files, folder="web/"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for path, content in files.items():
            member = tarfile.TarInfo(folder + path)
            member.size = len(as_bytes(content))
            tar.addfile(member, io.BytesIO(as_bytes(content)))
    return buffer.getvalue()


def names(outcome):
    assert isinstance(outcome, Rendered), outcome
    return [obj["metadata"]["name"] for obj in outcome.objects]


def data(outcome):
    assert isinstance(outcome, Rendered), outcome
    return outcome.objects[0]["data"]


class Checkout:
    def __init__(self, folder):
        self.root, self.cache = folder / "repo", folder / "cache"
        self.root.mkdir()

    def write(self, files):
        for path, content in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(as_bytes(content))

    def job(self, *sources, settings=None, annotations=None, argo=None, **cluster):
        application = {
            "metadata": {"name": "shop", "namespace": "argocd", "annotations": annotations or {}},
            "spec": {"destination": {"namespace": "sales"}, "sources": [{"repoURL": URL, **each} for each in sources]},
        }
        argo = argo or ArgoSettings(settings=settings or {})
        return RenderJob(application, Folders({URL: self.root}), argo, **cluster)

    def render_all(self, jobs, policy=LISTED_ONLY):
        with SourceRenderer(self.cache, policy) as renderer:
            return [outcome for outcome, _ in renderer.render_all(jobs)]

    def render(self, *sources, policy=LISTED_ONLY, **options):
        return self.render_all([self.job(*sources, **options)], policy)[0]

    def touched(self, changed, *sources, **options):
        job = self.job(*sources, **options)
        with SourceRenderer(self.cache, LISTED_ONLY) as renderer:
            reads = renderer.reads(job.application, job.repositories, job.argo)
        return {path for each in reads if each.url == URL for path in each.touches(ChangedPaths(changed))}


@contextmanager
def web_server(certificate=None):
    """Serves `pages`: a path's content, or a function from the request's headers to status, headers and content."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            page = server.pages.get(self.path.partition("?")[0])
            status, headers, content = (
                page(self.headers) if callable(page) else (404 if page is None else 200, {}, page)
            )
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(as_bytes(content))

        def do_POST(self):
            server.posted.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.pages, server.asked, server.posted = {}, [], []
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
