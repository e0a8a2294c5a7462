"""A PostgreSQL and a Redis server of the tests' own."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.support.processes import Process, eventually, free_port, is_listening, program


class Postgres:
    def __init__(self, durable=False):
        initdb, postgres = program("initdb"), program("postgres")
        self._folder, self.port = Path(tempfile.mkdtemp(prefix="argoview-postgres-")), free_port()
        # PostgreSQL refuses to run as root.
        options = {"cwd": self._folder, "user": "nobody" if os.geteuid() == 0 else None}
        if options["user"]:
            shutil.chown(self._folder, options["user"])
        data = self._folder / "data"
        command = [initdb, "-D", data, "-U", "argoview", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(command, check=True, capture_output=True, **options)
        command = [postgres, "-D", data, "-h", "127.0.0.1", "-p", self.port, "-k", "", *([] if durable else ["-F"])]
        self._process = Process(command, self._folder / "log", **options)
        self._wait()

    def url(self, database):
        return f"postgres://argoview@127.0.0.1:{self.port}/{database}"

    def _wait(self):
        eventually(lambda: psycopg.connect(self.url("postgres")).close(), errors=psycopg.OperationalError)

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def folder_of(self, url):
        """Writes a database out, and gives the folder with its files."""
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("CHECKPOINT")
            (number,) = connection.execute("SELECT oid FROM pg_database WHERE datname = current_database()").fetchone()
        return self._folder / "data" / "base" / str(number)

    def stop(self):
        """As a crash would: every connection breaks, and the next start must recover."""
        self._process.popen.send_signal(signal.SIGQUIT)
        self._process.popen.wait()

    def start(self):
        self._process.start()
        self._wait()

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)


class Redis:
    def __init__(self, folder):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        self._process = Process(command, folder / "redis.log", cwd=folder)
        self._process.wait_until(lambda: is_listening(self.port))

    def stop(self):
        self._process.kill()

    def start(self):
        self._process.start()
        self._process.wait_until(lambda: is_listening(self.port))
