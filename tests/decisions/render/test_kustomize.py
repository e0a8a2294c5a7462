import pytest

from decisions.base.errors import ArgoError, Unknown
from decisions.render import kustomize
from decisions.render.programs import run_program
from tests.support.manifests import REPO
from tests.support.plans import commit_all, deploying, git
from tests.support.rendering import URL, chart, config_map, data, names

BASE = {"base/kustomization.yaml": {"resources": ["a.yaml"]}, "base/a.yaml": config_map("a", size="1")}


def options(text):
    return {"kustomize.buildOptions": text}


def test_the_applications_options_apply(repo):
    repo.write(BASE | {"extra/kustomization.yaml": {"kind": "Component", "resources": ["b.yaml"]}})
    repo.write({"extra/b.yaml": config_map("b")})
    kustomize = {
        "namePrefix": "x-",
        "namespace": "there",
        "commonLabels": {"app": "$ARGOCD_APP_NAME"},
        "components": ["../extra", "../absent"],
        "ignoreMissingComponents": True,
        "patches": [{"target": {"name": "a"}, "patch": '[{"op": "replace", "path": "/data/size", "value": "2"}]'}],
    }

    found = repo.render({"path": "base", "kustomize": kustomize})

    assert (names(found), data(found)) == (["x-a", "x-b"], {"size": "2"})
    assert found.objects[0]["metadata"] == {"name": "x-a", "namespace": "there", "labels": {"app": "shop"}}


def test_a_file_above_the_kustomization_needs_the_build_option(repo):
    repo.write(BASE | {"app/kustomization.yaml": {"resources": ["../base/a.yaml"]}})

    assert isinstance(repo.render({"path": "app"}), ArgoError)
    assert names(repo.render({"path": "app"}, settings=options("--load-restrictor LoadRestrictionsNone"))) == ["a"]


def test_a_chart_is_inflated_only_with_the_build_option(repo):
    entry = {"name": "web", "releaseName": "r", "valuesFile": "v.yaml"}
    repo.write(chart(at="charts/web/") | {"kustomization.yaml": {"helmCharts": [entry]}, "v.yaml": {"a": "b"}})

    assert data(repo.render({"path": "."}, settings=options("--enable-helm"))) == {"a": "b"}
    assert isinstance(repo.render({"path": "."}, settings=options("")), ArgoError)
    assert isinstance(repo.render({"path": "."}), Unknown)


def test_a_remote_base_in_the_same_repository_is_read_from_the_changed_tree(repo):
    repo.write(BASE | {"app/kustomization.yaml": {"resources": [f"{URL}//base?ref=main"]}})

    assert names(repo.render({"path": "app"})) == ["a"]
    assert repo.touched(["base/a.yaml", "other.yaml"], {"path": "app"}) == {"base/a.yaml"}


def test_a_linked_base_and_a_built_in_transformers_file_are_found(repo):
    transformer = {"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "t"}, "path": "p.yaml"}
    repo.write(BASE | {"app/kustomization.yaml": {"resources": ["link"], "transformers": ["t.yaml"]}})
    repo.write({"app/t.yaml": transformer, "app/p.yaml": config_map("a", size="3")})
    (repo.root / "app/link").symlink_to("../base")
    changed = {"app/link", "app/p.yaml", "base/a.yaml"}

    assert (data(repo.render({"path": "app"})), repo.touched(changed, {"path": "app"})) == ({"size": "3"}, changed)


@pytest.mark.parametrize("key", ["resources", "Resources", "transformers", "crds"])
def test_a_path_out_of_the_repository_is_refused(repo, key):
    (repo.root.parent / "outside.yaml").write_text("kind: Secret")
    repo.write({"kustomization.yaml": {key: [str(repo.root.parent / "outside.yaml")]}})

    found = repo.render({"path": "."}, settings=options("--load-restrictor LoadRestrictionsNone"))

    assert isinstance(found, Unknown) and "outside the repository" in found.reason


def test_a_plugin_is_unknown_though_the_options_allow_it(repo):
    plugin = {"apiVersion": "example.invalid/v1", "kind": "Secrets", "metadata": {"name": "s"}}
    repo.write({"kustomization.yaml": {"generators": ["g.yaml"]}, "g.yaml": plugin})

    found = repo.render({"path": "."}, settings=options("--enable-alpha-plugins --enable-exec"))

    assert isinstance(found, Unknown) and "plugin Secrets" in found.reason


def test_a_plan_does_not_build_the_side_that_an_earlier_one_built(repo, cli, load, settings, tmp_path, monkeypatch):
    settings.ARGOVIEW_HOME, builds = tmp_path / "home", []
    monkeypatch.setattr(
        kustomize, "run_program", lambda *given, **named: builds.append(1) or run_program(*given, **named)
    )
    load(deploying("shop", {"shop/map.yaml": config_map("web")}))
    repo.write({"shop/kustomization.yaml": {"resources": ["map.yaml"]}, "shop/map.yaml": config_map("web")})
    git(repo.root, "init", "-qb", "main")
    counts = []

    for level in ("info", "debug"):
        commit_all(repo.root)
        repo.write({"shop/map.yaml": config_map("web", level=level)})
        assert level in cli("plan", str(repo.root), "--base", "HEAD", "--url", REPO).out
        counts.append(len(builds))

    assert counts == [2, 3]
