"""Tells a pull request of a plan or a rollout. A failure here is a warning, and never changes the exit code."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from argoview.cli import console
from argoview.cli.ci_forge import forge_of
from argoview.cli.ci_job import CiJob, JobRequest, comment_name, current_job, plan_url
from argoview.cli.commits import holds, own_request
from argoview.cli.output.comment_body import CommentMarker, digest
from argoview.cli.output.markdown import as_markdown
from argoview.cli.output.markdown_text import code_span, link
from argoview.cli.output.summary import add_to_summary
from argoview.cli.own_comments import OwnComments, Superseded
from decisions.base.errors import EvaluationStopped, Unknown
from decisions.forges.client import GATEWAY_FAILURES, ServiceFailure
from decisions.forges.forge import Forge
from decisions.forges.gitea import Gitea
from decisions.git.checkouts import Checkout
from decisions.plan import gate
from decisions.plan.model import NO_INSTANCE
from decisions.plan.reply import PlanReply

_CIS = "GitHub Actions, GitLab CI, Gitea or Forgejo"
_NO_PLAN = (
    "### ⚠️ This commit could not be planned\n\nIt may delete something. The job's log says why there is no plan.\n"
)
_EFFECTS = (
    *("reached", "changes", "resources", "collateral", "decisions", "violations", "removed"),
    *("errors", "findings", "problems"),
)


def _attempt(write: Callable[[], str]) -> None:
    """`write` says what it did. It reads before it writes, so a repeat after a lost reply adds no second comment."""
    try:
        try:
            console.say(write())
        except ServiceFailure as failure:
            if failure.status not in GATEWAY_FAILURES:
                raise
            console.say(write())
    except Superseded as reason:
        console.say(f"The comment is left as it is: {reason}.")
    except EvaluationStopped as problem:
        console.say(f"warning: the comment was not written: {problem}")


def _page_of(job: CiJob, forge: Forge) -> str:
    if isinstance(forge, Gitea) and job.run_id:
        with suppress(ServiceFailure):  # older versions lack the route
            return forge.page_of_run(job.repository, job.run_id)
    return job.url


def _reaches_nothing(reply: PlanReply) -> bool:
    return not any(map(reply.get, _EFFECTS)) and all(each["code"] == NO_INSTANCE.code for each in reply["doubts"])


class JobReport:
    """Puts a plan into the job's summary and, if that is asked for, into the request's comment."""

    def __init__(
        self, wants_comment: bool, options: Mapping[str, Sequence[str] | None], checkout: Checkout | None
    ) -> None:
        """`options` are those that choose what is planned. Jobs that differ in them each have a comment."""
        self._wants_comment, self._checkout = wants_comment, checkout
        self._options = [(option, value) for option, values in options.items() for value in values or ()]

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        """If no plan comes of the block, an older one must not look current."""
        try:
            yield
        except BaseException:
            add_to_summary(lambda limit: _NO_PLAN)
            self._comment(self._put_failure)
            raise

    def publish(self, reply: PlanReply, fail_on: gate.FailOn | None, to_accept: Sequence[str]) -> None:
        status, why = gate.exit_status(reply, fail_on)
        verdict = f"**The job fails:** {why}." if status else "The gate passes." if fail_on else ""

        def put(comments: OwnComments, request: JobRequest, page: str) -> str:
            if self._checkout and own_request(self._checkout) and not holds(self._checkout, request):
                self._put_failure(comments, request, page)
                raise Unknown(f"what was planned lacks the request's commit {request.head[:12]}; check that one out")
            url = plan_url() or page
            plan = f"{self._first_line(request, page)} {verdict}\n\n{as_markdown(reply, to_accept, whole_plan_url=url)}"
            marker = self._marker(request)._replace(instances=digest(ascii(sorted(reply["instances"]))))
            if comments.put_plan(request, marker, plan, url, may_add=bool(status) or not _reaches_nothing(reply)):
                return f"The comment on request {request.number} has this plan."
            return "The change reaches nothing, so there is no comment."

        add_to_summary(lambda limit: as_markdown(reply, to_accept, limit, plan_url()))
        self._comment(put)

    def _marker(self, request: JobRequest) -> CommentMarker:
        options = digest(*(f"{option}={value}" for option, value in self._options))
        return CommentMarker(digest(comment_name()), options, commit=request.head)

    def _first_line(self, request: JobRequest, page: str) -> str:
        """Each forge shortens a bare hash, and links it."""
        names = [comment_name(), *(value for option, value in self._options if option in ("instance", "root"))]
        scope = ", ".join(code_span(each[:100]) for each in names[:10] if each)
        return (
            f"{link('argoview plan', plan_url() or page)} of {request.head} into {code_span(request.target_branch)}"
            + (f", for {scope}." if scope else ".")
        )

    def _put_failure(self, comments: OwnComments, request: JobRequest, page: str) -> str:
        notice = f"{link('argoview plan', page)} of {request.head}\n\n{_NO_PLAN}"
        comments.put_failure(request, self._marker(request), notice)
        return f"The comment on request {request.number} says that this commit has no plan."

    def _comment(self, put: Callable[[OwnComments, JobRequest, str], str]) -> None:
        def write() -> str:
            job = current_job()
            if not job or not job.request:
                raise Unknown(f"--comment works only in the job of a pull or merge request, on {_CIS}")
            if job.request.is_queued:
                return "This job is a merge queue's, so the request's comment is left as it is."
            forge = forge_of(job)
            return put(OwnComments(forge, job.repository, job.request.number), job.request, _page_of(job, forge))

        if self._wants_comment:
            _attempt(write)


def comment_on_rollout(commit: str, markdown: str) -> None:
    """Puts the rollout below the plan, in the comment of the merged request that brought this commit."""

    def write() -> str:
        if not (job := current_job()):
            raise Unknown(f"--comment works only in a job of {_CIS}")
        forge = forge_of(job)
        if (number := forge.merged_request(job.repository, commit)) is None:
            return f"No merged request of {job.repository} brought {commit[:12]}, so there is no comment."
        OwnComments(forge, job.repository, number).put_rollout(digest(comment_name()), markdown, _page_of(job, forge))
        return f"The comment on request {number} has this rollout."

    _attempt(write)
