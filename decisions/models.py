import uuid

from django.db import models

from inventory.models import Instance, JsonText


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


class DriftReading(models.Model):
    """How far argoview has come with asking one instance about its OutOfSync Applications."""

    instance = models.OneToOneField(Instance, models.CASCADE, primary_key=True)
    at = models.DateTimeField()  # of the last turn
    turns = models.BigIntegerField(default=0)
    revision = models.BigIntegerField(default=-1)  # the instance's, up to which its apps are marked
    has_backlog = models.BooleanField(default=False)


class AppDrift(models.Model):
    """The paths of the fields that make one Application OutOfSync. It holds no value of any."""

    instance = models.ForeignKey(Instance, models.CASCADE, db_index=False)
    namespace = models.TextField()
    name = models.TextField()
    fields = JsonText(default="[]")  # for each resource its group, kind, namespace and name, and its DriftedFields
    is_due = models.BooleanField(default=True)  # the app has changed since it was asked about
    asked_at = models.DateTimeField(null=True)
    problem = models.TextField(default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["instance", "name", "namespace"], name="one_app_drift")]
