"""Deletes history that exceeds the age or size limits."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Count, F, Sum
from django.utils import timezone

from inventory.models import Instance, ResourceChange, TimelineEvent

# For each instance. They bound the memory that a process needs to search history.
MAX_RESOURCE_EVENTS = 500_000
MAX_CHANGES = 50_000


def expire_history(instance_id: int) -> None:
    """Drop what is older than the retention, then the oldest of what exceeds the limits."""
    changes = ResourceChange.objects.filter(instance_id=instance_id)
    events = TimelineEvent.objects.filter(instance_id=instance_id)
    cut, state = timezone.now() - timedelta(days=settings.ARGOVIEW_HISTORY_DAYS), {}
    size = changes.filter(at__gt=cut).aggregate(changes=Count("at"), events=Sum("size", default=0))
    if size["changes"] > MAX_CHANGES or size["events"] > MAX_RESOURCE_EVENTS:
        total = 0
        for count, (at, events_in_change) in enumerate(changes.order_by("-at").values_list("at", "size"), start=1):
            total += events_in_change
            if count > MAX_CHANGES or total > MAX_RESOURCE_EVENTS:
                cut = state["history_cut_at"] = at
                break
    if changes.filter(at__lte=cut).exists() or events.filter(at__lte=cut).exists():
        with transaction.atomic():
            Instance.objects.filter(pk=instance_id).update(revision=F("revision") + 1, **state)
            changes.filter(at__lte=cut).delete()
            events.filter(at__lte=cut).delete()
