"""A real Gitea on loopback: a forge, and a server of git, charts and OCI artifacts behind a sign-in."""

import os
import secrets
import subprocess
import uuid

import requests

from tests.support.processes import TOOLS, Process, free_port, loopback_certificate, missing

USER = "owner"
# Nothing in it may call out, and what the tests do not use is off, so that it starts quickly.
_SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
PROTOCOL = https
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {url}/
CERT_FILE = {folder}/tls.crt
KEY_FILE = {folder}/tls.key
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    """`token` is the admin's, and also serves as their password for git, Helm and the registry."""

    def __init__(self, folder):
        gitea = TOOLS.parent / "gitea/bin/gitea"
        if not gitea.exists():
            missing("Gitea is not installed")
        self.port = free_port()
        self.certificate, _ = loopback_certificate(folder)
        self.url = f"https://127.0.0.1:{self.port}"
        (folder / "app.ini").write_text(_SETTINGS.format(folder=folder, port=self.port, url=self.url))
        self._command = [gitea, "--config", folder / "app.ini"]
        self._env = {"PATH": os.defpath, "HOME": str(folder), "GOGC": "400"}
        self.http = requests.Session()
        self.http.trust_env, self.http.verify = False, str(self.certificate)
        self._process = Process([*self._command, "web"], folder / "gitea.log", env=self._env, cwd=folder)
        try:
            self._process.wait_until(lambda: self.http.get(f"{self.url}/api/healthz", timeout=5).ok)
            self.token = self._add_admin()
        except BaseException:
            self.close()
            raise
        self.http.headers["Authorization"] = f"token {self.token}"

    def _add_admin(self):
        flags = f"--admin --username {USER} --email {USER}@example.com --password {secrets.token_hex(8)} --access-token"
        command = [*self._command, "admin", "user", "create", *flags.split()]
        printed = subprocess.run(command, check=True, capture_output=True, text=True, env=self._env).stdout
        return next(word for word in printed.split() if len(word) == 40)

    def close(self):
        self._process.kill()

    def api(self, method, path, **body):
        response = self.http.request(method, f"{self.url}/api/v1/{path}", json=body or None, timeout=60)
        assert response.ok, response.text
        return response.json() if response.content else None

    def new_organisation(self, visibility="private"):
        """Tests share the server, so each works in an organisation of its own."""
        return self.api("POST", "orgs", username=f"org{uuid.uuid4().hex[:8]}", visibility=visibility)["username"]

    def new_repository(self, organisation, name, **options):
        """Gives its address, without credentials."""
        options = {"private": True, "default_branch": "main", **options}
        return self.api("POST", f"orgs/{organisation}/repos", name=name, **options)["clone_url"]

    def signed_in(self, url):
        return url.replace("://", f"://{USER}:{self.token}@", 1)
