"""The sample fleet of `argoview demo`. It is made up, and goes in through the same import as a user's files."""

import os
from datetime import timedelta
from functools import cache

from django.db.models import F
from django.utils import timezone

from argoview.demo.argocd import DemoArgoCd
from argoview.demo.fleet import STORY, instances
from argoview.demo.repository import BRANCH, URL, real_commits
from decisions.service.drift_reading import read_drift
from decisions.service.plan_runs import request_plan
from inventory.models import Instance, ResourceChange, TimelineEvent
from inventory.query.access import OPERATOR
from inventory.query.fleet import Fleet
from inventory.secrets.credentials import SecretPlace
from inventory.secrets.stand_ins import with_texts
from inventory.sources.config import ApiConfig, InstanceConfig, current_config
from inventory.sources.recognition import Located
from inventory.sync.importing import import_objects

_RENEW_EVERY = timedelta(minutes=1)
_TOKEN = SecretPlace("DEMO_ARGOCD_TOKEN")
_VERSIONS = {"production": "v3.5.2", "staging": "v3.6.0"}


@cache
def demo_apis() -> list[InstanceConfig]:
    os.environ[_TOKEN.variable] = "demo"
    return [
        InstanceConfig(name, api=ApiConfig(f"https://{name}.argocd.example.com", _TOKEN, adapter=DemoArgoCd(objects)))
        for name, objects in instances(frozenset(STORY)).items()
    ]


def load_demo() -> None:
    """Import the fleet as it stood after each step of its story, so that it has a history."""
    has_repository = URL in current_config().rendered_repositories
    commits = real_commits() if has_repository else {}
    for step in range(len(STORY) + 1):
        for name, made_up in instances(frozenset(list(STORY)[:step])).items():
            objects = with_texts(made_up, lambda text: commits.get(text, text))
            import_objects(
                (Located(obj, "demo", 1) for obj in objects), name, prune=True, argocd_version=_VERSIONS[name]
            )
        ago = [*STORY.values(), timedelta()]
        for model in (ResourceChange, TimelineEvent):
            model.objects.update(at=F("at") - (ago[step - 1] - ago[step] if step else timedelta()))
    for each in demo_apis():
        read_drift(each)
    if has_repository:
        request_plan(Fleet(OPERATOR), URL, BRANCH)


def keep_fresh() -> None:
    """Renews the time of the import, so that the demo's instances do not turn stale after an hour."""
    if Instance.objects.filter(synced_at__lt=timezone.now() - _RENEW_EVERY).exists():
        Instance.objects.update(synced_at=timezone.now())
