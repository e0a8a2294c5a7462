"""GitLab's REST API. A project or a group is named by its number or by its full path."""

from typing import Any, NamedTuple

from decisions.forges.client import ServiceFailure
from decisions.forges.forge import (
    Forge,
    ForgeBranch,
    ForgeComment,
    ForgeRepository,
    PullRequest,
    RequestState,
    exactly,
    likeliest_request,
    segment,
    texts,
)
from decisions.forges.service import asked_once, checked

_FULL_PAGES = {"per_page": "100"}


class GroupScope(NamedTuple):
    """Which of a group's projects to list."""

    subgroups: bool
    shared: bool
    archived: bool
    topic: str


class GitLab(Forge):
    @staticmethod
    def base_of(written: str) -> str:
        return f"{(written or 'https://gitlab.com').removesuffix('/').removesuffix('/api/v4')}/api/v4"

    @staticmethod
    def sign_in(token: str) -> dict[str, str]:
        return {"PRIVATE-TOKEN": token}

    @asked_once
    def pull_requests(self, project: str, state: str, labels: tuple[str, ...]) -> list[PullRequest]:
        """Without a state, GitLab also lists those that are closed or merged."""
        query = {key: value for key, value in (("state", state), ("labels", ",".join(labels))) if value}
        found = self.client.pages(f"projects/{segment(project)}/merge_requests", _FULL_PAGES | query)
        return list(map(_merge_request, found))

    @asked_once
    def repositories(self, group: str, scope: GroupScope) -> list[ForgeRepository]:
        query = {
            "include_subgroups": str(scope.subgroups).lower(),
            "with_shared": str(scope.shared).lower(),
            "topic": scope.topic,
            **({"archived": "true"} if scope.archived else {}),
        }
        return list(map(_project, self.client.pages(f"groups/{segment(group)}/projects", _FULL_PAGES | query)))

    @asked_once
    def default_branch(self, repository: ForgeRepository) -> ForgeBranch | None:
        found = self.client.find(f"{_path(repository)}/branches/{segment(repository.default_branch)}")
        return None if found is None else _branch(found)

    @asked_once
    def branches(self, repository: ForgeRepository) -> list[ForgeBranch]:
        try:
            return list(map(_branch, self.client.pages(f"{_path(repository)}/branches", _FULL_PAGES)))
        except ServiceFailure as failure:
            if failure.status != 404:  # which a project without a repository gives
                raise
        return []

    @asked_once
    def has_path(self, repository: ForgeRepository, branch: str, path: str) -> bool:
        return (
            self.client.find(f"{_path(repository)}/files/{segment(path)}", {"ref": branch}) is not None
            or self.client.find(f"{_path(repository)}/tree", {"path": path, "ref": branch}) is not None
        )

    @checked
    def own_id(self) -> int:
        return exactly(int, self.client.call("GET", "user")["id"])

    @checked
    def request_state(self, repository: str, number: int) -> RequestState:
        found = self.client.call("GET", _request_path(repository, number))
        head, target, state = texts([found["sha"], found["target_branch"], found["state"]])
        return RequestState(head, target, state == "opened")

    @checked
    def merged_request(self, repository: str, commit: str) -> int | None:
        path = f"projects/{segment(repository)}/repository/commits/{segment(commit)}/merge_requests"
        merged = {
            exactly(int, each["iid"]): [each.get(key) for key in ("merge_commit_sha", "squash_commit_sha", "sha")]
            for each in self.client.pages(path, _FULL_PAGES)
            if each["state"] == "merged"
        }
        return likeliest_request(commit, merged)

    @checked
    def comments(self, repository: str, number: int) -> list[ForgeComment]:
        # Oldest first, so that a note that is added meanwhile moves none to another page.
        query = _FULL_PAGES | {"order_by": "created_at", "sort": "asc"}
        return [
            ForgeComment(exactly(int, each["id"]), (each["author"] or {}).get("id"), exactly(str, each["body"]))
            for each in self.client.pages(f"{_request_path(repository, number)}/notes", query)
            if not each["system"]
        ]

    @checked
    def add_comment(self, repository: str, number: int, body: str) -> int:
        added = self.client.call("POST", f"{_request_path(repository, number)}/notes", body={"body": body})
        return exactly(int, added["id"])

    def edit_comment(self, repository: str, number: int, comment: int, body: str) -> None:
        self.client.call("PUT", f"{_request_path(repository, number)}/notes/{comment}", body={"body": body})

    def delete_comment(self, repository: str, number: int, comment: int) -> None:
        self.client.call("DELETE", f"{_request_path(repository, number)}/notes/{comment}")


def _request_path(project: str, number: int) -> str:
    return f"projects/{segment(project)}/merge_requests/{number}"


def _path(repository: ForgeRepository) -> str:
    return f"projects/{repository.id}/repository"


def _branch(found: Any) -> ForgeBranch:
    return ForgeBranch(*texts([found["name"], found["commit"]["id"]]))


def _merge_request(found: Any) -> PullRequest:
    title, branch, target, sha = texts(
        [found["title"], found["source_branch"], found["target_branch"], found["sha"] or ""]
    )
    author = exactly(str, found["author"]["username"])
    return PullRequest(exactly(int, found["iid"]), title, branch, target, sha, author, texts(found["labels"]))


def _project(found: Any) -> ForgeRepository:
    group, name, ssh_url, https_url = texts(
        [found["namespace"]["full_path"], found["path"], found["ssh_url_to_repo"], found["http_url_to_repo"]]
    )
    branch, topics = (
        exactly(str, found.get("default_branch") or ""),
        texts(found.get("topics") or found.get("tag_list")),
    )
    return ForgeRepository(
        exactly(int, found["id"]), group, name, ssh_url, https_url, branch, bool(found.get("archived")), topics
    )
