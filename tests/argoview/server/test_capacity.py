import asyncio
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from django.test import RequestFactory

from argoview.server.capacity import default_workers
from argoview.server.connections import PIECE_BYTES, ClientConnection
from argoview.server.turns import Turns, is_heavy

PLAN = "plans/00000000-0000-0000-0000-000000000000/"


@pytest.mark.parametrize(
    ("cores", "files", "workers"),
    [
        (1, {}, 1),
        (64, {"cpu.max": "max 100000", "memory.max": "max"}, 2),
        (64, {"cpu.max": "50000 100000"}, 1),
        (64, {"cpu.max": "200000 100000", "memory.max": 2**30}, 2),
        (64, {"memory.max": 2**28}, 1),
        (64, {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 2),
        (64, {"cpu/cpu.cfs_quota_us": 100000, "cpu/cpu.cfs_period_us": 100000}, 1),
    ],
)
def test_workers_follow_the_limits_of_the_container(tmp_path, cores, files, workers):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\n")

    assert default_workers(cores, tmp_path) == workers


def takes_turns(address, **headers):
    request = RequestFactory().get(address, headers=headers)
    return is_heavy(request.path, request.environ)


def test_previews_plans_and_suggestions_take_turns():
    both = ("preview/", "whatif/", "explain/", PLAN)
    api = (*both, "projects/suggestion/", "plan/state/", "plan/resources/", "plan/live/", "plan/manifests/")
    pages = (*both, "projects/a/b/suggestion/", "decisions/?appset=web&cluster=east")

    assert [each for each in (*(f"api/v1/{each}" for each in api), *pages) if not takes_turns(f"/{each}")] == []


def test_lists_a_plans_progress_and_bad_requests_do_not_wait():
    others = ("/api/v1/resources/", "/projects/a/suggestion/", "/decisions/?appset=cluster", "/absent/")

    assert not any(map(takes_turns, (*others, "/decisions/?" + "cluster=a&" * 100_000)))
    assert not takes_turns(f"/{PLAN}", hx_request="true")


def test_turns_are_shared_on_a_python_without_memfd(monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)

    async def take_turn():
        async with Turns(is_shared=True).turn(lambda: False):
            return True

    with ThreadPoolExecutor(1) as pool:  # Playwright may have left a loop running in this thread
        assert pool.submit(asyncio.run, take_turn()).result()


@pytest.mark.skipif(sys.platform != "linux", reason="the option's number is Linux's")
def test_unsent_bytes_are_limited_on_a_python_without_the_options_name(monkeypatch):
    option = getattr(socket, "TCP_NOTSENT_LOWAT", 25)
    monkeypatch.delattr("socket.TCP_NOTSENT_LOWAT", raising=False)
    monkeypatch.setattr("uvicorn.protocols.http.h11_impl.H11Protocol.connection_made", lambda *_: None)
    connection = ClientConnection.__new__(ClientConnection)

    with socket.socket() as opened:
        connection.transport = Mock(get_extra_info=lambda name: opened)
        connection.loop = Mock()
        connection.connection_made(connection.transport)

        assert opened.getsockopt(socket.IPPROTO_TCP, option) == 2 * PIECE_BYTES
