"""Names what causes a problem, and tells which Applications share that cause."""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

import orjson

from inventory.argocd.application import SpecSummary, Status
from inventory.argocd.problems import OF_HEALTH, Problem
from inventory.argocd.repositories import address_key
from inventory.argocd.resources import Packed, ResourceState, ResourceType
from inventory.argocd.syncs import MAX_MESSAGE_LENGTH
from inventory.wording import some_of

_RESOURCES_NAMED = 3
_CLUSTER = re.compile(r'failed to get cluster (?:info for|version for cluster) "([^"]+)"')
_WEBHOOK = re.compile(r'failed calling webhook "([^"]+)"')
_REPO_SERVER = re.compile(r"code = Unavailable desc = (?:connection error|name resolver|dns:|last connection)")
_FETCHING = re.compile(r"failed to list refs|`git fetch |error fetching chart|failed to get index")
_NO_ANSWER = re.compile(r"connection refused|no such host|i/o timeout|no route to host|network is unreachable")
_HOST = re.compile(r'(?:Get|Post|Head) "\w+://(?:[^"/]*@)?([^"/]+)|dial tcp:? (?:lookup )?([^\s:]+(?::\d+)?)')
_SOURCE = re.compile(r"for source (\d{1,4}) of \d")
_PREAMBLE = re.compile(r"^(?:.*?rpc error: code = \w+ desc = )+(?:Manifest generation error \(cached\): )?", re.DOTALL)
_NAMESPACE = re.compile(r"namespace '[^']*'")
_WORD = re.compile(r"[\w.-]*\w")
# Commits, UUIDs, addresses, times and counts. A short number inside a name, as in `db-2`, is part of that name.
_VOLATILE = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{7,}|[\d.TZ-]+")
_NOT_REPORTED = (
    "The resource is not known: Argo CD 3 gives the health of resources only through its API. Add that API's URL "
    "to the instance, under the key argocd"
)


class StuckApp(NamedTuple):
    instance: str
    name: str
    namespace: str
    outline: SpecSummary
    status: Status
    resources: Sequence[Sequence[str]]  # packed, as four columns


class _Cause(NamedTuple):
    reason: str
    key: object = None  # equal for the apps that share it; None if too little is known to tell


def _general(text: str, app: StuckApp) -> str:
    """Leaves out of a message what differs between apps, and between two tries."""
    own = {app.name, app.outline["destination_namespace"], app.outline["destination_name"]}
    own.update(part for source in app.outline["sources"] for part in source["path"].split("/"))
    return _WORD.sub(lambda word: "*" if word[0] in own or _VOLATILE.fullmatch(word[0]) else word[0], text)


def _repositories(app: StuckApp) -> list[str]:
    return [address_key(each["repo"]) for each in app.outline["sources"]]


def _family(app: StuckApp) -> object:
    """Two apps with the same symptom are taken to share its cause only if they deploy the same thing."""
    return app.outline["appset"] or [(each["repo"], each["path"], each["chart"]) for each in app.outline["sources"]]


def _outage(message: str, app: StuckApp) -> _Cause | None:
    """Recognises a service that fails for every app that needs it."""
    error = message.rpartition(": ")[2]
    if found := _CLUSTER.search(message):
        return _Cause(f"Argo CD cannot read the cluster {found[1]}: {error}", ("cluster", found[1]))
    if found := _WEBHOOK.search(message):
        cluster = app.outline["destination_server"] or app.outline["destination_name"]
        return _Cause(f"The webhook {found[1]} on {cluster} fails: {error}", ("webhook", found[1], cluster))
    if _REPO_SERVER.search(message):
        return _Cause("Argo CD cannot reach its repo server", "repo server")
    if not _FETCHING.search(message):
        return None
    if (silence := _NO_ANSWER.search(message)) and (found := _HOST.search(message)):
        host = found[1] or found[2]
        return _Cause(f"Argo CD cannot reach the repositories on {host}: {silence[0]}", ("host", host))
    # A message such as "authentication required" does not name the repository.
    repositories = _repositories(app)
    if found := _SOURCE.search(message):
        repositories = repositories[int(found[1]) - 1 : int(found[1])] or repositories
    said = _PREAMBLE.sub("", message)
    return _Cause(f"Argo CD cannot fetch {' or '.join(repositories)}: {said}", (repositories, _general(error, app)))


def _of_comparison(message: str, app: StuckApp) -> _Cause:
    condition = next((each["type"] for each in app.status["conditions"] if each["message"] == message), "")
    if not message:
        return _Cause("Its sync status is Unknown, and Argo CD gives no reason")
    if condition == "InvalidSpecError":
        return _Cause(f"{condition}: {message}", _NAMESPACE.sub("", message))
    said = _PREAMBLE.sub("", message)
    return _outage(message, app) or _Cause(f"{condition}: {said}", (_repositories(app), _general(said, app)))


def _resources_that_are(word: str, app: StuckApp) -> str:
    """Names the resources with that health or sync status."""
    rows = (Packed(*row) for row in zip(*app.resources, strict=True) if word in row[3])
    names = [
        f"{ResourceType.unpack(each.type).kind} {each.name}"
        for each in rows
        if not ResourceState.unpack(each.state).hook
    ]
    verb = "is" if len(names) == 1 else "are"
    return f"{some_of(names, most=_RESOURCES_NAMED)} {verb} {word}" if names else ""


def _of_state(word: str, message: str, app: StuckApp) -> _Cause:
    if reason := _resources_that_are(word, app) or message:
        return _Cause(reason, (_family(app), reason, _general(message, app)))
    is_hidden = word != "OutOfSync" and app.status["health_hidden"]
    return _Cause(_NOT_REPORTED if is_hidden else "Argo CD names no resource")


def _cause(problem: Problem, app: StuckApp) -> _Cause:
    message = problem.message[:MAX_MESSAGE_LENGTH]
    if problem.name == "comparison-error":
        return _of_comparison(problem.message, app)
    if problem.name == "not-reconciled":
        what = "its new spec" if app.status["sync"] else "it"
        return _Cause(
            f"Argo CD has not looked at {what}. Check that a controller serves {app.namespace}", app.namespace
        )
    if problem.name == "missing" and app.status.get("never_synced") and not app.outline.get("auto_sync", True):
        return _Cause("It has never been synced, and has no automatic sync", _family(app))
    if problem.name == "out-of-sync":
        return _of_state("OutOfSync", "", app)
    if problem.name in OF_HEALTH.values():
        return _of_state(app.status["health"], message, app)
    if not message:
        return _Cause("")
    return _outage(message, app) or _Cause(message, (_family(app), _general(message, app)))


def with_cause(problem: Problem, app: StuckApp) -> Problem:
    reason, key = _cause(problem, app)
    whole = orjson.dumps([app.instance, problem.name, key])
    cause = "" if key is None else hashlib.blake2b(whole, digest_size=8).hexdigest()
    return problem._replace(cause=cause, reason=reason[:MAX_MESSAGE_LENGTH])
