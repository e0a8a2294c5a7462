import pytest

from decisions.base.errors import ArgoError
from tests.support.rendering import chart, config_map, data, names


def test_values_are_laid_over_each_other_in_argo_cds_order(repo):
    repo.write(chart(at="web/") | {"web/values.yaml": dict.fromkeys("abcde", "chart"), "web/motd": "hello"})
    repo.write({"env/1.yaml": dict.fromkeys("bcde", "glob"), "shop.yaml": dict.fromkeys("cde", "ref")})
    helm = {
        "valueFiles": ["../env/*.yaml", "$values/$ARGOCD_APP_NAME.yaml", "absent.yaml"],
        "ignoreMissingValueFiles": True,
        "values": "a: ignored",
        "valuesObject": dict.fromkeys("de", "object"),
        "parameters": [
            {"name": "e", "value": "x,$ARGOCD_APP_NAMESPACE"},
            {"name": "f", "value": "1", "forceString": True},
        ],
        "fileParameters": [{"name": "g", "path": "/web/motd"}],
    }

    found = data(repo.render({"path": "web", "helm": helm}, {"ref": "values"}))

    assert found == {"a": "chart", "b": "glob", "c": "ref", "d": "object", "e": "x,sales", "f": "1", "g": "hello"}


@pytest.mark.parametrize("file", ["absent.yaml", "none-*.yaml", "../../outside.yaml", "$none/a.yaml", "file:///a"])
def test_a_value_file_that_argo_cd_cannot_have_is_an_error(repo, file):
    repo.write(chart())

    assert isinstance(repo.render({"path": ".", "helm": {"valueFiles": [file]}}), ArgoError)


def test_crds_tests_and_the_schema_can_be_skipped(repo):
    hook = config_map("test") | {"metadata": {"name": "test", "annotations": {"helm.sh/hook": "test"}}}
    repo.write(chart() | {"crds/a.yaml": config_map("crd"), "templates/test.yaml": hook})
    assert names(repo.render({"path": "."})) == ["crd", "shop-web", "test"]

    repo.write({"values.schema.json": {"required": ["size"]}})
    skipping = dict.fromkeys(("skipCrds", "skipTests", "skipSchemaValidation"), True)

    assert isinstance(repo.render({"path": "."}), ArgoError)
    assert names(repo.render({"path": ".", "helm": skipping})) == ["shop-web"]


def test_a_chart_sees_the_clusters_versions_unless_the_source_has_its_own(repo):
    repo.write(chart(data='{v: {{ .Capabilities.KubeVersion }}, x: {{ .Capabilities.APIVersions.Has "x.io/v1" }} }'))
    cluster = {"kube_version": "v1.29.3-eks-1", "api_versions": ("x.io/v1",)}
    own = {"kubeVersion": "1.31.0", "apiVersions": ["y.io/v1"]}

    assert data(repo.render({"path": "."}, **cluster)) == {"v": "v1.29.3", "x": True}
    assert data(repo.render({"path": ".", "helm": own}, **cluster)) == {"v": "v1.31.0", "x": False}


def test_a_chart_that_ignores_the_cluster_is_rendered_once_for_all(repo):
    repo.write(chart())

    one, other = repo.render_all([repo.job({"path": "."}, kube_version=each) for each in ("1.30", "1.31")])

    assert one is other


def test_a_local_dependency_and_the_repositorys_overrides_count(repo):
    needs = [{"name": "db", "version": "1.x", "repository": "file://../db"}]
    repo.write(chart(at="web/", dependencies=needs) | chart("db", at="db/"))
    repo.write({"web/.argocd-source-shop.yaml": {"helm": {"releaseName": "mine"}}})

    assert sorted(names(repo.render({"path": "web"}))) == ["mine-db", "mine-web"]
    assert not (repo.root / "web/charts").exists()


@pytest.mark.parametrize("call", ["randAlphaNum 20", "uuidv4", "now | unixEpoch", 'now | date "15:04"'])
def test_a_field_that_varies_is_marked_also_from_the_cache(repo, call):
    repo.write(chart(data=f"{{fixed: a, varies: {{{{ {call} | quote }}}} }}"))

    first, cached = repo.render({"path": "."}), repo.render({"path": "."})

    assert first.unstable == {0: {("data", "varies")}}
    assert cached == first


def test_a_field_with_the_commit_is_marked(repo):
    repo.write(chart())

    found = repo.render(
        {"path": ".", "helm": {"parameters": [{"name": "tag", "value": "g$ARGOCD_APP_REVISION_SHORT"}]}}
    )

    assert (data(found), found.unstable) == ({"tag": "g0000000"}, {0: {("data", "tag")}})
