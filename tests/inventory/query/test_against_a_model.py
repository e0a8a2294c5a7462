"""Random fleets and questions, answered by the index and by plain loops over the manifests."""

import random
from collections import Counter, defaultdict

import pytest

from inventory.index import columns, follower, memory
from inventory.index.applications import APPLICATIONS
from tests.support.manifests import application, cluster_secret, policy, resource, server_of

pytestmark = pytest.mark.slow

CLUSTERS = {"east": "prod", "west": "prod", "lab": "dev"}
CHOICES = {
    "instance": ["one", "two"],
    "app": [f"app-{number}" for number in range(12)],
    "cluster": list(CLUSTERS),
    "project": ["shop", "infra"],
    "appset": ["", "set-a", "set-b"],
    "app_health": ["Healthy", "Degraded"],
    "kind": ["Deployment", "Service", "ClusterRole", "Job"],
    "namespace": ["shop", "kube-system"],
    "name": ["api", "API", "a-b", "a.b", "a_b", "system:api", "Äpfel", "zeta", "api-2"],
    "health": ["", "Healthy", "Degraded"],
    "label:team": ["", "web", "data"],
}
DIMENSIONS = [name for name in CHOICES if name != "app"]


def random_app(rng, instance, name):
    """The manifest, and the rows that it stands for."""
    about = {key: rng.choice(CHOICES[key]) for key in ("cluster", "project", "appset", "app_health", "label:team")}
    about |= {"instance": instance, "app": name, "image": rng.sample(["a:1", "b:1", "c:2"], rng.randint(1, 3))}
    rows = {}
    for _ in range(rng.choice([0, 1, 3, 9])):
        row = {key: rng.choice(CHOICES[key]) for key in ("kind", "namespace", "name", "health")}
        row["namespace"] = "" if row["kind"] == "ClusterRole" else row["namespace"]
        rows[row["kind"], row["namespace"], row["name"]] = about | row
    manifest = application(
        name,
        [resource(row["kind"], row["name"], row["namespace"], row["health"]) for row in rows.values()],
        cluster=rng.choice([about["cluster"], server_of(about["cluster"])]),
        project=about["project"],
        appset=about["appset"],
        health=about["app_health"],
        images=about["image"],
        labels={"team": about["label:team"]} if about["label:team"] else None,
    )
    manifest["metadata"]["uid"] = f"uid-{name}"  # a live copy, so an owner that it lacks is really gone
    return manifest, list(rows.values())


def random_filters(rng):
    """Each is a parameter, its values and the test that they stand for."""
    for name in rng.sample([*CHOICES, "q", "cluster_label", "image"], rng.randint(0, 3)):
        if name == "q":
            values = [rng.choice(["API", "äP", "-", "a", "i-2", "_"])]
            test = lambda row, part=values[0]: part.lower() in row["name"].lower()  # noqa: E731
        elif name == "cluster_label":
            values, test = ["env in (prod)"], lambda row: CLUSTERS[row["cluster"]] == "prod"
        elif name == "image":
            values, test = ["a", "c:2"], lambda row: bool({"a:1", "c:2"} & set(row["image"]))
        elif name == "label:team":
            name, values, test = "label", ["team", "team!=web"], lambda row: row["label:team"] == "data"
            yield name, values, test
            continue
        else:
            chosen = rng.sample(CHOICES[name], rng.randint(1, 2))
            values, test = [each or "-" for each in chosen], lambda row, key=name, chosen=chosen: row[key] in chosen
        if rng.random() < 0.25:
            yield f"{name}__not", values, lambda row, test=test: not test(row)
        else:
            yield name, values, test


def identity(row):
    return tuple(row[key] for key in ("instance", "app", "kind", "namespace", "name"))


def check(api, rng, rows):
    filters = list(random_filters(rng))
    params = {name: values for name, values, _ in filters}
    wanted = sorted((row for row in rows if all(test(row) for _, _, test in filters)), key=identity)

    key, descends = rng.choice([each for each in CHOICES if ":" not in each]), rng.random() < 0.5
    start, limit = rng.randint(0, len(wanted)), rng.randint(1, 30)
    for ordering in ({}, {"ordering": "-" * descends + key}):
        reply = api.json("resources/", **params, **ordering, offset=start, limit=limit)
        ordered = sorted(wanted, key=lambda row: row[key], reverse=descends) if ordering else wanted
        assert reply["count"] == len(wanted), params
        assert list(map(identity, reply["results"])) == list(map(identity, ordered[start : start + limit])), params

    by, groups = rng.sample([*DIMENSIONS, *([] if "image" in params else ["image"])], 2), defaultdict(list)
    for row in wanted:
        for image in row["image"] if "image" in by else [""]:
            groups[tuple(image if name == "image" else row[name] for name in by)].append(identity(row)[:2])
    counted = api.results("resources/counts/", **params, by=",".join(by), limit=1000)
    assert {tuple(row[name] for name in by): (row["resources"], row["apps"]) for row in counted} == {
        values: (len(apps), len(set(apps))) for values, apps in groups.items()
    }, (params, by)
    assert [row["resources"] for row in counted] == sorted(map(len, groups.values()), reverse=True)

    facet = rng.choice(["kind", "cluster", "namespace", "appset", "health"])
    others = [test for name, _, test in filters if name.removesuffix("__not") != facet]
    assert {each["value"]: each["count"] for each in api.json("resources/facets/", **params)[facet]} == Counter(
        row[facet] or "-" for row in rows if all(test(row) for test in others)
    )

    apps = api.results("applications/", **params)
    assert {(row["instance"], row["name"]): row["resources"] for row in apps if row["resources"]} == Counter(
        identity(row)[:2] for row in wanted
    )


def change_fleet(load, rng, apps):
    rights = policy("p, ana, applications, get, shop/*, allow", "p, ana, clusters, get, *, allow")
    for instance in CHOICES["instance"]:
        for name in rng.sample(CHOICES["app"], 8):
            apps[instance, name] = random_app(rng, instance, name)
        del apps[rng.choice([key for key in apps if key[0] == instance])]
        secrets = [cluster_secret(name, {"env": env}) for name, env in CLUSTERS.items()]
        load(
            rights,
            *secrets,
            *(app for key, (app, _) in apps.items() if key[0] == instance),
            instance=instance,
            prune=True,
        )
    return [row for _, rows in apps.values() for row in rows]


@pytest.mark.parametrize(("seed", "piece_rows"), [(0, 2**15), (1, 2**15), (2, 3), (3, 7)])
def test_answers_match_plain_loops_as_the_fleet_changes(load, api, monkeypatch, seed, piece_rows):
    monkeypatch.setattr(columns, "PIECE_ROWS", piece_rows)
    rng, apps = random.Random(seed), {}
    viewer = api.as_user("ana") if seed % 2 else api
    for _ in range(4):
        rows = [row for row in change_fleet(load, rng, apps) if viewer is api or row["project"] == "shop"]
        for _ in range(12):
            check(viewer, rng, rows)


def test_answers_stay_right_when_unused_rows_are_dropped(load, api, monkeypatch):
    monkeypatch.setattr(follower, "MOST_UNUSED_ROWS", 0)
    monkeypatch.setattr(memory, "SMALLEST_SET_ASIDE_BYTES", 1)
    rng, apps = random.Random(9), {}
    for _ in range(6):
        rows = change_fleet(load, rng, apps)
        for _ in range(3):
            check(api, rng, rows)
    assert len(APPLICATIONS.current()[1].alive) < 2 * len(apps)

    for instance in CHOICES["instance"]:
        load(application("last", [resource("Job", f"of-{instance}")]), instance=instance, prune=True)
    assert api.column("name", "resources/", ordering="-name", q="OF") == ["of-two", "of-one"]
    assert len(APPLICATIONS.current()[1]["name"].vocabulary) == 2
