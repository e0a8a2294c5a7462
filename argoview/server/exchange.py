"""One call of the WSGI application, whose reply is pulled a piece at a time, each time on any thread."""

import io
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote_to_bytes

from argoview.server.connections import PIECE_BYTES
from argoview.wsgi import application


def environ_of(scope: Mapping[str, Any]) -> dict[str, Any]:
    """Makes the WSGI environment of an ASGI request, but for its body."""
    target = scope["raw_path"].decode("latin-1")
    if target.startswith(("http://", "https://")):
        target = "/" + "".join(target.split("/", 3)[3:])
    environ = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": "/" + unquote_to_bytes(target).decode("latin-1").lstrip("/"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": scope["client"][0] if scope["client"] else "",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "http",
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
    }
    for name, value in scope["headers"]:
        # WSGI spells `X_Forwarded_User`, which a proxy lets through, as it does `X-Forwarded-User`.
        if b"_" in name or name == b"transfer-encoding":
            continue
        key = name.decode("latin-1").upper().replace("-", "_")
        key, text = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}", value.decode("latin-1")
        environ[key] = f"{environ[key]}{'; ' if key == 'HTTP_COOKIE' else ', '}{text}" if key in environ else text
    return environ


class Exchange:
    """Its methods block, and must not run at the same time."""

    def __init__(self, environ: dict[str, Any], body: bytes) -> None:
        self._environ = environ | {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
        self._reply: Iterable[bytes] = ()
        self._chunks: Iterator[bytes] = iter(())
        self.status, self.is_finished = 500, False
        self.headers: list[tuple[bytes, bytes]] = []
        self.rows = 0  # of an export

    def _start_response(self, status: str, headers: list[tuple[str, str]], _: object = None) -> Any:
        self.status = int(status[:3])
        # Django starts the value of Set-Cookie with a space, which h11 refuses.
        self.headers = [(name.encode("latin-1"), value.strip().encode("latin-1")) for name, value in headers]
        self.rows = int(dict(headers).get("X-Total-Count", 0))

    def begin(self) -> bytes:
        """Calls the application, and returns the first piece. An export makes none until it is let in."""
        self._reply = application(self._environ, self._start_response)
        self._chunks = iter(() if self._environ["REQUEST_METHOD"] == "HEAD" else self._reply)
        self._environ = {}
        return b"" if self.rows else self.pull()

    def pull(self) -> bytes:
        chunks, size = [], 0
        for chunk in self._chunks:
            chunks.append(chunk)
            size += len(chunk)
            if size >= PIECE_BYTES and getattr(self._reply, "streaming", True):
                break
        else:
            self.close()
        return b"".join(chunks)

    def close(self) -> None:
        reply, self._reply, self._chunks, self.is_finished = self._reply, (), iter(()), True
        if hasattr(reply, "close"):
            reply.close()
