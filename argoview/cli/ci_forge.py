"""The forge that a CI job runs on, with the job's token. The token goes only to the job's own API address."""

from argoview.cli.ci_job import OWN_TOKEN, CiJob
from decisions.base.errors import Unknown
from decisions.forges.answers import PlanAnswers
from decisions.forges.client import Allowance, Remedies, ServiceClient
from decisions.forges.forge import Forge
from decisions.forges.gitea import Gitea
from decisions.forges.github import GitHub
from decisions.forges.gitlab import GitLab
from inventory.secrets.credentials import SecretPlace, UrlCredential

_SECONDS, _LONGEST_WAIT = 180, 60  # a rate limit mostly asks for a minute
_FORGES: dict[str, type[Forge]] = {"GitHub": GitHub, "GitLab": GitLab, "Gitea": Gitea}
_TOKENS = {
    "GitHub": "`${{ github.token }}`, in a job with the permission `pull-requests: write`",
    "GitLab": "an access token with the scope `api` and at least the role Reporter. `CI_JOB_TOKEN` cannot write notes",
    "Gitea": "`${{ github.token }}`, or to one with the scopes `read:user`, `read:repository` and `write:issue`",
}


def forge_of(job: CiJob) -> Forge:
    """Raises Unknown if the job lacks the address or a token."""
    remedy = f"set {job.token_variable or OWN_TOKEN} to {_TOKENS[job.forge]}"
    if job.request and job.request.is_from_fork and not job.request.starts_on_base:
        remedy = f"a fork's job usually gets no token that may write. If this one should, {remedy}"
    if not job.token_variable:
        raise Unknown(f"the job has no token; {remedy}")
    if not job.api.startswith(("https://", "http://")) or not job.repository:
        variables = (
            "CI_API_V4_URL and CI_PROJECT_PATH" if job.forge == "GitLab" else "GITHUB_API_URL and GITHUB_REPOSITORY"
        )
        raise Unknown(f"the job does not name its API and repository; pass {variables} on to argoview")
    kind = _FORGES[job.forge]
    # GitHub Enterprise has GraphQL beside `/api/v3`.
    credential = UrlCredential(job.api.removesuffix("/v3"), SecretPlace(job.token_variable))
    allowance = Allowance(_SECONDS, "run the job again", _LONGEST_WAIT)
    remedies = Remedies(dict.fromkeys((401, 403, 404), remedy), "name its CA's file in REQUESTS_CA_BUNDLE")
    return kind(ServiceClient(job.api, credential, kind.sign_in, allowance, remedies), PlanAnswers(None))
