"""GitLab's REST API. A project or a group is named by its number or by its full path."""

from typing import Any, NamedTuple

from decisions.forges.client import ServiceFailure
from decisions.forges.forge import Forge, ForgeBranch, ForgeRepository, PullRequest, exactly, segment, texts
from decisions.forges.service import asked_once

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
