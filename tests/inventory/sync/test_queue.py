import threading

from inventory.sources.config import InstanceConfig
from inventory.sync.queue import DueSync, SyncQueue
from tests.support.processes import eventually


def test_failed_instances_that_hang_leave_threads_for_the_healthy():
    started, released = [], threading.Event()

    def sync(config):
        started.append(config.name)
        if config.name.startswith("failed"):
            released.wait()

    failed = [DueSync(InstanceConfig(f"failed-{number}"), True) for number in range(10)]
    healthy = [DueSync(InstanceConfig(f"well-{number}"), False) for number in range(10)]
    SyncQueue(sync, 4).offer(failed + healthy)
    try:
        eventually(lambda: len(started) == 12)
        assert sum(name.startswith("failed") for name in started) == 2
    finally:
        released.set()
    eventually(lambda: len(started) == 20)
