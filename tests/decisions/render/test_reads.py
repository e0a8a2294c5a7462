from tests.support.rendering import chart


def test_a_root_app_is_reached_only_by_the_files_at_the_root(repo):
    changed = ["new.yaml", "README.md", "deep/a.yaml", "Kustomization"]

    assert repo.touched(changed, {"path": "."}) == {"new.yaml", "Kustomization"}
    assert repo.touched(changed, {"path": ".", "directory": {"recurse": True}}) == set(changed)


def test_a_chart_reads_its_dependencies_links_and_value_files_even_missing_ones(repo):
    repo.write(chart(at="web/", dependencies=[{"name": "db", "repository": "file://../db"}]) | {"shared/a": ""})
    repo.write({"web/.argocd-source.yaml": {"helm": {"fileParameters": [{"name": "a", "path": "../motd"}]}}})
    (repo.root / "web/files").symlink_to("../shared")
    source = {"path": "web", "helm": {"valueFiles": ["/env/*.yaml", "../$ARGOCD_APP_NAME.yaml"]}}
    read = {"web/new", "db/values.yaml", "shared/b", "env/new.yaml", "shop.yaml", "motd"}

    assert repo.touched([*read, "webs/a", "other.yaml"], source) == read


def test_a_remote_chart_reads_only_what_it_borrows(repo):
    remote = {"repoURL": "https://charts.example.invalid", "chart": "web", "helm": {"valueFiles": ["$v/a.yaml"]}}

    assert repo.touched(["a.yaml", "b.yaml"], remote, {"ref": "v"}) == {"a.yaml"}


def test_a_plugin_reads_its_path_and_what_its_annotation_names(repo):
    annotations = {"argocd.argoproj.io/manifest-generate-paths": ".;../lib; /env/*.yaml"}
    read = {"app/x/y", "lib/a", "env/a.yaml"}

    assert repo.touched([*read, "other"], {"path": "app", "plugin": {}}, annotations=annotations) == read


def test_a_kustomization_reads_bases_that_do_not_exist_yet(repo):
    generator = {"name": "a", "files": ["key=../motd"]}
    repo.write({"app/kustomization.yaml": {"resources": ["../base", "."], "configMapGenerator": [generator]}})
    read = {"base/a.yaml", "motd", "extra/kustomization.yaml"}

    assert repo.touched([*read, "other"], {"path": "app", "kustomize": {"components": ["../extra"]}}) == read
