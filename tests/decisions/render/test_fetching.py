import hashlib
import subprocess

import pytest

from decisions.base.errors import ArgoError, LimitExceeded, Unknown
from decisions.render import archives
from decisions.render.fetching import FetchPolicy
from tests.support.processes import program
from tests.support.rendering import archive, chart, config_map, data, names, web_server

ANYWHERE = FetchPolicy(anywhere=True)
VERSIONED = "{version: {{ .Chart.Version }} }"


@pytest.fixture
def charts(server):
    versions = ("1.0.0", "1.2.0", "2.0.0")
    server.pages["/charts/index.yaml"] = {"entries": {"web": [{"version": v, "urls": [f"{v}.tgz"]} for v in versions]}}
    server.pages |= {f"/charts/{v}.tgz": archive(chart(version=v, data=VERSIONED)) for v in versions}
    return f"{server.url}/charts"


def web(url, version="1.0.0"):
    return {"repoURL": url, "chart": "web", "targetRevision": version}


def test_a_range_takes_the_newest_version_and_the_cache_serves_it_with_fetching_off(repo, charts, server):
    assert data(repo.render(web(charts, "1.x"), policy=ANYWHERE)) == {"version": "1.2.0"}
    server.asked.clear()

    assert (data(repo.render(web(charts, "1.x"))), server.asked) == ({"version": "1.2.0"}, [])


def test_a_version_that_does_not_exist_is_an_error(repo, charts):
    assert isinstance(repo.render(web(charts, "3.0.0"), policy=ANYWHERE), ArgoError)


def test_a_dependency_follows_the_lock_file(repo, charts):
    needs = {"name": "web", "repository": charts, "version": "1.x"}
    repo.write(chart("top", dependencies=[needs]) | {"Chart.lock": {"dependencies": [needs | {"version": "1.0.0"}]}})

    assert data(repo.render({"path": "."}, policy=FetchPolicy((charts,)))) == {"version": "1.0.0"}


def test_kustomize_gets_remote_charts_and_files(repo, charts, server):
    server.pages["/a.yaml"] = config_map("a")
    entry = {"name": "web", "repo": charts, "version": "2.0.0", "releaseName": "r"}
    repo.write({"kustomization.yaml": {"resources": [f"{server.url}/a.yaml"], "helmCharts": [entry]}})

    found = repo.render({"path": "."}, policy=ANYWHERE, settings={"kustomize.buildOptions": "--enable-helm"})

    assert names(found) == ["a", "r-web"]


@pytest.mark.parametrize("target", ["/private/a.tgz", "/charts/%2e%2e/private/a.tgz", "/charts-private/a.tgz"])
@pytest.mark.parametrize("by_redirect", [True, False])
def test_a_listed_repository_cannot_send_us_elsewhere(repo, charts, server, target, by_redirect):
    if by_redirect:
        server.pages["/charts/1.0.0.tgz"] = lambda _: (302, {"Location": target}, "")
    else:
        server.pages["/charts/index.yaml"]["entries"]["web"][0]["urls"] = [server.url + target]

    found = repo.render(web(charts), policy=FetchPolicy((charts,)))

    assert isinstance(found, Unknown) and "list it under `repositories`" in found.reason
    assert not any("private" in path for path in server.asked)


def test_what_was_fetched_as_listed_is_not_read_once_it_is_not(repo, charts):
    assert names(repo.render(web(charts), policy=FetchPolicy((charts,))))
    assert isinstance(repo.render(web(charts)), Unknown)


def test_helm_does_not_fetch_what_a_schema_refers_to(repo, server):
    repo.write(chart() | {"values.schema.json": {"$ref": f"{server.url}/schema.json"}})

    assert (names(repo.render({"path": "."})), server.asked) == (["shop-web"], [])


def test_an_archive_can_neither_escape_nor_explode(monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 100_000)
    with pytest.raises(ArgoError, match="leads out"):
        archives.unpack(archive({"../../a": ""}))
    with pytest.raises(LimitExceeded):
        archives.unpack(archive({"a": " " * 200_000}))


def test_a_chart_comes_from_a_registry_that_asks_for_a_token(repo, tmp_path, monkeypatch):
    pem = tmp_path / "registry.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=registry -addext subjectAltName=IP:127.0.0.1"
    made = subprocess.run([program("openssl"), *request.split(), "-keyout", "-"], capture_output=True, check=True)
    pem.write_bytes(made.stdout)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(pem))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    content = archive(chart(version="1.1.0+b", data=VERSIONED))
    layer = {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip"}
    layer["digest"] = f"sha256:{hashlib.sha256(content).hexdigest()}"
    pages = {"tags/list": {"tags": ["1.1.0_b", "2.0.0", "latest"]}, "manifests/1.1.0_b": {"layers": [layer]}}
    with web_server(pem) as registry:
        challenge = (401, {"WWW-Authenticate": f'Bearer realm="{registry.url}/token",service="r"'}, "")
        registry.pages["/token"] = lambda sent: (
            200 if sent["Authorization"] == "Basic YTpi" else 401,
            {},
            {"token": "t"},
        )
        for path, page in (pages | {f"blobs/{layer['digest']}": content}).items():
            registry.pages[f"/v2/team/web/{path}"] = lambda sent, page=page: (
                (200, {}, page) if sent["Authorization"] == "Bearer t" else challenge
            )
        host = registry.url.removeprefix("https://")
        policy = FetchPolicy((f"oci://a:b@{host}/team",))
        artifact = {"repoURL": f"oci://{host}/team/web", "path": ".", "targetRevision": "1.1.0+b"}

        assert data(repo.render(web(f"{host}/team", "^1"), policy=policy)) == {"version": "1.1.0+b"}
        assert data(repo.render(artifact, policy=policy)) == {"version": "1.1.0+b"}


@pytest.fixture
def upstream(tmp_path):
    folder = tmp_path / "upstream.git"
    (folder / "base").mkdir(parents=True)
    (folder / "base/kustomization.yaml").write_text(
        "configMapGenerator: [{name: a, options: {disableNameSuffixHash: true}}]"
    )
    for command in ("init -b main", "add .", "commit -m one", "commit --allow-empty -m two", "update-server-info"):
        git = ["git", "-C", folder, "-c", "user.name=a", "-c", "user.email=a@example.invalid"]
        subprocess.run([*git, *command.split()], check=True, capture_output=True)
    return folder


def test_a_remote_base_is_fetched_and_then_read_from_the_cache(repo, server, upstream):
    files = [path for path in (upstream / ".git").rglob("*") if path.is_file()]
    server.pages |= {f"/u.git/{path.relative_to(upstream / '.git')}": path.read_bytes() for path in files}
    repo.write({"kustomization.yaml": {"resources": [f"{server.url}/u.git//base?ref=main"]}})
    assert (isinstance(repo.render({"path": "."}), Unknown), server.asked) == (True, [])

    assert names(repo.render({"path": "."}, policy=ANYWHERE)) == ["a"]
    server.asked.clear()
    assert (names(repo.render({"path": "."})), server.asked) == (["a"], [])


def test_a_local_repository_must_be_listed_and_comes_without_its_history(repo, upstream):
    source = {"repoURL": f"file://{upstream}", "path": "base"}

    assert isinstance(repo.render(source, policy=ANYWHERE), Unknown)
    assert names(repo.render(source, policy=FetchPolicy((source["repoURL"],)))) == ["a"]
    assert len(list(repo.cache.glob("git/*/shallow"))) == 1
