"""A proxy on loopback that speaks HTTP CONNECT and SOCKS 5, and leads to one local port whatever is asked for."""

import base64
import select
import socket
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer


class _Tunnel(StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        proxy = self.server.proxy
        with suppress(OSError, IndexError):
            if host := self._socks(proxy) if self.rfile.read(1) == b"\5" else self._connect(proxy):
                proxy.hosts.append(host)
                with socket.create_connection(("127.0.0.1", proxy.target)) as upstream:
                    self._carry({self.connection: upstream, upstream: self.connection})

    def _counted(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def _socks(self, proxy):
        self._counted()
        self.wfile.write(b"\5\2" if proxy.login else b"\5\0")
        if proxy.login:
            self.rfile.read(1)
            is_right = b":".join([self._counted(), self._counted()]).decode() == proxy.login
            self.wfile.write(b"\1\0" if is_right else b"\1\1")
            if not is_right:
                return None
        is_name = self.rfile.read(4)[3] == 3
        host = self._counted().decode() if is_name else socket.inet_ntoa(self.rfile.read(4))
        self.rfile.read(2)
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        return host

    def _connect(self, proxy):
        lines = list(iter(lambda: self.rfile.readline().decode().strip(), ""))
        if proxy.login and f"Proxy-Authorization: Basic {base64.b64encode(proxy.login.encode()).decode()}" not in lines:
            self.wfile.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            return None
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return lines[0].split()[1].rpartition(":")[0]

    def _carry(self, peers):
        while True:
            for end in select.select(list(peers), [], [])[0]:
                if not (data := end.recv(65536)):
                    return
                peers[end].sendall(data)


class Proxy:
    """`hosts` are those that clients asked for. If `login` is set, as USER:PASSWORD, they must give it."""

    def __init__(self, target):
        self.target, self.login, self.hosts = target, "", []
        self._server = ThreadingTCPServer(("127.0.0.1", 0), _Tunnel)
        self._server.proxy, self._server.daemon_threads = self, True
        self.address = f"127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
