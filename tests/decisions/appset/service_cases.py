"""ApplicationSets whose generators ask a service, and what those services hold. See record_services.py."""

import base64
import json

from tests.support.forges import Pull, Repository
from tests.support.manifests import ARGO, config_map, manifest

SECRET = "gen-tokens"
_FILES = ["README.md", "deploy/app.yaml"]
_PULLS = [
    Pull(1, "Feature/JIRA_12--it's@home&away", "Add {{ .number }} <b>", labels=("preview", "big")),
    Pull(2, "renovate/a-very-long-name-of-a-dependency-that-goes-past-the-limit", "Update", labels=("preview",)),
    Pull(3, "größe/Ærø-Łódź-café", "Draft: sizes", target="release/1.x"),
    Pull(4, "x" * 60, "fix: long"),
    Pull(5, "gone", "Closed", labels=("preview",), is_open=False),
]
REPOSITORIES = [
    Repository("acme/shop", {"main": _FILES, "release/1.x": ["README.md"], "Fix_It": _FILES}, _PULLS, ("web", "live")),
    Repository("acme/search", topics=("live",)),
    Repository("acme/old", {"main": _FILES}, is_archived=True),
    Repository("acme/empty", {}),
    Repository("acme/team/tools", topics=("web",)),
    Repository("other/lent", shared_with="acme"),
]


def fill_gitea(gitea):
    """Gives a new organisation. Its commits have fixed dates, and so fixed ids."""
    owner = gitea.new_organisation()
    who, when = {"name": "Ana", "email": "ana@example.com"}, "2026-01-01T00:00:00Z"

    def commit(path, **branch):
        signature = {"author": who, "committer": who, "dates": {"author": when, "committer": when}}
        content = base64.b64encode(path.encode()).decode()
        gitea.api("POST", f"repos/{owner}/shop/contents/{path}", content=content, message="add", **signature, **branch)

    for name in ("shop", "empty"):
        gitea.new_repository(owner, name)
    gitea.api("PATCH", f"repos/{owner}/empty", archived=True)
    # One more than a page holds.
    labels = [gitea.api("POST", f"repos/{owner}/shop/labels", name=f"l{n:02}", color="#ffffff") for n in range(31)]
    commit("README.md")
    commit("deploy/app.yaml", new_branch="Feature/Add_it")
    pulls = f"repos/{owner}/shop/pulls"
    gitea.api("POST", pulls, head="Feature/Add_it", base="main", title="Add it", labels=[labels[0]["id"]])
    gitea.api("POST", pulls, head="main", base="Feature/Add_it", title="Draft: back")
    return owner


def plugin_config_maps(url):
    data = {"baseUrl": f"{url}/plugin", "token": f"${SECRET}:forges"}
    return [config_map("gen-plugin", data), config_map("gen-bad-timeout", {**data, "requestTimeout": "1m"})]


def _appset(name, generator, app, shown, go_template):
    """Its Applications show their parameters in an annotation, and are never reconciled."""
    template = {
        "metadata": {
            "name": f"{name}-{app}",
            "annotations": {"argocd.argoproj.io/skip-reconcile": "true", "shown": shown},
        },
        "spec": {
            "project": "default",
            "source": {"repoURL": "https://127.0.0.1:1/none.git", "path": "."},
            "destination": {"name": "in-cluster", "namespace": "none"},
        },
    }
    spec = {"generators": [generator], "template": template, "syncPolicy": {"preserveResourcesOnDeletion": True}}
    return manifest(ARGO, "ApplicationSet", name, spec={**spec, "goTemplate": go_template})


def _go(generator, shown="{{ toJson . }}"):
    return generator, "{{ toJson . | sha1sum | trunc 8 }}", shown, True


def _flat(generator, app, keys):
    return generator, app, " ".join(f"{{{{{key}}}}}" for key in keys.split()), False


def _matrix(*children):
    return {"matrix": {"generators": list(children)}}


def _listing(*elements):
    return {"list": {"elements": list(elements)}}


def _forge_cases(provider, signed_in, repository, organization):
    """The cases that all forges share."""

    def pulls(options=None, **rest):
        return {"pullRequest": {provider: {**signed_in, **repository, **(options or {})}, **rest}}

    def scm(options=None, **rest):
        return {"scmProvider": {provider: {**signed_in, **organization, **(options or {})}, **rest}}

    def scm_go(generator):  # Gitea's ids depend on what other tests have made
        return _go(generator, '{{ omit . "repository_id" | toJson }}' if provider == "gitea" else "{{ toJson . }}")

    name_key = "project" if provider == "gitlab" else "repo"
    label, all_branches = "l00" if provider == "gitea" else "preview", {"allBranches": True}
    mixed = [{"repositoryMatch": "^s"}, {"pathsExist": ["deploy"]}]
    pull_keys = "number title branch branch_slug target_branch target_branch_slug head_sha head_short_sha"
    scm_keys = "organization repository repository_id url branch branchNormalized sha short_sha short_sha_7 labels"
    yield "pulls", _go(pulls(values={"host": "{{ .branch_slug }}.example.com"}))
    yield (
        "pulls-flat",
        _flat(pulls(values={"a": "{{number}}"}), "{{number}}", f"{pull_keys} head_short_sha_7 author labels values.a"),
    )
    yield "pulls-labels", _go(pulls({"labels": [label]}))
    filters = [{"branchMatch": "(?i)^feature", "targetBranchMatch": "^main$"}, {"titleMatch": "^Draft"}]
    yield "pulls-filters", _go(pulls(filters=filters))
    yield "pulls-bad-pattern", _go(pulls(filters=[{"branchMatch": "("}]))
    yield "pulls-not-found", _go(pulls({name_key: "absent"}, continueOnRepoNotFoundError=True))
    yield "pulls-selector", _go({**pulls(), "selector": {"matchLabels": {"target_branch": "main"}}})
    yield "pulls-matrix", _go(_matrix(_listing({"name": repository[name_key]}), pulls({name_key: "{{ .name }}"})))
    merge = {"mergeKeys": ["number"], "generators": [pulls(), _listing({"number": "1", "size": "big"})]}
    yield "pulls-merge", _go({"merge": merge})
    yield "scm", scm_go(scm(values={"a": "{{ .repository }}"}))
    yield (
        "scm-flat",
        _flat(scm(filters=[{"repositoryMatch": "shop"}], cloneProtocol="https"), "{{repository}}", scm_keys),
    )
    yield "scm-branches", scm_go(scm(all_branches, filters=[{"repositoryMatch": "shop"}]))
    yield "scm-empty-branches", scm_go(scm(all_branches, filters=[{"repositoryMatch": "empty"}]))
    yield "scm-labels", scm_go(scm(filters=[{"labelMatch": "^(web|l00)$"}]))
    paths = [{"repositoryMatch": "^s", "pathsExist": ["deploy/", "README.md"]}]
    yield "scm-paths", scm_go(scm(all_branches, filters=paths))
    absent = [{"pathsDoNotExist": ["deploy/app.yaml"], "branchMatch": "main|release"}]
    yield "scm-no-paths", scm_go(scm(all_branches, filters=absent))
    yield "scm-mixed", scm_go(scm(all_branches, filters=mixed))
    yield "scm-mixed-second", scm_go(_matrix(_listing({"a": "b"}), scm(all_branches, filters=mixed)))
    yield "scm-bad-protocol", scm_go(scm(cloneProtocol="git"))
    if provider == "gitlab":
        yield "pulls-opened", _go(pulls({"pullRequestState": "opened"}))
        yield "scm-subgroups", _go(scm({"includeSubgroups": True, "includeSharedProjects": False}))
        yield "scm-topic", _go(scm({"topic": "live"}))
        yield "scm-archived", _go(scm({"includeArchivedRepos": True}))
    else:
        yield "scm-archived", scm_go(scm({"excludeArchivedRepos": True}))
        of_each = pulls({"repo": "{{ .repository }}"})
        yield "scm-then-pulls", scm_go(_matrix(scm(filters=[{"repositoryMatch": "^s"}]), of_each))


def _plugin_cases():
    def plugin(inputs=None, name="gen-plugin", **rest):
        given = {} if inputs is None else {"input": {"parameters": inputs}}
        return {"plugin": {"configMapRef": {"name": name}, **given, **rest}}

    rows = [{"name": "a", "n": 1000000, "on": True, "no": None, "in": {"list": [1.5, {"k": "v"}], "empty": {}}}]
    inputs = {"text": "<a>", "number": 12345678, "map": {"b": [1], "a": True}}
    keys = "name n on no in in.list.0 in.list.1.k in.empty values.v generator generator.input.parameters.rows"
    yield "asked", _go(plugin(inputs))
    yield "no-input", _go(plugin())
    yield "nothing", _go(plugin({"rows": []}))
    yield "rows", _go(plugin({"rows": rows}, values={"v": "{{ .name }}"}), "{{ .n }} {{ toJson . }}")
    yield "rows-flat", _flat(plugin({"rows": rows}, values={"v": "{{name}}"}), "{{name}}", keys)
    yield "input-printed", _go(plugin(inputs), "{{ .generator.input.parameters.text }} {{ .generator }}")
    yield "input-json", _go(plugin(inputs), "{{ .generator.input.parameters.map | toJson | fromJson }}")
    selector = {"matchLabels": {"in.k": "v"}}
    yield "selector", _go({**plugin({"rows": [{"in": {"k": "v"}}, {"in": {"k": "w"}}]}), "selector": selector})
    yield "second", _go(_matrix(_listing({"a": "b"}), plugin({"from": "{{ .a }}", "deep": {"x": ["{{ .a }}"]}})))
    yield "second-no-input", _go(_matrix(_listing({"a": "b"}), plugin()))
    yield "second-flat", _flat(_matrix(_listing({"a": "b"}), plugin({"from": "{{a}}"})), "{{a}}", "asked generator")
    yield "twice", _go(_matrix(plugin({"rows": [{"a": "b"}], "both": 1}), plugin({"from": "{{ .a }}", "both": 2})))
    yield "twice-flat", _flat(_matrix(plugin({"rows": [{"a": "b"}]}), plugin({"from": "{{a}}"})), "{{a}}", "asked")
    yield "bad-timeout", _go(plugin(name="gen-bad-timeout"))


def _named(group, cases):
    return [_appset(f"gen-{group}-{name}", *case) for name, case in cases]


def _signed_in(api, key, **more):
    return {"api": api, "tokenRef": {"secretName": SECRET, "key": key}, **more}


def stand_in_appsets(url):
    signed_in, shop = _signed_in(url, "forges"), {"owner": "acme", "repo": "shop"}
    return [
        *_named("github", _forge_cases("github", signed_in, shop, {"organization": "ACME"})),
        *_named("gitlab", _forge_cases("gitlab", signed_in, {"project": "acme/shop"}, {"group": "acme"})),
        *_named("plugin", _plugin_cases()),
        *_named("none", [("pulls", _go({"pullRequest": {}})), ("scm", _go({"scmProvider": {}}))]),
    ]


def gitea_appsets(url, owner):
    signed_in = _signed_in(url, "gitea", insecure=True)
    return _named("gitea", _forge_cases("gitea", signed_in, {"owner": owner, "repo": "shop"}, {"owner": owner}))


def answer_of(applications, owner="", port=""):
    """What the Applications show, without the names that differ from run to run."""
    shown = json.dumps([each["metadata"]["annotations"]["shown"] for each in applications])
    return sorted(json.loads(shown.replace(owner, "OWNER").replace(f":{port}/", ":PORT/") if owner else shown))
