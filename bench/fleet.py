"""A seeded, skewed fleet: at scale 1, 500 clusters, 20,000 Applications and 1,000,000 resources."""

import json
import random
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import yaml

from tests.support import manifests

Object = dict[str, Any]

PROJECTS = 20
VIEWER_GROUP = "a-fifth"
_COMMON = [
    *(("", kind) for kind in ("ConfigMap", "Service", "ServiceAccount", "Secret")),
    ("apps", "Deployment"),
    *(("rbac.authorization.k8s.io", kind) for kind in ("RoleBinding", "Role", "ClusterRole", "ClusterRoleBinding")),
    ("networking.k8s.io", "Ingress"),
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
    ("batch", "CronJob"),
    ("apps", "StatefulSet"),
]
_KINDS = [
    *_COMMON,
    *((f"operator{n % 40}.example.com", f"Custom{n}") for n in range(186)),
    ("example.com", "MyCustomKind"),
]
_HAVE_HEALTH = ("Deployment", "Service", "Ingress", "StatefulSet")
_WORDS = ["api", "worker", "cache", "gateway", "config", "metrics", "webhook", "controller", "agent", "scheduler"]


def _falling(count: int, power: float) -> list[float]:
    return list(accumulate(1 / (rank + 1) ** power for rank in range(count)))


class Fleet:
    def __init__(self, scale: float) -> None:
        self.apps, self.resources = int(20_000 * scale), int(1_000_000 * scale)
        self.clusters = [f"cluster-{number:03}" for number in range(max(int(500 * scale), 2))]
        self._appsets = [f"set-{number:03}" for number in range(max(int(400 * scale), 2))]

    def others(self) -> Iterator[Object]:
        yield manifests.config_map("argocd-cm", {"url": "https://argocd.example.com"})
        rights = [f"p, role:fifth, applications, get, project-{n:02}/*, allow" for n in range(0, PROJECTS, 5)]
        yield manifests.policy(*rights, f"g, {VIEWER_GROUP}, role:fifth", "g, admins, role:admin")
        for number, name in enumerate(self.clusters):
            yield manifests.cluster_secret(
                name, {"env": ("prod", "stage", "dev")[number % 3], "region": f"r{number % 12}"}
            )
        yield from (manifests.app_project(f"project-{number:02}") for number in range(PROJECTS))

    def applications(self, heavy: bool = False) -> Iterator[Object]:
        """A few apps, clusters and kinds have most resources. Three of four apps name theirs uniquely."""
        rng = random.Random(7)
        shares = [min(rng.lognormvariate(0, 1.1), 60) for _ in range(self.apps)]
        total = sum(shares)
        ends = [round(self.resources * share / total) for share in accumulate(shares)]
        by_kind, by_cluster, by_set = (
            _falling(len(_KINDS), 1.3),
            _falling(len(self.clusters), 0.6),
            _falling(len(self._appsets), 0.8),
        )
        for number, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            (cluster,), (appset,) = (
                rng.choices(self.clusters, cum_weights=by_cluster),
                rng.choices(self._appsets, cum_weights=by_set),
            )
            name, health = f"{rng.choice(_WORDS)}-{number:05}", "Degraded" if rng.random() < 0.03 else "Healthy"
            prefix, namespace = name if number % 4 else appset, f"{appset}-{number % 10}"
            entries = []
            for position, (group, kind) in enumerate(rng.choices(_KINDS, cum_weights=by_kind, k=end - start)):
                own_name = f"{prefix}-{_WORDS[position % 10]}-{position}"
                version = "v1beta1" if kind == "CronJob" and number % 50 == 0 else "v1"
                state = health if kind in _HAVE_HEALTH else ""
                entries.append(manifests.resource(kind, own_name, namespace, state, group=group, version=version))
            app = manifests.application(
                name,
                entries,
                cluster=cluster if number % 2 else manifests.server_of(cluster),
                project=f"project-{number % PROJECTS:02}",
                labels={"team": "payments" if number % 13 == 0 else f"team-{number % 47}", "tier": f"t{number % 3}"},
                appset=appset,
                health=health,
                images=[f"registry.example.com/{appset}/{word}:1.{number % 9}" for word in _WORDS[: 1 + number % 3]],
            )
            yield _with_real_weight(app) if heavy else app


def _with_real_weight(app: Object) -> Object:
    """What a real Application carries beside its resource list: about 30 KB in all, on average."""
    name, spec, status = app["metadata"]["name"], app["spec"], app["status"]
    values = "".join(f"{word}:\n  replicas: 2\n  image: registry.example.com/{name}/{word}\n" for word in _WORDS)
    source = spec["source"] = spec["source"] | {"helm": {"values": values}}
    fields = {f"f:{word}": {f"f:{each}": {} for each in _WORDS[:4]} for word in _WORDS}
    at = "2026-01-01T00:00:00Z"
    app["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps({"spec": spec})}
    app["metadata"]["managedFields"] = [
        {
            "manager": manager,
            "operation": "Update",
            "apiVersion": app["apiVersion"],
            "fieldsType": "FieldsV1",
            "fieldsV1": fields,
        }
        for manager in ("argocd-server", "argocd-application-controller")
    ]
    status["history"] = [{"id": n, "revision": f"{n:040x}", "deployedAt": at, "source": source} for n in range(8)]
    results = [
        {key: entry.get(key, "") for key in ("group", "version", "kind", "namespace", "name", "status")}
        | {
            "hookPhase": "Running",
            "syncPhase": "Sync",
            "message": f"{entry['kind'].lower()}/{entry['name']} configured",
        }
        for entry in status["resources"]
    ]
    status["operationState"] = {
        "phase": "Succeeded",
        "startedAt": at,
        "syncResult": {"resources": results, "source": source},
    }
    return app


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: Any, text: str) -> Any:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _text)


def dump(fleet: Fleet, folder: Path, name: str) -> Path:
    """`lean.json`, `heavy.json` or `heavy.yaml`: one List, as kubectl writes it. It is made once."""
    path = folder / f"{fleet.apps}-{name}"
    if path.exists():
        return path
    objects = (obj for part in (fleet.others(), fleet.applications(name.startswith("heavy"))) for obj in part)
    with path.with_suffix(".part").open("w") as file:
        if path.suffix == ".yaml":
            file.write("apiVersion: v1\nitems:\n")
            for obj in objects:
                yaml.dump([obj], file, _Dumper, width=2**30)
            file.write("kind: List\n")
        else:
            file.write('{"apiVersion":"v1","kind":"List","items":[')
            for number, obj in enumerate(objects):
                file.write(("," if number else "") + json.dumps(obj, separators=(",", ":")) + "\n")
            file.write("]}\n")
    return path.with_suffix(".part").rename(path)
