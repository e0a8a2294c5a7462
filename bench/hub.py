"""An OCM hub: 500 clusters, and 2,000 ApplicationSets that each have a Placement and ten Applications."""

import random
from collections.abc import Iterator
from typing import Any

from tests.support import chains, manifests

CLUSTERS = [f"cluster-{number:03}" for number in range(500)]
APPSETS, PROJECTS, REGIONS = 2000, 200, 10
PROXY = {"ARGOVIEW_AUTH": "proxy", "ARGOVIEW_TRUSTED_PROXIES": "127.0.0.1/32"}


def objects() -> Iterator[dict[str, Any]]:
    """One chain in a hundred is broken."""
    rng = random.Random(7)
    yield from (chains.cluster_set(), chains.binding(), chains.role("placementdecisions"), chains.role_binding())
    yield from (chains.config_map(), chains.config_map("wrong", kind="PlacementDecision"))
    for number, name in enumerate(CLUSTERS):
        yield from (chains.cluster(name, region=f"r{number % REGIONS}"), chains.secret(name))
    for number in range(PROJECTS):
        name = f"project-{number:03}"
        own = f"p, proj:{name}:dev, applications, get, {name}/*, allow"
        yield manifests.app_project(name, roles=[{"name": "dev", "policies": [own], "groups": [f"team-{number}"]}])
    for number in range(APPSETS):
        name, project, region = f"set-{number:04}", f"project-{number % PROJECTS:03}", number % REGIONS
        decided = sorted(rng.sample(CLUSTERS[region::REGIONS], 10))
        predicates = chains.predicate(labelSelector={"matchLabels": {"region": f"r{region}"}})
        steady = {"mode": "Exact", "configurations": [{"scoreCoordinate": {"builtIn": "Steady"}}]}
        yield chains.placement(name, predicates=predicates, numberOfClusters=10, prioritizerPolicy=steady)
        yield chains.decision(*decided, of=name)
        selector = {"matchLabels": {f"{chains.OCM}/placement": name}}
        yield chains.appset(
            name, project=project, configMapRef="ocm" if number % 100 else "wrong", labelSelector=selector
        )
        for cluster in decided:
            where = f"https://{cluster}.example.com"
            yield manifests.application(
                f"{name}-{cluster}", ["Deployment"], cluster=where, project=project, appset=name
            )
