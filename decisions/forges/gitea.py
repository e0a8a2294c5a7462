"""The API of Gitea and Forgejo, which is modelled on GitHub's."""

from typing import Any
from urllib.parse import quote

from decisions.forges.forge import ForgeBranch, ForgeRepository, PullRequest, exactly, segment, texts
from decisions.forges.github import GitHubStyle, pull_request_of, repository_path
from decisions.forges.service import asked_once, checked


class Gitea(GitHubStyle):
    @staticmethod
    def base_of(written: str) -> str:
        return f"{written.removesuffix('/')}/api/v1"

    @staticmethod
    def sign_in(token: str) -> dict[str, str]:
        return {"Authorization": f"token {token}"}

    def _first_page(self, path: str, **query: str) -> list[Any]:
        """Argo CD reads no further, and leaves the page's size to the server, where it is 30 by default."""
        return exactly(list, self.client.call("GET", path, {**query, "page": "1"}))

    @asked_once
    def pull_requests(self, owner: str, name: str) -> list[PullRequest]:
        """The open ones."""
        return list(map(pull_request_of, self._first_page(f"{repository_path(owner, name)}/pulls", state="open")))

    @asked_once
    def repositories(self, organization: str) -> list[ForgeRepository]:
        return [_repository(organization, each) for each in self._first_page(f"orgs/{segment(organization)}/repos")]

    @asked_once
    def labels(self, repository: ForgeRepository) -> tuple[str, ...]:
        """Argo CD takes the labels that issues can have, and not the topics."""
        return texts([each["name"] for each in self._first_page(f"{_path(repository)}/labels")])

    @asked_once
    def default_branch(self, repository: ForgeRepository) -> ForgeBranch | None:
        found = self.client.find(f"{_path(repository)}/branches/{quote(repository.default_branch)}")
        return None if found is None else _branch(found)

    @asked_once
    def branches(self, repository: ForgeRepository) -> list[ForgeBranch]:
        # An empty repository gives null.
        return list(map(_branch, self.client.call("GET", f"{_path(repository)}/branches", {"page": "1"}) or ()))

    @asked_once
    def has_path(self, repository: ForgeRepository, branch: str, path: str) -> bool:
        found = self.client.find(f"{_path(repository)}/contents/{quote(path.removeprefix('/'))}", {"ref": branch})
        return found is not None

    @checked
    def own_id(self) -> int:
        return exactly(int, self.client.call("GET", "user")["id"])

    @checked
    def merged_request(self, repository: str, commit: str) -> int | None:
        path = f"repos/{quote(repository)}"
        # The second call takes only a whole hash, and its 404 would hide that the token cannot see the repository.
        whole = self.client.call("GET", f"{path}/git/commits/{segment(commit)}", {"stat": "false", "files": "false"})
        found = self.client.find(f"{path}/commits/{segment(whole['sha'])}/pull")
        return None if found is None else exactly(int, found["number"])

    @checked
    def page_of_run(self, repository: str, run_id: str) -> str:
        """Its address has the run's number in some versions, and its id in others."""
        found = self.client.call("GET", f"repos/{quote(repository)}/actions/runs/{segment(run_id)}")
        return exactly(str, found["html_url"])


def _path(repository: ForgeRepository) -> str:
    return repository_path(repository.organization, repository.name)


def _repository(organization: str, found: Any) -> ForgeRepository:
    """For HTTPS, Argo CD takes the web page's address, which has no `.git`."""
    name, ssh_url, https_url, branch = texts([found[key] for key in ("name", "ssh_url", "html_url", "default_branch")])
    is_archived = bool(found.get("archived"))
    return ForgeRepository(exactly(int, found["id"]), organization, name, ssh_url, https_url, branch, is_archived)


def _branch(found: Any) -> ForgeBranch:
    return ForgeBranch(*texts([found["name"], found["commit"]["id"]]))
