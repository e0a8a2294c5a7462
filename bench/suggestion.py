"""`projects/suggestion/` for one project whose apps each have their own namespace, repository and ClusterRole."""

from bench.measuring import installation, print_table, seconds_of
from tests.support.manifests import app_project, application, cluster_secret, resource, server_of

SIZES, CLUSTERS = (2000, 20_000), 500


def _app(project: str, number: int) -> dict[str, object]:
    name = f"{project}-{number}"
    resources = [resource(kind, name, name) for kind in ("Deployment", "Service", "ClusterRole")]
    spec = {"source": {"repoURL": f"https://git.example.com/{name}.git", "path": "."}}
    return application(name, resources, cluster=server_of(f"c{number % CLUSTERS}"), project=project, spec=spec)


def main() -> None:
    with installation("SQLite") as argoview:
        argoview.load(*(cluster_secret(f"c{number}") for number in range(CLUSTERS)))
        for size in SIZES:
            argoview.load(app_project(f"p{size}"), *(_app(f"p{size}", number) for number in range(size)))
        site, rows = argoview.serve(), []
        for size in SIZES:
            times = [seconds_of(lambda: site.json("projects/suggestion/", project=f"p{size}")) for _ in range(3)]  # noqa: B023
            rows.append([f"{size:,}", f"{times[0]:.2f} s", f"{min(times):.2f} s"])
    print_table("The suggestion for one project", ["Applications", "First", "Best of 3"], rows)


if __name__ == "__main__":
    main()
