"""Reads what GitHub Actions, Gitea's and Forgejo's Actions, and GitLab CI tell a job."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import orjson

from inventory.argocd.repositories import repository_key
from inventory.kube.objects import dig, text_at

ForgeName = Literal["GitHub", "GitLab", "Gitea"]

OWN_TOKEN = "ARGOVIEW_COMMENT_TOKEN"
_USUAL_TOKENS = {
    "GitHub": ("GITHUB_TOKEN", "GH_TOKEN"),
    "GitLab": ("GITLAB_TOKEN",),
    "Gitea": ("GITEA_TOKEN", "FORGEJO_TOKEN", "GITHUB_TOKEN"),
}


@dataclass(frozen=True)
class JobRequest:
    """A pull or merge request, as it was when the job was started."""

    number: int  # 0 in GitHub's merge queue
    target_branch: str
    head: str
    merge: str = ""  # the forge's own merge of it, if the job runs on that
    is_from_fork: bool = False
    is_queued: bool = False  # in a merge queue or train, whose commit also holds the requests ahead of it
    starts_on_base: bool = False  # the job's checkout is the base, unless it asks for another


@dataclass(frozen=True)
class CiJob:
    forge: ForgeName
    api: str
    repository: str  # its path, such as `acme/fleet`; of a request, the one that it is to be merged into
    default_branch: str
    url: str
    request: JobRequest | None
    fork: str = ""  # where GitLab runs a fork's job
    run_id: str = ""

    def belongs_to(self, urls: Iterable[str]) -> bool:
        """A job may check out another repository than its own."""
        paths = tuple(f"/{each.lower()}" for each in (self.repository, self.fork) if each)
        return not paths or any(repository_key(each).endswith(paths) for each in urls)

    @property
    def token_variable(self) -> str:
        """The name of the variable that holds the token for comments; empty if none does."""
        return next((name for name in (OWN_TOKEN, *_USUAL_TOKENS[self.forge]) if _variable(name)), "")


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _of_actions(name: str) -> str:
    """Gitea uses GitHub's names. Forgejo has its own too."""
    return _variable(f"FORGEJO_{name}") or _variable(f"GITHUB_{name}")


def _commit(text: str) -> str:
    return text if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", text) else ""


def _actions_request(event: Any) -> JobRequest | None:
    if target := text_at(event, "merge_group", "base_ref"):
        head = text_at(event, "merge_group", "head_sha")
        return JobRequest(0, target.removeprefix("refs/heads/"), head, is_queued=True)
    pull = dig(event, "pull_request")
    number, head = dig(pull, "number"), _commit(text_at(pull, "head", "sha"))
    if not isinstance(number, int) or not head:
        return None
    starts_on_base = _of_actions("EVENT_NAME") == "pull_request_target"
    return JobRequest(
        number,
        text_at(pull, "base", "ref"),
        head,
        merge="" if starts_on_base else _of_actions("SHA"),
        is_from_fork=text_at(pull, "head", "repo", "full_name") != text_at(pull, "base", "repo", "full_name"),
        starts_on_base=starts_on_base,
    )


def _actions_job() -> CiJob:
    try:
        event = orjson.loads(Path(_of_actions("EVENT_PATH")).read_bytes())
    except (OSError, orjson.JSONDecodeError):
        event = None
    api, server = _of_actions("API_URL").rstrip("/"), _of_actions("SERVER_URL").rstrip("/")
    is_gitea = bool(_variable("GITEA_ACTIONS") or _variable("FORGEJO_ACTIONS")) or api.endswith("/api/v1")
    repository = _of_actions("REPOSITORY") or text_at(event, "repository", "full_name")
    run = _of_actions("RUN_NUMBER" if is_gitea else "RUN_ID")
    return CiJob(
        "Gitea" if is_gitea else "GitHub",
        api,
        repository,
        text_at(event, "repository", "default_branch"),
        f"{server}/{repository}/actions/runs/{run}" if server and run else "",
        _actions_request(event),
        run_id=_of_actions("RUN_ID"),
    )


def _gitlab_request() -> JobRequest | None:
    def of_request(name: str) -> str:
        return _variable(f"CI_MERGE_REQUEST_{name}")

    # The first is set only where the job runs on a merge, as in a merged results pipeline.
    head = _commit(of_request("SOURCE_BRANCH_SHA") or _variable("CI_COMMIT_SHA"))
    if not of_request("IID").isdecimal() or not head:
        return None
    return JobRequest(
        int(of_request("IID")),
        of_request("TARGET_BRANCH_NAME"),
        head,
        merge=_variable("CI_COMMIT_SHA"),
        is_from_fork=of_request("SOURCE_PROJECT_PATH") not in ("", of_request("PROJECT_PATH")),
        is_queued=of_request("EVENT_TYPE") == "merge_train",
    )


def _gitlab_job() -> CiJob:
    own = _variable("CI_PROJECT_PATH")
    repository = _variable("CI_MERGE_REQUEST_PROJECT_PATH") or own
    return CiJob(
        "GitLab",
        _variable("CI_API_V4_URL").rstrip("/"),
        repository,
        _variable("CI_DEFAULT_BRANCH"),
        _variable("CI_JOB_URL"),
        _gitlab_request(),
        fork=own if own != repository else "",
    )


def current_job() -> CiJob | None:
    if _of_actions("EVENT_PATH"):
        return _actions_job()
    return _gitlab_job() if _variable("GITLAB_CI") or _variable("CI_DEFAULT_BRANCH") else None


def summary_file() -> Path | None:
    return Path(name) if (name := _of_actions("STEP_SUMMARY")) else None


def plan_url() -> str:
    """Where the job keeps the whole plan, if it says so."""
    return _variable("ARGOVIEW_PLAN_URL")


def comment_name() -> str:
    """Tells apart the comments of jobs whose options are the same."""
    return _variable("ARGOVIEW_COMMENT_NAME")
