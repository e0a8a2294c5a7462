"""What the release was asked. Each step has a name, under which its result is recorded; `probe.py` takes them."""

from tests.release.fleet import text_of

LISTS = (
    *("resources", "applications", "clusters", "projects", "applicationsets", "instances", "history", "timeline"),
    *("clustersets", "placements", "decisions", "access"),
)
COMMANDS = (
    *("", *LISTS, "demo", "serve", "sync", "watch", "import", "doctor", "preview", "whatif", "suggest-project"),
    *("forget", "migrate", "token", "token create", "token list", "token revoke"),
)
FINDING_CODES = (
    *("decision-kind-not-resource", "decision-configmap-missing", "decision-resource-missing", "decision-namespace"),
    *("decision-list-key", "decision-match-key", "decision-forbidden", "decision-empty", "decision-cluster-unknown"),
    *("decision-split", "clusterset-unbound", "placement-misconfigured", "placement-no-outage-toleration"),
    *("list-value-not-string", "duplicate-app-name", "appset-error", "replicas-invalid", "replicas-no-target"),
    *("unknown-destination", "sync-policy-ignored", "template-unresolved", "shared-resource", "deprecated-api"),
)
FILTERS = (
    *("instance=staging", "app=argocd/checkout", "app_namespace=argocd", "label=team%3Dshop", "project=shop"),
    *("appset=cache", "appset=-", "app_sync=OutOfSync", "app_health=Degraded", "compared=false", "chart=exporter"),
    *("image=registry.example.com/cache", "repo=https://git.example.com/fleet.git", "revision=0123456"),
    *("cluster=east", "cluster=https://west.example.com", "cluster_label=env%3Dprod", "group=core", "version=v1beta1"),
    *("kind=deployment", "kind=Job&kind=CronJob", "kind__not=Deployment", "namespace=-", "name=data", "q=PORT"),
    *("sync=OutOfSync", "health=Healthy", "hook=true", "requires_pruning=true", "kind=", "kind=Job,CronJob"),
)
DIMENSIONS = (
    *("app", "app_namespace", "project", "appset", "app_sync", "app_health", "compared", "image", "repo", "chart"),
    *("cluster", "group", "version", "kind", "namespace", "name", "sync", "hook", "requires_pruning", "label:team"),
    *("cluster_label:env", "kind,cluster"),
)
API = (
    "",
    *(f"{each}/" for each in (*LISTS, "findings")),
    *(f"{each}/?format=csv&limit=1" for each in (*LISTS, "findings")),
    *(f"resources/counts/?by=instance&{each}" for each in FILTERS),
    *(f"resources/counts/?instance=production&by={each}" for each in DIMENSIONS),
    "resources/?app=checkout&format=jsonl",
    "resources/?ordering=-name,app&limit=2&offset=2",
    "resources/?knid=Job",
    "resources/?health=Healthy&format=csv",
    "resources/facets/",
    "resources/facets/?project=shop&instance=production",
    "applications/counts/?by=project",
    "applications/counts/?by=project&format=csv",
    "clusters/?appset=cache&missing=true&instance=production",
    "history/?event=removed&since=2020-01-01&until=2999-01-01T00:00:00Z&app=checkout",
    "history/counts/?by=event,kind",
    "timeline/?until=2020-01-01",
    "findings/?code=deprecated-api&kubernetes=1.25&severity=warning",
    "access/?user=ana&group=shoppers&object=shop/checkout&resource=applications&instance=production",
    "search/?q=cache",
    "projects/suggestion/?project=shop&instance=production",
    "projects/suggestion/?project=shop&instance=staging",
    "projects/suggestion/?project=absent&instance=production",
    "explain/?instance=production&appset=cache&cluster=east",
    "explain/?instance=production&appset=cache&cluster=lab",
    "absent/",
)
# What the second format stores, and the first did not.
API_OF_FORMAT_2 = (
    *("deploys/", "deploys/revisions/", "versions/", "history/?cascades=true", "history/?auto_sync=false"),
    *(f"applications/counts/?by={each}" for each in ("cascades,auto_sync", "operation")),
)
# Each page, and a name from the fleet that it shows.
PAGES = {
    "/": "production",
    "/resources/?kind=Job": "migrate",
    "/resources/?by=kind": "ClusterRole",
    "/resources/?by=kind,cluster": "east",
    "/resources/facets/": "ClusterRole",
    "/applications/?project=shop": "checkout",
    "/applications/production/argocd/checkout/": "migrate",
    "/clusters/": "east",
    "/clusters/production/east/": "east.example.com",
    "/projects/": "platform",
    "/projects/production/shop/": "The shop team",
    "/projects/production/shop/suggestion/": "sourceRepos",
    "/applicationsets/": "exporter",
    "/applicationsets/production/argocd/cache/": "cache-decision-1",
    "/findings/": "deprecated-api",
    "/history/?since=2020-01-01": "cache-old",
    "/timeline/?since=2020-01-01": "west",
    "/instances/": "staging",
    "/access/": "production",
    "/search/?q=check": "checkout",
    "/overview/findings/": "",
    "/freshness/": "",
    "/decisions/?appset=cache&cluster=lab": "cache-decision-1",
    "/decisions/clusters/": "cache-west",
    "/placements/": "cache",
    "/clustersets/": "fleet",
    "/preview/?example=matrix": "ApplicationSet",
    "/preview/?instance=production&appset=argocd/cache": "clusterDecisionResource",
    "/whatif/?instance=production&cluster=west&action=remove&target=both": "cache-west",
    "/whatif/?instance=production&cluster=west&action=relabel&labels=env%3Ddev": "cache-west",
    "/whatif/?instance=production&cluster=west&action=rename&name=north&server=https://west.example.com": "north",
    "/whatif/?instance=production&cluster=west&action=drain&taint=maintenance": "cache-west",
    "/whatif/?instance=production&cluster=west&action=outage": "west",
    "/explain/?instance=production&appset=cache&cluster=lab": "lab",
    "/api/v1/docs/": "",
    "/api/v1/schema/": "",
    "/healthz": "ok",
    "/readyz": "ok",
}
RUNS = (
    *(f"{each} -o json" for each in ("projects", "instances", "token list")),
    "resources -l team=shop -n checkout --no-hook --not kind=ConfigMap -o json",
    "resources --by kind --instance production -o csv",
    "resources -o wide",
    "resources --kind Absent",
    "resources --absent",
    "doctor --instance production",
    "doctor --instance staging --code unknown-destination -o json",
    "doctor --instance staging --code deprecated-api",
    "doctor --code absent",
    "doctor --instance production " + " ".join(f"--code {each}" for each in FINDING_CODES),
    "suggest-project shop --instance production",
    "suggest-project absent --instance production",
    "preview new.json -o json",
    "preview new.json --fail-on delete",
    "preview twice.json",
    "preview plugin.json",
    "preview absent.json",
    "preview same.json --instance production --fail-on delete",
    "preview narrower.json --instance production -o markdown",
    "preview narrower.json --instance production --fail-on delete",
    "whatif joining.json --instance production --fail-on delete",
    "whatif joining.json --instance staging --fail-on delete",
    "whatif relabelled.json --instance production --fail-on delete -o json",
    "whatif --remove ApplicationSet/argocd/cache --instance production --fail-on delete",
    "whatif new.json --before same.json --instance production --fail-on delete",
    "forget absent",
    "token revoke 99",
    "--version",
)
IMPORTS = {
    f"run {line}": ["run", line]
    for line in (
        "import earlier.json --instance production",
        "import later.json --instance production --prune -n argocd",
        "import staging.json --instance staging",
    )
}


def _post(route, name, **body):
    return {f"post {route} {name}": ["post", f"/api/v1/{route}", {"instance": "production", **body}]}


def surface():
    """The steps that need no data."""
    steps = {"operations": ["operations"]} | {f"flags {each}".strip(): ["flags", each] for each in COMMANDS}
    steps |= {f"route {each}": ["route", each] for each in ("/auth/login", "/auth/callback", "/auth/logout")}
    return steps


def _stored_data(token, paths):
    steps = {f"get /api/v1/{each}": ["get", f"/api/v1/{each}"] for each in paths}
    for path in ("applications/", "access/", "history/counts/?by=app"):
        steps[f"token {path}"] = ["get_with_token", f"/api/v1/{path}", token]
    steps["token that is wrong"] = ["get_with_token", "/api/v1/applications/", "argoview_wrong"]
    return steps | {"metrics": ["metrics"], "run token list -o json": ["run", "token list -o json"]}


def questions(token, version):
    """The steps that read the stored fleet. Pages, previews and commands take longer, and one format tries them."""
    if version == 2:
        return _stored_data(token, API + API_OF_FORMAT_2)
    steps = _stored_data(token, API)
    steps |= {f"page {each}": ["get", each] for each in PAGES}
    steps["page /preview/ sent"] = ["submit", "/preview/", {"instance": "production", "manifest": text_of("new.json")}]
    for name in ("same", "narrower", "moved", "renamed", "new", "twice", "number", "unresolved", "plugin"):
        steps |= _post("preview/", name, manifest=text_of(f"{name}.json"))
    steps |= _post("preview/", "without an instance", instance="", manifest=text_of("new.json"))
    for name in ("relabelled", "joining", "strict"):
        steps |= _post("whatif/", name, manifest=text_of(f"{name}.json"))
    steps |= _post("whatif/", "removal", remove=[{"kind": "ApplicationSet", "namespace": "argocd", "name": "cache"}])
    steps |= _post("whatif/", "with a mistyped key", remvoe=[])
    return steps | {f"run {each}": ["run", each] for each in RUNS}
