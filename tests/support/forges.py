"""Stand-ins on loopback for GitHub, GitLab and a generator plugin, written from their API documentation."""

import hashlib
import itertools
import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

TOKEN = "forge-token-of-the-operator"
ACCOUNT = 41898282  # that of the token


def sha_of(text):
    return hashlib.sha1(text.encode()).hexdigest()


@dataclass
class Comment:
    id: int
    author: int
    body: str


@dataclass
class Pull:
    number: int
    branch: str
    title: str = "A change"
    target: str = "main"
    labels: tuple = ()
    is_open: bool = True
    sha: str = ""
    merged_as: str = ""  # the commit
    comments: list = field(default_factory=list)  # oldest first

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
        self.is_gitlab = self.route.startswith("/api/v4/")
        self.server.forges.answer(self)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _answer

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
        self._comment_ids = itertools.count(100)
        comments = rf"{github}/issues/(\d+)/comments", rf"{gitlab}/merge_requests/(\d+)/notes"
        self.routes = {
            ("POST", "/api/graphql"): self._github_viewer,
            ("GET", "/api/v3/user"): lambda call: call.reply(403, {"message": "Not accessible by integration"}),
            ("GET", "/api/v4/user"): lambda call: {"id": ACCOUNT, "username": "project_1_bot"},
            ("GET", rf"{github}/pulls/(\d+)"): lambda call, *names: self._github_pull(names[0], self._pull(*names)),
            ("GET", rf"{gitlab}/merge_requests/(\d+)"): lambda call, *names: self._gitlab_request(self._pull(*names)),
            ("GET", rf"{github}/commits/(\w+)/pulls"): self._requests_of_commit,
            ("GET", rf"{gitlab}/repository/commits/(\w+)/merge_requests"): self._requests_of_commit,
            **{("GET", each): self._comments for each in comments},
            **{("POST", each): self._add_comment for each in comments},
            ("PATCH", rf"{github}/issues/comments/(\d+)"): self._change_comment,
            ("DELETE", rf"{github}/issues/comments/(\d+)"): self._change_comment,
            ("PUT", rf"{gitlab}/merge_requests/\d+/notes/(\d+)"): self._change_comment,
            ("DELETE", rf"{gitlab}/merge_requests/\d+/notes/(\d+)"): self._change_comment,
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
        """A route gives the body, a list to be paged, None for 404, or True if it has replied."""
        self.calls.append(call.path)
        if self.intercept(call):
            return None
        if call.headers["Authorization"] != f"Bearer {TOKEN}" and not (
            call.is_gitlab and call.headers["PRIVATE-TOKEN"] == TOKEN
        ):
            return call.reply(401, {"message": "Bad credentials"})
        for (method, pattern), route in self.routes.items():
            if method == call.command and (found := re.fullmatch(pattern, call.route)):
                with suppress(StopIteration):
                    body = route(call, *(each and unquote(each) for each in found.groups()))
                    if body is True:
                        return True
                    if body is not None:
                        return self._page(call, body) if isinstance(body, list) else call.reply(200, body)
        return call.reply(404, {"message": "Not Found"})

    def _page(self, call, items):
        size, page = min(self.page_size, int(call.query.get("per_page", 20))), int(call.query.get("page", 1))
        last, headers = max(1, -(-len(items) // size)), {}
        if page < last:
            headers["Link"] = f'<{self.url}{call.route}?{urlencode({**call.query, "page": page + 1})}>; rel="next"'
        if call.is_gitlab:
            headers |= {"X_Page": page, "X_Total_Pages": last, "X_Next_Page": page + 1 if page < last else ""}
        return call.reply(200, items[(page - 1) * size : page * size], **headers)

    def _id(self, repository):
        return 1_000_000 + self.repositories.index(repository)

    def _named(self, name):
        return next(each for each in self.repositories if name in (each.path, str(self._id(each))))

    def _branches(self, call, name, branch):
        repository, key = self._named(name), "id" if call.is_gitlab else "sha"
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

    def _github_pull(self, name, pull):
        return {
            "number": pull.number,
            "state": "open" if pull.is_open else "closed",
            "title": pull.title,
            "user": {"login": "ana"},
            "labels": [{"name": label} for label in pull.labels],
            "head": {"ref": pull.branch, "sha": pull.sha},
            "base": {"ref": pull.target, "repo": {"full_name": name}},
            "merged_at": "2026-01-26T19:01:12Z" if pull.merged_as else None,
            "merge_commit_sha": pull.merged_as or None,
        }

    def _github_pulls(self, call, name):
        return [self._github_pull(name, each) for each in self._named(name).pulls if each.is_open]

    def _github_viewer(self, call):
        return {"data": {"viewer": {"databaseId": ACCOUNT}}} if "viewer { databaseId }" in call.body["query"] else None

    def _pull(self, name, number):
        return next(each for each in self._named(name).pulls if each.number == int(number))

    def _requests_of_commit(self, call, name, commit):
        pulls = [each for each in self._named(name).pulls if commit in (each.sha, each.merged_as)]
        return [self._gitlab_request(each) if call.is_gitlab else self._github_pull(name, each) for each in pulls]

    def _comment(self, call, comment):
        author = {"id": comment.author}
        rest = {"author": author, "system": False} if call.is_gitlab else {"user": author}
        return {"id": comment.id, "body": comment.body, **rest}

    def _comments(self, call, name, number):
        found = [self._comment(call, each) for each in self._pull(name, number).comments]
        return found[::-1] if call.is_gitlab and call.query.get("sort") != "asc" else found

    def _refuses_size(self, call):
        limit, status = (1_000_000, 400) if call.is_gitlab else (65_536, 422)
        return len(call.body["body"]) > limit and call.reply(status, {"message": "The body is too long"})

    def comment(self, pull, body, author=ACCOUNT):
        pull.comments.append(Comment(next(self._comment_ids), author, body))
        return pull.comments[-1]

    def _add_comment(self, call, name, number):
        pull, body = self._pull(name, number), call.body["body"]
        return self._refuses_size(call) or call.reply(201, self._comment(call, self.comment(pull, body)))

    def _change_comment(self, call, name, id_):
        pulls = self._named(name).pulls
        pull, comment = next((pull, each) for pull in pulls for each in pull.comments if each.id == int(id_))
        if call.command == "DELETE":
            pull.comments.remove(comment)
            return call.reply(204, b"")
        if self._refuses_size(call):
            return True
        comment.body = call.body["body"]
        return self._comment(call, comment)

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

    def _gitlab_request(self, pull):
        return {
            "id": 5000 + pull.number,
            "iid": pull.number,
            "state": "merged" if pull.merged_as else "opened" if pull.is_open else "closed",
            "title": pull.title,
            "author": {"username": "ana"},
            "labels": pull.labels,
            "source_branch": pull.branch,
            "target_branch": pull.target,
            "sha": pull.sha,
            "merge_commit_sha": None,
            "squash_commit_sha": pull.merged_as or None,
        }

    def _gitlab_merge_requests(self, call, name):
        labels = set(filter(None, call.query.get("labels", "").split(",")))
        found = [self._gitlab_request(each) for each in self._named(name).pulls if labels <= set(each.labels)]
        return [each for each in found if call.query.get("state") in (None, each["state"])]

    def _gitlab_file(self, call, name, path):
        return {"file_path": path} if path in self._named(name).branches.get(call.query["ref"], ()) else None

    def _gitlab_tree(self, call, name):
        return [{"type": "blob"}] if self._named(name).has_directory(call.query["ref"], call.query["path"]) else None

    def _plugin(self, call):
        """Gives the input `rows`, or else one parameter set that shows what it was asked."""
        rows = call.body["input"].get("parameters", {}).get("rows")
        return {"output": {"parameters": [{"asked": json.dumps(call.body, sort_keys=True)}] if rows is None else rows}}
