"""`argoview serve` with nothing set: SQLite, and it syncs by itself."""

import pytest
from playwright.sync_api import expect

from tests.support.answers import check_api, check_cli, check_pages
from tests.support.manifests import application, small_fleet
from tests.support.processes import eventually, free_port


def states(site):
    return {row["name"]: row["state"] for row in site.results("instances/")}


def test_a_cluster_reaches_page_api_and_cli_and_deletions_follow(hub, argoview, page):
    hub.apply(*small_fleet())
    site = argoview.serve("--kubeconfig", hub.server.kubeconfig(), "--namespace", hub.namespace)

    eventually(lambda: check_api(site))
    check_cli(argoview)
    check_pages(site, page)

    page.goto(f"{site.url}/applications/?kind=MyCustomKind")
    hub.delete(application("checkout"))
    page.get_by_text("Newer data").click()
    expect(page.locator(".empty")).to_contain_text("No Applications match")
    expect(page.locator(".empty")).to_contain_text("history has 1 matching event")

    site.process.kill()
    expect(page.locator("#trouble")).to_be_visible(timeout=20_000)
    page.complaints.clear()


def test_an_api_server_that_goes_down_is_shown_and_its_return_too(hub, argoview):
    hub.apply(*small_fleet())
    argoview.configure(hub.instance(interval=3600))
    site = argoview.serve()
    eventually(lambda: check_api(site))

    hub.server.process.kill()
    try:
        eventually(lambda: states(site) == {"hub": "failed"})
        reply = site.json("resources/")
        assert (reply["count"], reply["warnings"][0]["code"]) == (11, "instance-not-ok")
    finally:
        hub.server.process.start()
        hub.server.wait_until_ready()

    eventually(lambda: check_api(site))
    hub.apply(application("later"))
    eventually(lambda: site.json("applications/", app="later")["count"] == 1)
    assert site.results("history/") == []
    assert hub.server.tokens["admin"] not in site.process.output


def test_a_hanging_instance_delays_no_other(hub, relay, argoview):
    hub.apply(application("a"))
    held = relay.hold(lambda call: True)
    argoview.configure(hub.instance("hanging", relay.kubeconfig), hub.instance("well"))
    site = argoview.serve()

    eventually(lambda: states(site)["well"] == "ok")
    assert len(held) == 1
    eventually(lambda: states(site) == {"hanging": "failed", "well": "ok"})
    relay.released.set()
    eventually(lambda: states(site) == {"hanging": "ok", "well": "ok"})


def test_sync_exits_with_1_if_one_instance_failed(hub, argoview):
    hub.apply(application("a"))
    dead = hub.server.kubeconfig(server=f"https://127.0.0.1:{free_port()}")
    argoview.configure(hub.instance("dead", dead), hub.instance("well"))

    failed, well = argoview.run("sync", code=1).stderr.splitlines()[-2:]

    assert failed.startswith("dead: failed: https://127.0.0.1:")
    assert well.startswith("well: ok: 1 Application")


@pytest.mark.parametrize("address", ["0.0.0.0", "::"])
def test_local_mode_refuses_other_addresses(argoview, address):
    assert "--expose-without-sign-in" in argoview.run("serve", "--bind", address, code=2).stderr
