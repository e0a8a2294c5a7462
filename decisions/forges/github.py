"""GitHub's REST API, on github.com or GitHub Enterprise."""

from typing import Any
from urllib.parse import quote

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


class GitHubStyle(Forge):
    """The calls that Gitea has in common with GitHub."""

    @checked
    def request_state(self, repository: str, number: int) -> RequestState:
        found = self.client.call("GET", f"repos/{quote(repository)}/pulls/{number}")
        head, target, state = texts([found["head"]["sha"], found["base"]["ref"], found["state"]])
        return RequestState(head, target, state == "open")

    @checked
    def comments(self, repository: str, number: int) -> list[ForgeComment]:
        return [
            ForgeComment(exactly(int, each["id"]), (each["user"] or {}).get("id"), exactly(str, each.get("body") or ""))
            for each in self.client.pages(f"repos/{quote(repository)}/issues/{number}/comments", _FULL_PAGES)
        ]

    @checked
    def add_comment(self, repository: str, number: int, body: str) -> int:
        added = self.client.call("POST", f"repos/{quote(repository)}/issues/{number}/comments", body={"body": body})
        return exactly(int, added["id"])

    def edit_comment(self, repository: str, number: int, comment: int, body: str) -> None:
        self.client.call("PATCH", f"repos/{quote(repository)}/issues/comments/{comment}", body={"body": body})

    def delete_comment(self, repository: str, number: int, comment: int) -> None:
        self.client.call("DELETE", f"repos/{quote(repository)}/issues/comments/{comment}")


class GitHub(GitHubStyle):
    @staticmethod
    def base_of(written: str) -> str:
        base = written.removesuffix("/") or "https://api.github.com"
        host = base.partition("://")[2].partition("/")[0]
        return base if base.endswith("/api/v3") or ".api." in f".{host}" else f"{base}/api/v3"

    @asked_once
    def pull_requests(self, owner: str, name: str) -> list[PullRequest]:
        """The open ones."""
        return list(map(pull_request_of, self.client.pages(f"{repository_path(owner, name)}/pulls", _FULL_PAGES)))

    @asked_once
    def repositories(self, organization: str) -> list[ForgeRepository]:
        return list(map(_repository, self.client.pages(f"orgs/{segment(organization)}/repos", _FULL_PAGES)))

    @asked_once
    def default_branch(self, repository: ForgeRepository) -> ForgeBranch | None:
        found = self.client.find(f"{_path(repository)}/branches/{segment(repository.default_branch)}")
        return None if found is None else _branch(found)

    @asked_once
    def branches(self, repository: ForgeRepository) -> list[ForgeBranch]:
        return list(map(_branch, self.client.pages(f"{_path(repository)}/branches", _FULL_PAGES)))

    @asked_once
    def has_path(self, repository: ForgeRepository, branch: str, path: str) -> bool:
        return self.client.find(f"{_path(repository)}/contents/{quote(path)}", {"ref": branch}) is not None

    @checked
    def own_id(self) -> int:
        """The token of a job or an app may not call `/user`, but GraphQL answers every kind of token."""
        graphql = self.client.at(self.client.base.removesuffix("/v3"))
        found = graphql.call("POST", "graphql", body={"query": "{ viewer { databaseId } }"})
        return exactly(int, found["data"]["viewer"]["databaseId"])

    @checked
    def merged_request(self, repository: str, commit: str) -> int | None:
        merged = {
            exactly(int, each["number"]): [each["merge_commit_sha"]]
            for each in self.client.pages(f"repos/{quote(repository)}/commits/{segment(commit)}/pulls", _FULL_PAGES)
            # In a fork, the list can hold requests of the repository that it was forked from.
            if each["merged_at"] and each["base"]["repo"]["full_name"].lower() == repository.lower()
        }
        return likeliest_request(commit, merged)


def repository_path(owner: str, name: str) -> str:
    return f"repos/{segment(owner)}/{segment(name)}"


def _path(repository: ForgeRepository) -> str:
    return repository_path(repository.organization, repository.name)


def _repository(found: Any) -> ForgeRepository:
    owner, name, ssh_url, https_url, branch = texts(
        [found["owner"]["login"], found["name"], found["ssh_url"], found["clone_url"], found["default_branch"]]
    )
    is_archived, topics = bool(found.get("archived")), texts(found.get("topics"))
    return ForgeRepository(exactly(int, found["id"]), owner, name, ssh_url, https_url, branch, is_archived, topics)


def _branch(found: Any) -> ForgeBranch:
    return ForgeBranch(*texts([found["name"], found["commit"]["sha"]]))


def pull_request_of(found: Any) -> PullRequest:
    head = found["head"]
    title, branch, target, sha = texts([found["title"], head["ref"], found["base"]["ref"], head["sha"]])
    labels = texts([each["name"] for each in found["labels"] or ()])
    return PullRequest(
        exactly(int, found["number"]), title, branch, target, sha, exactly(str, found["user"]["login"]), labels
    )
