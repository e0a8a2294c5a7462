"""Objects that were given to a whole, running Argo CD of each recorded version; see record.py."""

from tests.decisions.plan.scenarios import FINALIZER, merged
from tests.support.manifests import ARGO, app_project, application_set, cluster_secret, manifest

HERE = "https://kubernetes.default.svc"
# No case makes Argo CD reach another host: these repositories are files, and do not exist.
REPO, OTHER_REPO, SCOPED_REPO = (f"file:///absent/{name}.git" for name in ("fleet", "other", "scoped"))
SOURCE = {"repoURL": REPO, "path": "web", "targetRevision": "main"}
HYDRATOR = {"drySource": SOURCE, "syncSource": {"targetBranch": "live", "path": "web"}}


def app(name, **spec):
    base = {"project": "shop", "source": SOURCE, "destination": {"server": HERE, "namespace": "shop"}}
    return manifest(ARGO, "Application", name, spec=merged(base, spec))


def appset(name, generators, **spec):
    template = {"spec": {"source": SOURCE, "destination": {"server": HERE}}}
    return merged(merged(application_set(name, generators), {"spec": {"template": template}}), {"spec": spec})


def rows(*elements):
    return {"list": {"elements": list(elements)}}


def _nested(name, **spec):
    selected = {**rows({"name": "east"}, {"name": "west"}), "selector": {"matchLabels": {"name": "west"}}}
    inner = {"matrix": {"generators": [selected, rows({"tier": "front"})]}}
    return appset(name, [{"matrix": {"generators": [rows({"team": "a"}), inner]}}], **spec)


def to_delete(name, repo, *options):
    policy = {"automated": {}, "syncOptions": list(options)}
    made = app(name, project="default", source={"repoURL": repo, "path": name}, syncPolicy=policy)
    return merged(made, {"metadata": {"finalizers": [FINALIZER]}})


DELETIONS = {"plain": (), "delete-false": ("Delete=false",)}

APPSETS = [
    _nested("nested"),
    _nested("applied", applyNestedSelectors=True),
    appset(
        "repeated",
        [rows({"name": "twice", "dir": "first"}, {"name": "twice", "dir": "second"}, {"name": "once", "dir": "only"})],
        template={"spec": {"source": {"path": "{{dir}}"}}},
    ),
    appset("project", [{"clusters": {}}], template={"spec": {"source": {"path": "of-{{project}}"}}}),
    appset("forbidden", [rows({"name": "a"})], template={"spec": {"project": "closed"}}),
    *(
        appset(name, [rows({"name": "a"})], template={"spec": {"destination": destination}})
        for name, destination in {
            "by-server": {"server": "https://unregistered.invalid"},
            "by-name": {"server": None, "name": "absent"},
            "by-both": {"name": "in-cluster"},
        }.items()
    ),
    appset("indent", [{"clusters": {}, "selector": {"matchLabels": {"env": "prod"}}}]),
    appset(
        "patch",
        [rows({"name": "qa", "auto": True}, {"name": "live", "auto": False})],
        goTemplate=True,
        template={"metadata": {"name": "patch-{{.name}}"}},
        templatePatch="spec:\n{{- if .auto }}\n  revisionHistoryLimit: 1\n{{- end }}\n",
    ),
]

SETTING = [
    app_project("default"),
    app_project("shop", sourceRepos=[REPO], destinations=[{"server": HERE, "namespace": "shop"}]),
    app_project("closed", destinations=[]),
    app_project("own", sourceRepos=[REPO], destinations=[]),
    cluster_secret("in-cluster", {"env": "prod"}, HERE, "{}", project="own", namespaces="shop"),
    manifest(
        "v1",
        "Secret",
        "scoped-repo",
        labels={"argocd.argoproj.io/secret-type": "repository"},
        stringData={"url": SCOPED_REPO, "project": "own"},
    ),
]

APPS = [
    app("valid"),
    app("project-gone", project="absent"),
    app("forbidden-namespace", destination={"namespace": "storage"}),
    app("no-namespace", destination={"namespace": None}),
    app("forbidden-repo", source={"repoURL": OTHER_REPO}),
    app("forbidden-twice", source={"repoURL": OTHER_REPO}, destination={"namespace": "storage"}),
    app("no-source", source=None),
    app("no-repo", source={"repoURL": ""}),
    app("no-path", source={"path": None}),
    app("no-path-and-forbidden", source={"path": None}, destination={"namespace": "storage"}),
    app("lone-ref", source={"path": None, "ref": "values"}),
    app("ref-among-sources", source=None, sources=[SOURCE, {"repoURL": REPO, "ref": "values"}]),
    app("bare-among-sources", source=None, sources=[SOURCE, {"repoURL": REPO}]),
    app("forbidden-among-sources", source=None, sources=[SOURCE, {**SOURCE, "repoURL": OTHER_REPO}]),
    app("sources-win", source={"path": None}, sources=[SOURCE]),
    app("chart-without-revision", source={"path": None, "chart": "web", "targetRevision": None}),
    app("hydrator", source=None, sourceHydrator=HYDRATOR),
    app("hydrator-no-repo", source=None, sourceHydrator=merged(HYDRATOR, {"drySource": {"repoURL": ""}})),
    app("hydrator-no-branch", source=None, sourceHydrator=merged(HYDRATOR, {"syncSource": {"targetBranch": ""}})),
    app("hydrator-no-target", source=None, sourceHydrator={**HYDRATOR, "hydrateTo": {"targetBranch": ""}}),
    app("hydrator-forbidden", source=None, sourceHydrator=merged(HYDRATOR, {"drySource": {"repoURL": OTHER_REPO}})),
    app("empty-destination", destination={"server": None}),
    app("name-and-server", destination={"name": "in-cluster"}),
    app("unregistered", destination={"server": None, "name": "absent"}),
    app("unregistered-server", destination={"server": "https://unregistered.invalid"}),
    app("scoped-cluster", project="own"),
    app("scoped-cluster-elsewhere", project="own", destination={"namespace": "storage"}),
    app("scoped-repo", project="own", source={"repoURL": SCOPED_REPO}),
]
