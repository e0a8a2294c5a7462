"""Findings that are kept from one change to the next, beside those that are worked out from nothing."""

import random
from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from inventory.argocd.rbac.identity import Identity
from inventory.caching import Memo
from inventory.findings import registry
from inventory.findings.collection import finding_rows
from inventory.index import applications, follower
from inventory.models import Application
from inventory.query.access import OPERATOR, Viewer
from inventory.query.fleet import Fleet
from tests.support import chains
from tests.support.manifests import app_project, application, application_set, policy, resource

pytestmark = pytest.mark.slow

INSTANCES, CLUSTERS, PROJECTS, APPSETS = ("one", "two"), ("east", "west", "lab"), ("default", "shop"), ("web", "db")
APPS = [f"{appset}-{cluster}" for appset in APPSETS for cluster in CLUSTERS] + ["solo"]
RESOURCES = [
    *(resource(kind, name) for kind in ("ConfigMap", "Deployment") for name in ("a", "b")),
    *(resource("CronJob", "a", version=version) for version in ("v1", "v1beta1")),
]
FAILED = {"operationState": {"phase": "Failed", "message": "no", "startedAt": "2026-01-01T00:00:00Z"}}
VIEWERS = (OPERATOR, Viewer(Identity("ana")))


class World:
    """Two instances of objects that are drawn from so few choices that they often clash."""

    def __init__(self, seed, load):
        self.rng, self.load, self.now = random.Random(seed), load, timezone.now()
        self.objects = {name: {} for name in INSTANCES}
        for instance in INSTANCES:
            hub = (chains.cluster_set(), chains.binding(), chains.config_map(), app_project("default"))
            self.put(instance, *hub, *(make() for make in self.makers() for _ in range(2)))

    def makers(self):
        return [self.app] * 6 + [self.appset] * 2 + [self.project, self.secret, self.cluster, self.chain, self.rights]

    def some(self, choices):
        return self.rng.sample(choices, self.rng.randint(0, len(choices)))

    def app(self):
        pick = self.rng.choice
        app = application(
            pick(APPS),
            self.some(RESOURCES),
            cluster=pick([*CLUSTERS, "https://east.example.com"]),
            project=pick(PROJECTS),
            appset=pick(["", *APPSETS]),
            sync=pick(["Synced", "Synced", "Unknown"]),
            status=pick([{}, {}, FAILED]),
        )
        if self.rng.random() < 0.2:
            app["metadata"]["deletionTimestamp"] = f"{self.now:%Y-%m-%dT%H:%M:%SZ}"
        return app

    def appset(self):
        pick = self.rng.choice
        selection = pick([{}, {}, {"name": "web-decision-1"}, {"name": "db-decision-1"}])
        decided = chains.appset(**selection)["spec"]["generators"]
        appset = application_set(pick(APPSETS), pick([None, decided, decided]), project=pick(PROJECTS))
        template = appset["spec"]["template"]
        if self.rng.random() < 0.2:
            template["metadata"]["name"] = "web-{{name}}"
        if self.rng.random() < 0.5:
            template["spec"]["source"] |= {"path": "web-east", "kustomize": {"replicas": [{"name": "b", "count": 1}]}}
        return appset | pick([{}, {}, {"status": {"resources": [{"name": pick(APPS)}]}}])

    def project(self):
        narrow = {"destinations": [{"server": "https://east.example.com", "namespace": "*"}]}
        return app_project(self.rng.choice(PROJECTS), **self.rng.choice([{}, narrow]))

    def secret(self):
        secret = chains.secret(self.rng.choice(CLUSTERS))
        if self.rng.random() < 0.3:
            secret["stringData"]["server"] = "https://east.example.com"
        return secret

    def cluster(self):
        cluster = chains.cluster(self.rng.choice(CLUSTERS), region=self.rng.choice("ab"))
        cluster["spec"]["managedClusterClientConfigs"] = [{"url": f"https://{self.rng.choice('ab')}.example.com"}]
        return cluster

    def chain(self):
        pick = self.rng.choice
        decision = chains.decision(*self.some(CLUSTERS), of=pick(APPSETS), number=pick([1, 1, 2]))
        return pick([decision, decision, chains.placement(pick(APPSETS), **pick([{}, {"tolerations": []}]))])

    def rights(self):
        rights = ["applications, get, */web-*", "clusters, get, *", "projects, get, *"]
        always = ["applications, get, shop/*", "applicationsets, get, */*"]
        return policy(*(f"p, ana, {each}, allow" for each in always + self.some(rights)))

    def put(self, instance, *objects):
        self.objects[instance] |= {(obj["kind"], obj["metadata"]["name"]): obj for obj in objects}
        self.load(*self.objects[instance].values(), instance=instance, prune=True)

    def change(self):
        instance, chance = self.rng.choice(INSTANCES), self.rng.random()
        if chance < 0.1:
            self.now += timedelta(minutes=6)
        elif chance < 0.3:
            del self.objects[instance][self.rng.choice(list(self.objects[instance]))]
            self.put(instance)
        else:
            self.put(instance, self.rng.choice(self.makers())())


def from_nothing(viewer):
    new_copy = partial(applications._TableCopy, first_seen_json="first_seen")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Memo, "update", lambda self, key, stamp, make: make(None))
        patch.setattr(
            "inventory.query.fleet.APPLICATIONS", follower.Follower("new", Application.objects.all(), new_copy)
        )
        return finding_rows(Fleet(viewer))


@pytest.mark.parametrize("seed", range(2))
def test_after_any_changes_the_findings_are_those_worked_out_from_nothing(load, monkeypatch, seed):
    monkeypatch.setattr(follower, "MOST_UNUSED_ROWS", 300)
    monkeypatch.setattr("inventory.findings.sharing._SORTED_AT_ONCE", 10 ** (1 + seed % 3))
    world = World(seed, load)
    monkeypatch.setattr(timezone, "now", lambda: world.now)
    codes, tables = set(), set()
    for step in range(60):
        earlier = Fleet(OPERATOR)
        world.change()
        for viewer in world.some(VIEWERS):
            rows = finding_rows(Fleet(viewer))
            assert rows == from_nothing(viewer), step
            codes |= {row["code"] for row in rows}
        if world.rng.random() < 0.2:
            finding_rows(earlier)  # a slow request that began before the change
        tables.add(earlier.frame.table_id)

    assert len(tables) > 1, "the index was never compacted"
    assert codes >= {"shared-resource", "deprecated-api", "app-invalid", "appset-mismatch", "app-stuck-deleting"}


def test_only_the_changed_app_is_checked_again(load, api, monkeypatch):
    checked = []
    spy = [lambda apps: checked.extend(apps.values("app")) or ()]
    monkeypatch.setattr("inventory.findings.collection.APP_CHECKS", [*registry.APP_CHECKS, *spy])
    load(*map(application, "abc"))
    api.json("findings/")
    load(application("b", ["Service"]))
    api.json("findings/")

    assert checked == ["a", "b", "c", "b"]
