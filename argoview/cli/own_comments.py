"""Finds argoview's comments on one request, and keeps one for each job. No forge has a lock or a conditional write."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from argoview.cli.ci_job import JobRequest
from argoview.cli.output.comment_body import CommentMarker, body_of, has_rollout, marker_of, with_rollout
from decisions.forges.client import ServiceFailure
from decisions.forges.forge import Forge


class OwnComment(NamedTuple):
    id: int
    marker: CommentMarker
    body: str


class Superseded(Exception):
    """The request has moved on since the job was started. The message says how."""


class OwnComments:
    def __init__(self, forge: Forge, repository: str, number: int) -> None:
        self._forge, self._where = forge, (repository, number)

    @cached_property
    def _own_id(self) -> int:
        return self._forge.own_id()

    def _listed(self, is_wanted: Callable[[CommentMarker], bool]) -> list[OwnComment]:
        """Oldest first. Anyone can write a marker, so the author must be the token's account too."""
        return sorted(
            OwnComment(each.id, marker, each.body)
            for each in self._forge.comments(*self._where)
            if (marker := marker_of(each.body)) and is_wanted(marker) and each.author_id == self._own_id
        )

    def _require_current(self, request: JobRequest) -> None:
        """Asks the forge, since after a force-push git cannot tell which commit is newer."""
        now = self._forge.request_state(*self._where)
        if not now.is_open:
            raise Superseded("the request is merged or closed")
        if now.head_sha != request.head:
            raise Superseded(f"this job is for {request.head[:12]}, and the request is now at {now.head_sha[:12]}")
        if now.target_branch != request.target_branch:
            raise Superseded(f"this job is for a merge into `{request.target_branch}`, which is no longer the target")

    def _delete(self, comment: int) -> None:
        try:
            self._forge.delete_comment(*self._where, comment)
        except ServiceFailure as failure:
            if failure.status != 404:  # another job was first
                raise

    def _add(self, marker: CommentMarker, body: str, replace: Callable[[OwnComment], None]) -> None:
        """Of two jobs that add one at the same time, the later moves its text to the other's."""
        added = self._forge.add_comment(*self._where, body)
        same = self._listed(lambda each: each[:3] == marker[:3])
        if same and same[0].id < added:
            try:
                replace(same[0])
            except Superseded:
                self._delete(added)
                raise
            self._delete(added)

    def _put(self, request: JobRequest, marker: CommentMarker, body: str, old: OwnComment | None) -> None:
        self._require_current(request)
        if old is None:
            self._add(marker, body, lambda first: self._put(request, marker, body, first))
        elif old.body != body:
            self._forge.edit_comment(*self._where, old.id, body)

    def put_plan(self, request: JobRequest, marker: CommentMarker, plan: str, url: str, may_add: bool) -> bool:
        """False if there is no comment, and none was added. Raises Superseded."""
        alike = self._listed(lambda each: each[:2] == marker[:2])
        own = [each for each in alike if each.marker.instances == marker.instances]
        # A plan of this commit for other instances is another job's, though its options are the same.
        spare = [each for each in alike if each.marker.commit != marker.commit or not each.marker.instances]
        old = next(iter(own or spare), None)
        if old is None and not may_add:
            return False
        self._put(request, marker, body_of(marker, plan, url), old)
        for each in own[1:]:
            self._delete(each.id)
        return True

    def put_failure(self, request: JobRequest, marker: CommentMarker, notice: str) -> None:
        """With no plan, the instances are not known. So it replaces every plan that was made with these options."""
        alike = self._listed(lambda each: each[:2] == marker[:2])
        for old in alike:
            kept = marker._replace(instances=old.marker.instances)
            self._put(request, kept, body_of(kept, notice), old)
        if not alike:
            self._put(request, marker, body_of(marker, notice), None)

    def put_rollout(self, name: str, rollout: str, url: str) -> None:
        """Of several comments, it takes the one that has a rollout, or else the first."""

        def replace(old: OwnComment) -> None:
            if (body := with_rollout(old.body, rollout, url)) != old.body:
                self._forge.edit_comment(*self._where, old.id, body)

        found = self._listed(lambda each: each.name == name) or ([] if name else self._listed(lambda each: True))
        if found:
            replace(next((each for each in found if has_rollout(each.body)), found[0]))
        else:
            self._add(CommentMarker(name), with_rollout(body_of(CommentMarker(name), ""), rollout, url), replace)
