"""Changes whose outcome was recorded from the real ApplicationSet controller and garbage collector."""

import copy
import random
from dataclasses import dataclass, field

from tests.support.manifests import app_project, application, application_set, cluster_secret, config_map, server_of

FINALIZER = "resources-finalizer.argocd.argoproj.io"
POLICY = "applicationsetcontroller.policy"
BY_ENV = [{"clusters": {"selector": {"matchLabels": {"env": "prod"}}}}]
EAST, WEST = (cluster_secret(name, {"env": "prod"}) for name in ("east", "west"))
EAST_AS_DEV = cluster_secret("east", {"env": "dev"})


def merged(base, patch):
    """As a JSON merge patch: None removes."""
    if not isinstance(patch, dict) or not isinstance(base, dict):
        return copy.deepcopy(patch)
    whole = {**base, **{key: merged(base.get(key), value) for key, value in patch.items()}}
    return {key: value for key, value in whole.items() if value is not None}


def web(generators=BY_ENV, name="web", finalizers=None, **spec):
    return merged(application_set(name, generators), {"metadata": {"finalizers": finalizers}, "spec": spec})


def listing(*names, **extra):
    return [{"list": {"elements": [{"name": name, "server": server_of(name), **extra} for name in names]}}]


def sync(policy):
    return {"syncPolicy": {"applicationsSync": policy}}


def templated(**spec):
    return {"template": {"spec": spec}}


def plain_app(name):
    return {key: value for key, value in application(name, cluster="east").items() if key != "status"}


@dataclass
class Scenario:
    objects: list  # beside the two clusters and the default project
    apply: list = field(default_factory=list)
    remove: list = field(default_factory=list)
    params: dict = field(default_factory=dict)  # of argocd-cmd-params-cm
    edits: dict = field(default_factory=dict)  # merge patches that someone has made to the live Applications

    @property
    def fleet(self):
        return [app_project("default"), EAST, WEST, config_map("argocd-cmd-params-cm", self.params), *self.objects]


_NEW_REVISION = templated(source={"targetRevision": "v2"})
_IGNORING = {
    "ignoreApplicationDifferences": [
        {"name": "web-east", "jsonPointers": ["/spec/source/targetRevision"]},
        {"jqPathExpressions": ['.spec.source.helm.parameters[] | select(.name == "tag")']},
    ]
}
_PRESERVING = {"preservedFields": {"labels": ["mine"], "annotations": ["note"]}}
_HAND_MADE = {"labels": {"mine": "1"}, "annotations": {"note": "x", "notified.notifications.argoproj.io": "{}"}}


def _helm(tag, size="1"):
    return templated(source={"helm": {"parameters": [{"name": "tag", "value": tag}, {"name": "size", "value": size}]}})


SCENARIOS = {
    "relabel a cluster": Scenario([web()], [EAST_AS_DEV]),
    "relabel, with preserveResourcesOnDeletion": Scenario(
        [web(syncPolicy={"preserveResourcesOnDeletion": True})], [EAST_AS_DEV]
    ),
    "stop generating and start preserving at once": Scenario(
        [web(listing("east", "west"))], [web(listing("west"), syncPolicy={"preserveResourcesOnDeletion": True})]
    ),
    "add a cluster": Scenario([web()], [cluster_secret("north", {"env": "prod"})]),
    "remove a cluster's secret": Scenario([web()], remove=[EAST]),
    "remove the secret of a cluster that a list names": Scenario([web(listing("east", "west"))], remove=[EAST]),
    "rename a cluster": Scenario(
        [web()], [{**cluster_secret("orient", {"env": "prod"}, server_of("east")), "metadata": EAST["metadata"]}]
    ),
    "create-update": Scenario([web(**sync("create-update"))], [EAST_AS_DEV]),
    "create-only": Scenario([web(**sync("create-only"))], [EAST_AS_DEV, web(**sync("create-only"), **_NEW_REVISION)]),
    "create-delete": Scenario(
        [web(**sync("create-delete"))], [EAST_AS_DEV, web(**sync("create-delete"), **_NEW_REVISION)]
    ),
    "create-update, overridden by the controller": Scenario(
        [web(**sync("create-update"))], [EAST_AS_DEV], params={POLICY: "sync"}
    ),
    "create-update, where the controller allows it": Scenario(
        [web(**sync("create-update"))],
        [EAST_AS_DEV],
        params={POLICY: "sync", "applicationsetcontroller.enable.policy.override": "true"},
    ),
    "the controller's own create-update": Scenario([web()], [EAST_AS_DEV], params={POLICY: "create-update"}),
    "a generator error": Scenario([web(listing("east", "west"))], [web(listing("west", replicas=1))]),
    "an error in one of two generators": Scenario([web()], [web([*listing("west"), *listing("north", size=1)])]),
    "a render error": Scenario(
        [web()], [web(listing("west"), goTemplate=True, template={"metadata": {"name": "{{fail `no`}}"}})]
    ),
    "an empty result": Scenario([web()], [web([{"list": {"elements": []}}])]),
    "a misspelt selector": Scenario([web()], [web([{"clusters": {"selector": {"matchLabels": {"env": "prd"}}}}])]),
    "duplicate names": Scenario([web(listing("east", "west"))], [web(listing("east", "east"), **_NEW_REVISION)]),
    "a missing project": Scenario([web()], [web(listing("east"), **templated(project="absent"))]),
    "a refused name holds back deletions": Scenario(
        [web()], [web([{"list": {"elements": [{"name": "Bad_Name", "server": server_of("east")}]}}])]
    ),
    "a broken cluster config holds back deletions": Scenario(
        [web(listing("east", "west"))], [cluster_secret("north", config="{"), web(listing("west"))]
    ),
    "remove an ApplicationSet": Scenario([web()], remove=[web()]),
    "remove one that forbids deletion": Scenario([web(**sync("create-update"))], remove=[web()]),
    "remove one with the finalizer": Scenario([web(finalizers=[FINALIZER])], remove=[web()]),
    "remove one with the finalizer that forbids deletion": Scenario(
        [web(finalizers=[FINALIZER], **sync("create-update"))], remove=[web()]
    ),
    "remove one whose protection the controller overrides": Scenario(
        [web(finalizers=[FINALIZER], **sync("create-update"))], remove=[web()], params={POLICY: "sync"}
    ),
    "remove one that preserves resources": Scenario(
        [web(syncPolicy={"preserveResourcesOnDeletion": True})], remove=[web()]
    ),
    "edit the template": Scenario(
        [web()], [web(template={"metadata": {"labels": {"team": "a"}}, "spec": {"source": {"targetRevision": "v2"}}})]
    ),
    "add empty settings": Scenario(
        [web()], [web(**templated(syncPolicy={}, source={"helm": {}, "kustomize": {}, "directory": {}}))]
    ),
    "ignore a pointer": Scenario([web(**_IGNORING)], [web(**_IGNORING, **_NEW_REVISION)]),
    "ignore a jq path": Scenario([web(**_IGNORING, **_helm("1"))], [web(**_IGNORING, **_helm("2"))]),
    "change beside an ignored jq path": Scenario(
        [web(**_IGNORING, **_helm("1"))], [web(**_IGNORING, **_helm("1", "2"))]
    ),
    "preserved fields": Scenario(
        [web(**_PRESERVING)], [web(**_PRESERVING, **_NEW_REVISION)], edits={"web-east": {"metadata": _HAND_MADE}}
    ),
    "stop preserving fields": Scenario([web(**_PRESERVING)], [web()], edits={"web-east": {"metadata": _HAND_MADE}}),
    "adopt an Application": Scenario([plain_app("web-east")], [web()]),
    "claim another's Application": Scenario(
        [web()], [web(name="rival", template={"metadata": {"name": "web-{{name}}"}})]
    ),
}


def random_scenario(seed):
    """A dozen ApplicationSets of all sorts, and a change to clusters, projects or themselves."""
    chance = random.Random(seed)
    names = ("east", "west", "north", "south")

    def cluster(name, called=""):
        labels = {"env": chance.choice(["prod", "dev"]), **chance.choice([{}, {"gpu": "yes"}])}
        secret = cluster_secret(called or name, labels, server_of(name))
        return merged(secret, {"metadata": {"name": f"cluster-{name}"}})

    def generator():
        selector = chance.choice([{"env": "prod"}, {"env": "dev"}, {"gpu": "yes"}, {}])
        by_label = {"clusters": {"selector": {"matchLabels": selector}}}
        by_env = {"clusters": {"selector": {"matchLabels": {"env": "{{stage}}"}}}}
        stage = {"list": {"elements": [{"stage": chance.choice(["prod", "dev"])}]}}
        listed = listing(*chance.sample(names, chance.randint(0, 3)))[0]
        merge = {"mergeKeys": ["server"], "generators": chance.sample([by_label, listed], 2)}
        return chance.choice(
            [by_label, by_label, listed, {"matrix": {"generators": [stage, by_env]}}, {"merge": merge}]
        )

    def appset(number):
        policy = {
            "applicationsSync": chance.choice(["sync", "sync", "create-only", "create-update", "create-delete"]),
            "preserveResourcesOnDeletion": chance.random() < 0.2,
        }
        spec = {
            "project": chance.choice(["default", "default", "shop"]),
            "destination": chance.choice([{}, {"server": None, "name": "{{name}}"}]),
            "source": {"targetRevision": chance.choice(["main", "{{metadata.labels.env}}"])},
        }
        finalizers = chance.choice([None, [FINALIZER]])
        return web([generator()], f"set{number}", finalizers, syncPolicy=policy, template={"spec": spec})

    clusters, appsets = list(map(cluster, names)), list(map(appset, range(12)))
    first, second, *_ = chance.sample(names, 2)
    edited, removed = chance.sample(range(12), 2)
    changes = [
        ([cluster(first)], []),
        ([cluster(first, "renamed")], []),
        ([cluster("new")], []),
        ([], [clusters[names.index(second)]]),
        ([], [app_project("shop")]),
        ([merged(appset(edited), {"metadata": appsets[edited]["metadata"]})], []),
        ([], [appsets[removed]]),
    ]
    picked = chance.sample(changes[chance.randint(0, 1) :: 2], 1) + chance.sample(changes[2:], chance.randint(0, 1))
    apply, remove = ([obj for change in picked for obj in change[side]] for side in (0, 1))
    remove = list({obj["metadata"]["name"]: obj for obj in remove}.values())
    return Scenario([app_project("shop"), *clusters, *appsets], apply, remove)
