"""A real server of two workers, among clients that stall, idle and crowd, and as its processes die."""

import json
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

from argoview.server.capacity import raise_open_file_limit
from argoview.server.turns import MOST_WAITING
from tests.decisions.plan.scenarios import web
from tests.support.crowds import CSV, ask, connect, head_of, is_reset, processes_of
from tests.support.installation import Installation, Site
from tests.support.manifests import application, resource
from tests.support.processes import eventually, free_port, is_listening

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has several workers")
ROWS = 6000
UPLOAD = b"POST /api/v1/preview/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n{"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    with closing(Installation(tmp_path_factory.mktemp("serving"))) as argoview:
        resources = [resource("ConfigMap", f"{'long-' * 30}{number}") for number in range(ROWS // 10)]
        argoview.load(*(application(f"app-{number}", resources) for number in range(10)))
        argoview.env["ARGOVIEW_WORKERS"] = "2"
        yield argoview


@pytest.fixture(scope="module")
def git_host():
    """A repository that does not answer, so that a preview lasts for as long as the test wants."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        yield server, f"http://127.0.0.1:{server.getsockname()[1]}/fleet.git"


@pytest.fixture(scope="module")
def site(installed, git_host):
    installed.configure(repositories=[{"url": git_host[1]}])
    port = free_port()
    command = f"ulimit -Sn 256; exec argoview serve --port {port}"
    return Site(installed.start("sh", "-c", command, ARGOVIEW_STALL_SECONDS="3600"), port)


@pytest.fixture(scope="module")
def impatient(installed):
    proxy = {"ARGOVIEW_AUTH": "proxy", "ARGOVIEW_TRUSTED_PROXIES": "127.0.0.2/32"}
    return installed.serve(ARGOVIEW_STALL_SECONDS="1"), installed.serve(ARGOVIEW_WORKERS="1", **proxy)


@pytest.fixture
def keep():
    with ExitStack() as stack:
        yield stack.enter_context


def check_answers(site):
    for path in ("/healthz", "/readyz", "/api/v1/resources/", "/api/v1/applications/?format=jsonl"):
        with ask(site, path) as client:
            assert head_of(client).status == 200


def test_fifty_stalled_readers_and_fifty_slow_senders_hang_nothing(site, keep):
    for _ in range(25):
        keep(connect(site, b"GET /healthz HTTP/1.1\r\nHo"))
        keep(connect(site, UPLOAD % 1000))
    replies = [keep(head_of(client)) for client in [keep(ask(site, CSV)) for _ in range(50)]]

    assert {reply.status for reply in replies} == {200, 503}
    assert all(reply.getheader("Retry-After") for reply in replies if reply.status == 503)
    check_answers(site)
    # A stalled export gives way, long before its own deadline.
    eventually(lambda: site.http.get(site.url + CSV).text.count("\n") == ROWS + 1)


def test_a_thousand_idle_connections_stay_open_past_the_soft_limit_on_files(site, keep):
    raise_open_file_limit()
    idle = [keep(connect(site)) for _ in range(1000)]

    check_answers(site)
    for client in idle[::20]:
        client.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert head_of(client).read() == b"ok\n"


def test_clients_that_stall_are_dropped_and_never_get_a_clean_short_file(impatient, keep):
    site = impatient[0]
    readers = [keep(ask(site, CSV, version)) for version in ("1.1", "1.0")]
    in_headers, in_body = keep(connect(site, b"GET / HTTP/1.1\r\nHo")), keep(connect(site, UPLOAD % 1000))

    for client in readers:
        eventually(lambda: is_reset(client))  # noqa: B023
        with pytest.raises(ConnectionResetError):
            head_of(client).read()
    assert in_headers.recv(1) == b""
    assert head_of(in_body).status == 408


def test_a_whole_export_ends_cleanly_over_http_1_0(site):
    with ask(site, CSV, "1.0") as client:
        assert head_of(client).read().count(b"\n") == ROWS + 1


def test_a_body_past_the_limit_is_refused_unread(site):
    with connect(site, UPLOAD % 2**30) as client:
        assert head_of(client).status == 413


@pytest.mark.parametrize(
    ("peer", "headers", "status"),
    [
        ("127.0.0.2", "X-Forwarded-User: ana", 200),
        ("127.0.0.2", "X_Forwarded_User: ana", 401),
        ("127.0.0.1", "X-Forwarded-User: ana\r\nX-Forwarded-For: 127.0.0.2", 401),
    ],
)
def test_proxy_mode_trusts_only_the_real_peer_and_the_real_header(impatient, peer, headers, status):
    with socket.create_connection(("127.0.0.1", impatient[1].port), source_address=(peer, 0)) as client:
        client.sendall(f"GET /api/v1/resources/ HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n".encode())
        assert head_of(client).status == status


def test_heavy_requests_take_turns_and_those_past_the_queue_are_told_to_come_back(site, installed, git_host, page):
    def preview(generator):
        body = {"instance": "default", "manifest": json.dumps(web([generator]))}
        with requests.Session() as http:
            http.trust_env = False
            return http.post(f"{site.url}/api/v1/preview/", json=body, timeout=90)

    page.goto(f"{site.url}/preview/")
    with ThreadPoolExecutor(20) as pool:
        slow = pool.submit(preview, {"git": {"repoURL": git_host[1], "directories": [{"path": "*"}]}})
        with git_host[0].accept()[0]:
            others = [pool.submit(preview, {"list": {"elements": []}}) for _ in range(MOST_WAITING + 4)]
            eventually(lambda: sum(each.done() for each in others) >= 4)
            check_answers(site)
            page.locator("#editor").evaluate("form => form.requestSubmit()")
            expect(page.locator("#busy")).to_be_visible()
            page.complaints.clear()
            assert "argoview is busy" in site.get("/preview/").text
            command = installed.start("argoview", "--server", site.url, "suggest-project", "default")
            command.wait_until(lambda: "is busy" in command.output)

            refused = [each.result() for each in others if each.done()]
            assert [(each.status_code, each.headers["Retry-After"]) for each in refused] == [(503, "5")] * 4
            git_host[0].close()

    assert sorted(each.result().status_code for each in (slow, *others)) == [200] * (MOST_WAITING + 1) + [503] * 4
    assert command.popen.wait(60) == 0
    assert "kind: AppProject" in command.output
    page.locator("#editor").evaluate("form => form.requestSubmit()")
    expect(page.locator("#busy")).to_be_hidden()


def settled_children(site):
    """Two workers, the background process and the watch process, once the first worker has ended."""
    eventually(lambda: len(processes_of(site)) == 5)
    return processes_of(site)[1:]


def test_processes_that_die_are_replaced_and_their_exports_break(site, keep):
    before, export = settled_children(site), keep(head_of(keep(ask(site, CSV, "1.0"))))
    for pid in before:
        os.kill(pid, signal.SIGKILL)

    with pytest.raises(ConnectionResetError):
        export.read()
    eventually(lambda: not set(before) & set(settled_children(site)))
    check_answers(site)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@pytest.mark.parametrize(
    ("send", "number", "code"), [(os.kill, signal.SIGTERM, 0), (os.killpg, signal.SIGINT, 0), (os.kill, 9, -9)]
)
def test_no_process_outlives_the_server(installed, send, number, code):
    site = installed.serve()
    children = settled_children(site)

    send(site.process.popen.pid, number)

    assert site.process.popen.wait(60) == code
    eventually(lambda: all(map(has_ended, children)) and not is_listening(site.port))
    assert site.process.output.splitlines()[-1].startswith(("argoview is at", "No instance is configured"))
