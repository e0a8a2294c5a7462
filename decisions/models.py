import uuid

from django.db import models

from inventory.models import JsonText


class PlanRun(models.Model):
    """A plan that someone asked the server for: the request, its progress and its record."""

    QUEUED, RUNNING, DONE, FAILED = "queued", "running", "done", "failed"
    UNFINISHED = (QUEUED, RUNNING)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    url = models.TextField()  # without credentials, as are `readable_urls`
    revision = models.TextField()
    readable_urls = models.JSONField(default=list)  # the listed repositories that whoever asked may get
    created_at = models.DateTimeField(db_index=True)

    state = models.TextField(default=QUEUED)
    step = models.TextField(default="")
    percent = models.IntegerField(null=True)  # of that step; null if it is not counted
    problem = models.TextField(default="")

    branch = models.TextField(default="")  # where the change lands
    base = models.TextField(default="")
    commit = models.TextField(default="")
    record = JsonText(default="")  # a Plan, which is not narrowed to any viewer
    diffs = JsonText(default="")  # the KnownDiffs of that plan; empty if it was stored without them

    @property
    def is_finished(self) -> bool:
        return self.state not in self.UNFINISHED
