"""A start after `kill -9` at moments spread over the first migration."""

import signal
import time

from bench.measuring import DATABASES, installation, print_table, seconds_of

KILLS = 8


def _row(database: str) -> list[object]:
    with installation(database) as argoview:
        whole, start = (seconds_of(lambda: argoview.run("migrate")) for _ in range(2))
    killed, slowest = 0, 0.0
    for number in range(KILLS):
        with installation(database) as argoview:
            process = argoview.start("argoview", "migrate")
            time.sleep(0.8 * start + (whole - 0.8 * start) * number / KILLS)
            process.kill()
            killed += process.popen.returncode == -signal.SIGKILL
            slowest = max(slowest, seconds_of(lambda: argoview.run("migrate")))  # it raises if that fails
    return [database, killed, f"{slowest:.1f} s"]


if __name__ == "__main__":
    print_table(
        "A killed first migration", ["", "Killed, then finished", "Slowest next start"], list(map(_row, DATABASES))
    )
