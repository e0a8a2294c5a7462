"""The database models. Objects are stored as JSON text, so SQLite and PostgreSQL return exactly what was stored."""

import hmac
import uuid
from datetime import datetime
from typing import Literal

from django.conf import settings
from django.db import connection, models

# `stale` is never stored: it follows from the time of the last sync.
InstanceState = Literal["ok", "partial", "stale", "failed"]


class JsonText(models.TextField):
    """A text column that holds JSON."""

    def get_placeholder(self, value: object, compiler: object, connection: object) -> str:
        """Makes Django insert a batch as plain rows.

        Without a placeholder it sends arrays to PostgreSQL, and escaping their quotes triples the time of a sync.
        """
        return "%s"


def is_in_memory() -> bool:
    """Whether the database ends with this process. It then needs no lock, and nothing of it may get onto the disk."""
    return "mode=memory" in str(connection.settings_dict["NAME"])


def own_stand_in_key() -> str:
    """The key for a new instance's stand-ins, and for those of a command that reads no instance."""
    return hmac.digest(settings.SECRET_KEY.encode(), b"stand-ins", "sha256").hex()


class Instance(models.Model):
    """One Argo CD installation: its settings, and the state of its last sync or import."""

    name = models.TextField(unique=True)
    # Lets the index tell this instance from an earlier one of the same name.
    token = models.UUIDField(default=uuid.uuid4)
    imported = models.BooleanField(default=False)
    namespace = models.TextField(default="argocd")
    url = models.TextField(default="")
    params = models.JSONField(default=dict)
    interval = models.FloatField(default=60)
    watched_interval = models.FloatField(default=0)  # where it is longer, it applies while the watches are healthy
    api_server = models.TextField(default="")
    argocd_version = models.TextField(default="")  # as the operator gave it
    # Kept here, since every process that writes or compares this instance's objects must use the same.
    stand_in_key = models.TextField(default=own_stand_in_key)
    secret_names = models.JSONField(default=list)

    state = models.TextField(default="partial")
    error = models.TextField(default="")
    synced_at = models.DateTimeField(null=True)
    attempted_at = models.DateTimeField(null=True)
    sync_seconds = models.FloatField(default=0)
    failure_count = models.BigIntegerField(default=0)
    # Requests for a full sync, and how many had come when the last one that worked began. So none is lost during one.
    syncs_asked = models.BigIntegerField(default=0)
    syncs_answered = models.BigIntegerField(default=0)
    is_watchable = models.BooleanField(default=False)  # watches can follow all that the last full sync read
    unreadable = models.JSONField(default=dict)  # kind -> why its objects may be incomplete
    left_out = models.JSONField(default=dict)  # of imports: `kind/namespace/name` -> why it was malformed
    api_resources = models.JSONField(default=dict)  # apiVersion -> plural -> kind
    listings = models.JSONField(default=list)  # what the last full sync listed, and so where watches start
    baseline_kinds = models.JSONField(default=list)  # kinds read whole at least once; only their changes are history
    history_cut_at = models.DateTimeField(null=True)  # set when the size limit, not age, dropped history
    # Totals since the first sync, for counters that only rise.
    deleted_apps = models.BigIntegerField(default=0)
    removed_resources = JsonText(default="{}")  # Kind.group -> how many

    # Counters that every write raises under this row's lock, so that they follow the order of commits.
    revision = models.BigIntegerField(default=0)
    objects_revision = models.BigIntegerField(default=0)
    recent_writes = models.TextField(default="")  # see index/revisions.py

    watched_at: datetime | None = None  # `WatchProgress.current_at`, in the rows that `instance_rows` gives


class WatchProgress(models.Model):
    """How far an instance's watches have come. It changes often, so it stays clear of the lock on the instance."""

    instance = models.OneToOneField(Instance, models.CASCADE, primary_key=True, db_constraint=False)
    watcher = models.TextField()
    reported_at = models.DateTimeField()
    current_at = models.DateTimeField(null=True)  # every change before this is known to be stored
    synced_at = models.DateTimeField(null=True)  # the instance's; after a later full sync `versions` do not count
    versions = JsonText()  # a listing's path -> the version from which another watcher can go on


class Watcher(models.Model):
    """A process that watches instances. On PostgreSQL, they share the instances among them."""

    name = models.TextField(primary_key=True)
    seen_at = models.DateTimeField()  # by the database's clock
    backend = models.IntegerField()  # the process id of its connection, in PostgreSQL
    instances = models.TextField()  # the names in its instances file, with spaces between


class Versioned(models.Model):
    """The name of a Kubernetes object, and the versions that order writes to it."""

    instance = models.ForeignKey(Instance, models.CASCADE, db_index=False)
    namespace = models.TextField()
    name = models.TextField()
    version = models.BigIntegerField()  # Kubernetes' resourceVersion; 0 if there is none
    revision = models.BigIntegerField()  # the instance's, at the time of writing

    class Meta:
        abstract = True


class Stored(Versioned):
    """A stored object. `digest` covers its stored columns, so an unchanged object is not written again."""

    uid = models.TextField()
    digest = models.TextField()

    class Meta:
        abstract = True


class Application(Stored):
    """An Application with all its resources. They are one row, so a reader never sees a partial update."""

    outline = JsonText()
    status = JsonText()
    resources = JsonText()
    manifest = JsonText()
    # While Argo CD cannot compare the app: the outline and resources from when it last could, for history.
    last_compared = models.TextField(default="")
    first_seen = JsonText(default="")  # a FirstSeen; not part of the digest

    class Meta:
        constraints = [models.UniqueConstraint(fields=["instance", "name", "namespace"], name="one_application")]
        indexes = [models.Index(fields=["instance", "revision"], name="applications_by_revision")]


class StoredObject(Stored):
    """A trimmed object of any kind other than Application."""

    kind = models.TextField()  # Kind.group
    body = JsonText()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["instance", "kind", "name", "namespace"], name="one_object")]
        indexes = [models.Index(fields=["instance", "revision"], name="objects_by_revision")]


class Tombstone(Versioned):
    """A recent deletion, so that a slower list or watch cannot bring the object back."""

    kind = models.TextField()
    at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["instance", "kind", "name"], name="tombstones_by_name")]


class ResourceChange(models.Model):
    """Resources that one Application gained or lost at one moment, with the app as it was then."""

    instance = models.ForeignKey(Instance, models.CASCADE, db_index=False)
    revision = models.BigIntegerField()
    at = models.DateTimeField()
    event = models.TextField()  # added or removed
    size = models.IntegerField()
    namespace = models.TextField()
    name = models.TextField()
    cluster = models.TextField()
    outline = JsonText()
    status = JsonText()
    resources = JsonText()

    class Meta:
        indexes = [
            models.Index(fields=["instance", "revision"], name="changes_by_revision"),
            models.Index(fields=["instance", "at", "size"], name="changes_by_time"),
        ]


class DeployLog(models.Model):
    """The deploys and health changes of one Application, for as long as it kept its project and cluster.

    They are one row, so that a first sync writes one row for each app, and one app's events never displace another's.
    """

    instance = models.ForeignKey(Instance, models.CASCADE, db_index=False)
    revision = models.BigIntegerField()
    namespace = models.TextField()
    name = models.TextField()
    project = models.TextField()
    events = JsonText()  # the deploys and the health changes, whole
    keys = JsonText()  # the part of them that the index holds
    oldest = models.DateTimeField()
    # Set once the app is deleted or moved, with the app as it was then.
    ended = models.DateTimeField(null=True)
    cluster = models.TextField(default="")
    outline = JsonText(default="")
    status = JsonText(default="")
    resources = JsonText(default="")

    class Meta:
        indexes = [
            models.Index(fields=["instance", "revision"], name="logs_by_revision"),
            models.Index(fields=["instance", "name"], name="logs_by_name"),
            models.Index(fields=["instance", "oldest"], name="logs_by_age"),
            models.Index(fields=["instance", "ended", "revision"], name="logs_by_end"),
        ]


class TimelineEvent(models.Model):
    """One event on the timeline, such as a cluster that was added."""

    instance = models.ForeignKey(Instance, models.CASCADE, db_index=False)
    revision = models.BigIntegerField(default=0)
    at = models.DateTimeField()
    type = models.TextField()
    body = JsonText()  # a Happening

    class Meta:
        indexes = [
            models.Index(fields=["instance", "at"], name="timeline_by_time"),
            models.Index(fields=["instance", "revision"], name="timeline_by_revision"),
        ]
