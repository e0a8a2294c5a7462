"""The variables that each CI gives a job, as its documentation lists them."""

import json


def actions_variables(folder, server, api, repository, event, name="pull_request"):
    file = folder / "event.json"
    file.write_text(json.dumps({"repository": {"full_name": repository, "default_branch": "main"}, **event}))
    return {
        "GITHUB_EVENT_NAME": name,
        "GITHUB_EVENT_PATH": str(file),
        "GITHUB_SERVER_URL": server,
        "GITHUB_API_URL": api,
        "GITHUB_REPOSITORY": repository,
        "GITHUB_RUN_ID": "9001",
        "GITHUB_RUN_NUMBER": "12",
        "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
    }


def pull_request_event(repository, number, head, target="main", source=""):
    sides = {
        "head": {"sha": head, "repo": {"full_name": source or repository}},
        "base": {"ref": target, "repo": {"full_name": repository}},
    }
    return {"pull_request": {"number": number, **sides}}


def gitlab_variables(server, repository, number, head, target="main"):
    return {
        "GITLAB_CI": "true",
        "CI_API_V4_URL": f"{server}/api/v4",
        "CI_PROJECT_PATH": repository,
        "CI_DEFAULT_BRANCH": "main",
        "CI_COMMIT_SHA": head,
        "CI_JOB_URL": f"{server}/{repository}/-/jobs/9001",
        "CI_JOB_TOKEN": "a-job-token",
        "CI_MERGE_REQUEST_IID": str(number),
        "CI_MERGE_REQUEST_EVENT_TYPE": "detached",
        "CI_MERGE_REQUEST_PROJECT_PATH": repository,
        "CI_MERGE_REQUEST_SOURCE_PROJECT_PATH": repository,
        "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": "",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": target,
    }
