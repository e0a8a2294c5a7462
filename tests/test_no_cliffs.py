"""The work for an answer grows smoothly with the instances and the objects. It is counted, not timed."""

import cProfile
import pstats

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from inventory.caching import bounded_cache
from inventory.models import Instance, StoredObject
from tests.support import chains
from tests.support.manifests import app_project, application, policy

pytestmark = pytest.mark.slow

PATHS = ("findings/", "applicationsets/", "decisions/")


def copy_instance(numbers):
    """Copies the rows of the instance `default`, which is much quicker than an import for each."""
    objects = list(StoredObject.objects.filter(instance__name="default").values())
    row = Instance.objects.filter(name="default").values().get()
    del row["id"], row["token"]
    copies = Instance.objects.bulk_create(Instance(**row | {"name": f"copy-{number}"}) for number in numbers)
    StoredObject.objects.bulk_create(
        StoredObject(**obj | {"id": None, "instance_id": copy.pk}) for copy in copies for obj in objects
    )


def test_an_instance_costs_no_more_among_three_hundred_than_among_thirty(load, api):
    hub = (chains.cluster_set(), chains.binding(), chains.config_map(), chains.placement(), chains.decision("east"))
    load(*hub, chains.cluster("east"), chains.secret("east"), chains.appset(), app_project("default"))
    load(policy("g, ana, role:readonly"), application("first"))
    viewer = api.as_user("ana")

    def read_all():
        for path in PATHS:
            viewer.page(path)
        api.metrics()

    def work_after_a_change():
        read_all()
        load(application(f"app-{Instance.objects.count()}"))
        with CaptureQueriesContext(connection) as queries, cProfile.Profile() as profile:
            read_all()
        return pstats.Stats(profile).total_calls, len(queries)

    copy_instance(range(1, 10))
    work_after_a_change()
    copy_instance(range(10, 20))
    calls_at_20, queries_at_20 = work_after_a_change()
    copy_instance(range(20, 30))
    calls_for_each = (work_after_a_change()[0] - calls_at_20) / 10
    copy_instance(range(30, 300))
    calls, queries = work_after_a_change()

    assert queries == queries_at_20
    assert calls < calls_at_20 + 1.1 * 280 * calls_for_each


def test_a_pass_over_a_few_more_texts_than_a_cache_holds_still_finds_most():
    missed = []
    cached = bounded_cache(100)(lambda text: missed.append(text) or -text)

    for _ in range(2):
        missed.clear()
        assert [cached(number) for number in range(105)] == [-number for number in range(105)]

    assert 5 <= len(missed) < 20
