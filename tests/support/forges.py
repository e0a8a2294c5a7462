"""Stand-ins on loopback for GitHub, GitLab and a generator plugin, written from their API documentation."""

import hashlib
import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

TOKEN = "forge-token-of-the-operator"


def sha_of(text):
    return hashlib.sha1(text.encode()).hexdigest()


@dataclass
class Pull:
    number: int
    branch: str
    title: str = "A change"
    target: str = "main"
    labels: tuple = ()
    is_open: bool = True
    sha: str = ""

    def __post_init__(self):
        self.sha = self.sha or sha_of(self.branch)


@dataclass
class Repository:
    path: str  # with its organization, or its groups
    branches: dict = field(default_factory=lambda: {"main": ["README.md"]})  # each with its files
    pulls: list = field(default_factory=list)
    topics: tuple = ()
    is_archived: bool = False
    shared_with: str = ""  # a group of GitLab
    tips: dict = field(default_factory=dict)  # by branch, where the commit matters

    def tip(self, branch):
        return self.tips.get(branch) or sha_of(f"{self.path}:{branch}")

    def has_directory(self, branch, path):
        return any(each.startswith(f"{path}/") for each in self.branches.get(branch, ()))


class Call(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def _answer(self):
        self.route, self.query = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query))
        self.body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        self.server.forges.answer(self)

    do_GET = do_POST = do_PUT = do_PATCH = _answer

    def reply(self, status, body, **headers):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Type": "application/json", "Content_Length": len(content), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(content)
        return True


class Forges:
    """One server with GitHub Enterprise's routes, GitLab's, and a plugin's under `/plugin`.

    `intercept` gets each call first, and gives True if it has replied. A page holds `page_size` items at most.
    """

    def __init__(self, repositories=()):
        self.repositories, self.page_size = list(repositories), 2
        self.calls, self.intercept = [], lambda call: False
        github, gitlab = r"/api/v3/repos/([^/]+/[^/]+)", r"/api/v4/projects/([^/]+)"
        self.routes = {
            ("GET", r"/api/v3/orgs/([^/]+)/repos"): self._github_repositories,
            ("GET", rf"{github}/pulls"): self._github_pulls,
            ("GET", rf"{github}/branches(?:/(.+))?"): self._branches,
            ("GET", rf"{github}/contents/(.*)"): self._github_contents,
            ("GET", r"/api/v4/groups/([^/]+)/projects"): self._gitlab_projects,
            ("GET", gitlab): lambda call, name: self._gitlab_project(self._named(name)),
            ("GET", rf"{gitlab}/merge_requests"): self._gitlab_merge_requests,
            ("GET", rf"{gitlab}/repository/branches(?:/([^/]+))?"): self._branches,
            ("GET", rf"{gitlab}/repository/files/([^/]+)"): self._gitlab_file,
            ("GET", rf"{gitlab}/repository/tree"): self._gitlab_tree,
            ("POST", r"/plugin/api/v1/getparams\.execute"): self._plugin,
        }
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Call)
        self._server.forges = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, call):
        """A route gives the body, a list to be paged, or None for 404."""
        self.calls.append(call.path)
        if self.intercept(call):
            return None
        is_gitlab = call.route.startswith("/api/v4/")
        if call.headers["Authorization"] != f"Bearer {TOKEN}" and not (
            is_gitlab and call.headers["PRIVATE-TOKEN"] == TOKEN
        ):
            return call.reply(401, {"message": "Bad credentials"})
        for (method, pattern), route in self.routes.items():
            if method == call.command and (found := re.fullmatch(pattern, call.route)):
                with suppress(StopIteration):
                    body = route(call, *(each and unquote(each) for each in found.groups()))
                    if body is not None:
                        return self._page(call, body, is_gitlab) if isinstance(body, list) else call.reply(200, body)
        return call.reply(404, {"message": "Not Found"})

    def _page(self, call, items, is_gitlab):
        size, page = min(self.page_size, int(call.query.get("per_page", 20))), int(call.query.get("page", 1))
        last, headers = max(1, -(-len(items) // size)), {}
        if page < last:
            headers["Link"] = f'<{self.url}{call.route}?{urlencode({**call.query, "page": page + 1})}>; rel="next"'
        if is_gitlab:
            headers |= {"X_Page": page, "X_Total_Pages": last, "X_Next_Page": page + 1 if page < last else ""}
        return call.reply(200, items[(page - 1) * size : page * size], **headers)

    def _id(self, repository):
        return 1_000_000 + self.repositories.index(repository)

    def _named(self, name):
        return next(each for each in self.repositories if name in (each.path, str(self._id(each))))

    def _branches(self, call, name, branch):
        repository, key = self._named(name), "id" if call.route.startswith("/api/v4/") else "sha"
        found = {each: {"name": each, "commit": {key: repository.tip(each)}} for each in repository.branches}
        return found.get(branch) if branch else list(found.values())

    def _github_repositories(self, call, organization):
        return [
            {
                "id": self._id(each),
                "name": each.path.partition("/")[2],
                "owner": {"login": each.path.partition("/")[0]},
                "ssh_url": f"git@git.example.com:{each.path}.git",
                "clone_url": f"https://git.example.com/{each.path}.git",
                "default_branch": "main",
                "topics": each.topics,
                "archived": each.is_archived,
            }
            for each in self.repositories
            if each.path.rpartition("/")[0] == organization.lower()
        ] or None

    def _github_pulls(self, call, name):
        return [
            {
                "number": each.number,
                "title": each.title,
                "user": {"login": "ana"},
                "labels": [{"name": label} for label in each.labels],
                "head": {"ref": each.branch, "sha": each.sha},
                "base": {"ref": each.target},
            }
            for each in self._named(name).pulls
            if each.is_open
        ]

    def _github_contents(self, call, name, path):
        repository, branch = self._named(name), call.query["ref"]
        if path in repository.branches.get(branch, ()):
            return {"type": "file", "path": path}
        return [{"type": "file"}] if repository.has_directory(branch, path) else None

    def _gitlab_project(self, repository):
        group, _, name = repository.path.rpartition("/")
        return {
            "id": self._id(repository),
            "path": name,
            "namespace": {"full_path": group},
            "ssh_url_to_repo": f"git@git.example.com:{repository.path}.git",
            "http_url_to_repo": f"https://git.example.com/{repository.path}.git",
            "default_branch": "main",
            "topics": repository.topics,
            "archived": repository.is_archived,
        }

    def _gitlab_projects(self, call, group):
        query = call.query

        def is_listed(each):
            is_within = each.path.rpartition("/")[0] == group
            is_within |= query.get("include_subgroups") == "true" and each.path.startswith(f"{group}/")
            is_within |= query.get("with_shared") != "false" and each.shared_with == group
            has_topic = "topic" not in query or query["topic"] in each.topics
            return is_within and has_topic and query.get("archived") in (None, str(each.is_archived).lower())

        return [self._gitlab_project(each) for each in self.repositories if is_listed(each)]

    def _gitlab_merge_requests(self, call, name):
        labels = set(filter(None, call.query.get("labels", "").split(",")))
        return [
            {
                "id": 5000 + each.number,
                "iid": each.number,
                "title": each.title,
                "author": {"username": "ana"},
                "labels": each.labels,
                "source_branch": each.branch,
                "target_branch": each.target,
                "sha": each.sha,
            }
            for each in self._named(name).pulls
            if labels <= set(each.labels) and call.query.get("state") in (None, "opened" if each.is_open else "closed")
        ]

    def _gitlab_file(self, call, name, path):
        return {"file_path": path} if path in self._named(name).branches.get(call.query["ref"], ()) else None

    def _gitlab_tree(self, call, name):
        return [{"type": "blob"}] if self._named(name).has_directory(call.query["ref"], call.query["path"]) else None

    def _plugin(self, call):
        """Gives the input `rows`, or else one parameter set that shows what it was asked."""
        rows = call.body["input"].get("parameters", {}).get("rows")
        return {"output": {"parameters": [{"asked": json.dumps(call.body, sort_keys=True)}] if rows is None else rows}}
