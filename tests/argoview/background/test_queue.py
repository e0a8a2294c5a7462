import threading

from argoview.background.periodic import DueJob
from argoview.background.queue import JobQueue
from tests.support.processes import eventually


def test_failed_instances_that_hang_leave_threads_for_the_healthy():
    started, released = [], threading.Event()

    def sync(job):
        started.append(job.lock)
        if job.lock.startswith("failed"):
            released.wait()

    failed = [DueJob(f"failed-{number}", has_failed=True) for number in range(10)]
    healthy = [DueJob(f"well-{number}") for number in range(10)]
    JobQueue("sync", sync, 4).offer(failed + healthy)
    try:
        eventually(lambda: len(started) == 12)
        assert sum(name.startswith("failed") for name in started) == 2
    finally:
        released.set()
    eventually(lambda: len(started) == 20)
