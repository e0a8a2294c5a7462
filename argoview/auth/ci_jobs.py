"""Accepts the OIDC token that GitHub Actions or GitLab CI gives a job, if `ciJobs` in the instances file lists it."""

import base64
import logging
import time
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import orjson
from django.conf import settings

from argoview.auth.issuer_keys import KeysUnavailable, keys_of
from argoview.auth.oidc import CLOCK_SKEW_SECONDS
from inventory.argocd.rbac.identity import Identity
from inventory.formats.documents import InputError
from inventory.kube.objects import Object, text_at
from inventory.sources.config import ListedJobs, ListedRepository, current_config

log = logging.getLogger(__name__)

_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512")
# One text for both, so that a forged token does not show which issuers are listed.
_NOT_SIGNED = "it is not signed by an issuer that ciJobs lists"


class JobRefused(Exception):
    """The message is for the job's log. It may quote a verified token, and never the list."""

    def __init__(self, reason: str, status: int = 401) -> None:
        super().__init__(f"The CI job's token {'is refused' if status == 401 else 'cannot be checked'}: {reason}.")
        self.status = status


class JobOrigin(NamedTuple):
    repository: str
    repository_id: str
    owner_id: str
    event: str


# The claims that hold those fields, on GitHub and on GitLab.
_CLAIM_NAMES = (
    JobOrigin("repository", "repository_id", "repository_owner_id", "event_name"),
    JobOrigin("project_path", "project_id", "namespace_id", "pipeline_source"),
)


def _unverified(token: str, part: int) -> Object:
    try:
        found = orjson.loads(base64.urlsafe_b64decode(token.split(".")[part] + "=="))
    except (ValueError, IndexError):
        return {}
    return found if isinstance(found, dict) else {}


def _origin(claims: Object) -> JobOrigin | None:
    names = next((each for each in _CLAIM_NAMES if each.repository in claims), None)
    return names and JobOrigin(*(text_at(claims, name) for name in names))


def is_job_token(token: str) -> bool:
    """Tells a job's token from a person's that a proxy passes on. The issuer cannot: GitLab gives both."""
    return _origin(_unverified(token, 1)) is not None


def _entries_of(issuer: str) -> list[ListedJobs]:
    try:
        return [each for each in current_config().ci_jobs if each.issuer == issuer.rstrip("/")]
    except InputError as error:
        log.warning("a CI job's token cannot be checked: %s", error)
        raise JobRefused("the server's instances file is not valid; its log says why", 503) from None


def _verified_claims(token: str, entry: ListedJobs) -> Object:
    # These are imported late, since a server that no job asks can spare their memory.
    from joserfc import jwk, jws, jwt
    from joserfc.errors import JoseError

    header = _unverified(token, 0)
    if header.get("alg") not in _ALGORITHMS:
        raise JobRefused(_NOT_SIGNED)
    try:
        key: Any = keys_of(entry.issuer, entry.ca_file).find(text_at(header, "kid"))
    except KeysUnavailable:
        raise JobRefused("the server cannot fetch its issuer's keys; its log says why", 503) from None
    if key is None:
        raise JobRefused(_NOT_SIGNED)
    registry = jws.JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
    try:
        return jwt.decode(token, jwk.import_key(key), registry=registry).claims
    except (JoseError, ValueError, TypeError, KeyError):
        raise JobRefused(_NOT_SIGNED) from None


def _check_times(claims: Object) -> None:
    now, start, end = time.time(), claims.get("nbf", 0), claims.get("exp")
    if not isinstance(end, int | float) or not now < end + CLOCK_SKEW_SECONDS:
        raise JobRefused("it has expired")
    if not isinstance(start, int | float) or not start - CLOCK_SKEW_SECONDS <= now:
        raise JobRefused("it is not valid yet; check the server's clock")


def _covers(listed: ListedRepository, job: JobOrigin) -> bool:
    owner, _, name = job.repository.lower().rpartition("/")
    return (
        owner == listed.owner
        and fnmatchcase(name, listed.name)
        and listed.owner_id in ("", job.owner_id)
        and listed.repository_id in ("", job.repository_id)
    )


def _audiences(claims: Object) -> list[str]:
    written = claims.get("aud")
    return [each.rstrip("/") for each in (written if isinstance(written, list) else [written]) if isinstance(each, str)]


def identity_of(token: str) -> Identity:
    """Verifies a job's token, and returns the user and groups of the first entry that accepts it."""
    entries = _entries_of(text_at(_unverified(token, 1), "iss"))
    if not entries:
        raise JobRefused(_NOT_SIGNED)
    claims = _verified_claims(token, next((each for each in entries if each.ca_file), entries[0]))
    _check_times(claims)
    job = _origin(claims) or JobOrigin("", "", "", "")
    # In a merge request's pipeline, GitLab's `project_path` is the source project, wherever the job runs.
    if claims.get("job_project_path", job.repository) != job.repository:
        raise JobRefused(f"the job runs in another project than {job.repository}, whose merge request it is for")
    entries = [each for each in entries if any(_covers(listed, job) for listed in each.repositories)]
    if not entries:
        raise JobRefused(f"ciJobs does not list {job.repository} (id {job.repository_id}, owner's id {job.owner_id})")
    audiences = list(filter(None, _audiences(claims)))
    entries = [each for each in entries if (each.audience or settings.ARGOVIEW_URL) in audiences]
    if not entries:
        found = ", ".join(audiences)
        raise JobRefused(f"its audience is `{found}`, and must be the server's ARGOVIEW_URL or the one in ciJobs")
    entries = [each for each in entries if job.event in each.events]
    if not entries:
        raise JobRefused(f"ciJobs does not list the event `{job.event}` for {job.repository}")
    return Identity(entries[0].user, entries[0].groups)
