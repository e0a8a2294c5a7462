"""Findings and decision chains on the hub of bench/hub.py."""

from typing import Any

from bench import hub
from bench.access import milliseconds
from bench.measuring import installation, print_table
from tests.support import chains, manifests

REPEATS = 3
PATHS = (
    *("findings/", "decisions/", "placements/", "clustersets/"),
    *("/decisions/", "/decisions/?appset=set-0001", "/placements/", "/clusters/default/cluster-001/"),
)


def _cluster(change: str) -> dict[str, Any]:
    return chains.cluster(hub.CLUSTERS[0], region="r0", changed=change)


def _application(change: str) -> dict[str, Any]:
    generated = next(obj for obj in hub.objects() if obj["kind"] == "Application" and "set-0001" in str(obj))
    generated["status"]["resources"].append(manifests.resource("ConfigMap", f"changed-{change}"))
    return generated


def main() -> None:
    rows = []
    with installation("SQLite") as argoview:
        argoview.load(*hub.objects())
        site = argoview.serve()
        assert site.json("findings/")["count"] == hub.APPSETS // 100
        for path in PATHS:
            times = []
            for changed in (_cluster, _application):
                after_change = []
                for number in range(REPEATS):
                    argoview.load(changed(f"{len(rows)}-{number}"))
                    after_change.append(milliseconds(site, path))
                times.append(min(after_change))
            times.append(min(milliseconds(site, path) for _ in range(REPEATS)))
            rows.append([f"`{path}`", *(f"{each:.0f}" for each in times)])
    header = ["", "after a ManagedCluster changed", "after an Application changed", "warm"]
    print_table(f"Decisions, in ms; best of {REPEATS}", header, rows)


if __name__ == "__main__":
    main()
