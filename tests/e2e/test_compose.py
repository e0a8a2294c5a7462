"""docker-compose.yml's commands as processes, on a real PostgreSQL, Redis and API server."""

import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from tests.support.answers import check_api, check_cli, check_pages
from tests.support.databases import Redis
from tests.support.installation import Installation, Site
from tests.support.manifests import REPO, application, small_fleet
from tests.support.plans import repository_with_branch
from tests.support.processes import eventually, free_port, program
from tests.support.relay import Relay

ROOT = Path(__file__).parents[2]
BACKGROUND = ("worker", "beat", "watch")


@pytest.fixture(scope="module")
def services():
    done = subprocess.run([program("docker-compose"), "config", "--format", "json"], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.fixture(scope="module")
def stack(services, apiserver, postgres, tmp_path_factory):
    folder, port, hub = tmp_path_factory.mktemp("compose"), free_port(), apiserver.hub()
    argoview, redis, relay = Installation(folder), Redis(folder), Relay(apiserver)
    hub.apply(*small_fleet())
    argoview.configure(
        hub.instance(kubeconfig=relay.kubeconfig, interval=2), repositories=[{"url": REPO, "render": True}]
    )
    argoview.env |= repository_with_branch(folder / "repository", {"README.md": "old"}, {"README.md": "new"})
    argoview.env |= {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
    assert services["web"]["environment"].keys() <= argoview.env.keys()

    def start(name):
        on_loopback = {"0.0.0.0": "127.0.0.1", "8000": port}
        command = [on_loopback.get(word, word) for word in services[name]["command"]]
        return argoview.start(*command, ARGOVIEW_HOME=str(folder / name))

    try:
        site = Site(start("web"), port)
        assert site.column("state", "instances/") == ["partial"], "with Redis, the web process must not sync"
        processes = {name: start(name) for name in BACKGROUND}
        eventually(lambda: check_api(site))
        yield SimpleNamespace(argoview=argoview, site=site, hub=hub, redis=redis, relay=relay, **processes)
    finally:
        argoview.close()
        relay.close()
        redis.stop()


def syncs_again(site):
    """Only a full sync moves `synced_at`, and only a worker does one."""
    before = eventually(lambda: site.column("synced_at", "instances/"))
    eventually(lambda: site.column("synced_at", "instances/") != before)
    eventually(lambda: check_api(site))


def test_every_service_has_a_health_check_and_ports_stay_on_loopback(services):
    assert {name for name, each in services.items() if "healthcheck" in each} == {
        "web",
        *BACKGROUND,
        "postgres",
        "redis",
    }
    assert [port["host_ip"] for each in services.values() for port in each.get("ports", [])] == ["127.0.0.1"]


def test_a_cluster_reaches_page_api_and_cli(stack, page):
    check_cli(stack.argoview)
    check_pages(stack.site, page)


def test_changes_and_deletions_follow(stack):
    stack.hub.apply(application("brief", ["Job"]))
    eventually(lambda: stack.site.column("app", "resources/", kind="Job") == ["brief"])
    stack.hub.delete(application("brief"))

    eventually(lambda: check_api(stack.site))
    assert stack.site.column("event", "history/", kind="Job") == ["removed", "added"]


@pytest.mark.parametrize("name", BACKGROUND)
def test_a_working_process_passes_its_health_check(stack, services, name):
    script = services[name]["healthcheck"]["test"][1].replace("$$", "$")

    def passes(home):
        return subprocess.run(["sh", "-c", script], env={"ARGOVIEW_HOME": stack.argoview.folder / home}).returncode == 0

    eventually(lambda: passes(name))
    assert not passes("web")


def test_it_recovers_from_a_restart_of_redis(stack):
    stack.redis.stop()
    eventually(lambda: "Connection to broker lost" in stack.worker.output)
    check_api(stack.site)
    stack.redis.start()

    syncs_again(stack.site)


def test_it_recovers_from_a_crash_of_postgresql(stack, postgres):
    postgres.stop()
    try:
        statuses = [stack.site.get(path).status_code for path in ("resources/", "/", "/readyz", "/metrics", "/healthz")]
        stack.hub.apply(application("meanwhile"))
    finally:
        postgres.start()

    assert statuses == [503, 503, 503, 503, 200]
    eventually(lambda: stack.site.json("applications/", app="meanwhile")["count"] == 1)
    syncs_again(stack.site)


def test_a_worker_makes_the_plan_that_the_page_asks_for(stack, page):
    page.goto(f"{stack.site.url}/plans/")
    page.get_by_label("Branch or commit").fill("change")
    page.get_by_role("button", name="Plan").click()

    page.locator(".outcome").wait_for(timeout=60_000)

    assert stack.site.json(page.url.removeprefix(f"{stack.site.url}/"))["plan"]["resources"] == []
    # The web server lists the branches, and fetches nothing.
    fetched = stack.argoview.folder.glob("*/cache/plans/**/refs/fetched")
    assert {path.relative_to(stack.argoview.folder).parts[0] for path in fetched} == {"worker"}


def test_one_sync_runs_at_a_time_and_a_killed_worker_frees_its_instance(stack):
    held = stack.relay.hold(lambda call: call.resource == "applications" and not call.is_watch)
    eventually(lambda: bool(held))
    with psycopg.connect(stack.argoview.env["DATABASE_URL"], autocommit=True) as database:
        second = stack.argoview.start("argoview", "sync")
        waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
        eventually(lambda: database.execute(waiting).fetchone() == (1,))
    assert len(held) == 1

    stack.worker.kill()
    stack.relay.released.set()
    assert second.popen.wait(60) == 0
    stack.worker.start()

    syncs_again(stack.site)
