"""Findings and decision chains on the hub of bench/hub.py."""

from bench import hub
from bench.access import milliseconds
from bench.measuring import installation, print_table
from tests.support import chains

REPEATS = 3
PATHS = (
    *("findings/", "decisions/", "placements/", "clustersets/"),
    *("/decisions/", "/decisions/?appset=set-0001", "/placements/", "/clusters/default/cluster-001/"),
)


def main() -> None:
    rows = []
    with installation("SQLite") as argoview:
        argoview.load(*hub.objects())
        site = argoview.serve()
        assert site.json("findings/")["count"] == hub.APPSETS // 100
        for path in PATHS:
            changed = []
            for number in range(REPEATS):
                argoview.load(chains.cluster(hub.CLUSTERS[0], region="r0", changed=f"{len(rows)}-{number}"))
                changed.append(milliseconds(site, path))
            warm = min(milliseconds(site, path) for _ in range(REPEATS))
            rows.append([f"`{path}`", f"{min(changed):.0f}", f"{warm:.0f}"])
    print_table(f"Decisions, in ms; best of {REPEATS}", ["", "after a ManagedCluster changed", "warm"], rows)


if __name__ == "__main__":
    main()
