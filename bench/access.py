"""What deciding visibility adds to a request: 20,000 Applications under 2,000 policy lines."""

from collections.abc import Iterator

from bench import hub
from bench.measuring import installation, print_table, seconds_of
from tests.support.installation import Site
from tests.support.manifests import policy

REPEATS = 15
PATHS = ("applications/", "resources/counts/?by=kind,cluster", "resources/facets/", "applicationsets/", "clusters/")
# Each viewer's groups. The last is bound by every line of the policy, and has every project role too.
VIEWERS = {"one team": [0], "20 teams": list(range(20)), "all 200 teams": list(range(hub.PROJECTS))}


def policy_lines(mode: str) -> Iterator[str]:
    """Ten lines for each project: its link, exact names, prefixes, globs with an inner star, and a deny."""
    star = "*" if mode == "glob" else ".*"
    for number in range(hub.PROJECTS):
        role, project = f"role:team-{number}", f"project-{number:03}"
        yield f"g, team-{number}, {role}"
        yield f"p, {role}, applications, get, {project}/{star}-cluster-007, deny"
        yield f"p, {role}, applicationsets, get, {project}/{star}, allow"
        yield f"p, {role}, clusters, get, https://cluster-{number:03}.{star}, allow"
        for step in range(1, 3):
            other = f"project-{(number + step) % hub.PROJECTS:03}"
            yield f"p, {role}, applications, get, {other}/set-{number + step:04}-{star}, allow"
            yield f"p, {role}, applications, get, {other}/{star}-cluster-{number:03}, allow"
            yield f"p, {role}, applications, get, {other}/set-{number:04}-cluster-00{step}, allow"


def milliseconds(site: Site, path: str) -> float:
    return 1000 * seconds_of(lambda: site.get(path).raise_for_status())


def main() -> None:
    rows = []
    with installation("SQLite") as argoview:
        argoview.load(*hub.objects())
        open_site, site = argoview.serve(), argoview.serve(**hub.PROXY)
        for mode in ("glob", "regex"):
            argoview.load(policy(*policy_lines(mode), **{"policy.matchMode": mode}))
            for viewer, teams in VIEWERS.items():
                groups = ",".join(f"team-{number}" for number in teams)
                site.http.headers.update({"X-Forwarded-User": viewer, "X-Forwarded-Groups": groups})
                first, added = milliseconds(site, PATHS[0]), []
                for path in PATHS:
                    times = [(milliseconds(site, path), milliseconds(open_site, path)) for _ in range(REPEATS)]
                    with_rights, without = map(min, zip(*times, strict=True))
                    added.append(f"{with_rights - without:+.1f}")
                rows.append([f"{mode}, {viewer}", f"{site.json(PATHS[0])['count']:,}", f"{first:.0f}", *added])
    title = f"ms that rights add to a warm request, against a server without sign-in; best of {REPEATS}"
    print_table(title, ["viewer", "apps seen", "first request, whole", *PATHS], rows)


if __name__ == "__main__":
    main()
