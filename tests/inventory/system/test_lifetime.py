"""Programs and temporary folders end with their process, however that ends."""

import os
import signal
import subprocess
import sys
import tempfile

import pytest

from inventory.system.lifetime import clear_abandoned_scratch, scratch_folder
from tests.support.processes import NeverEnding, eventually

# As a build does, it starts the program from a thread that the interpreter waits for.
OWNER = """
import os, signal, subprocess, sys
from concurrent.futures import ThreadPoolExecutor
from inventory.system.lifetime import *

def run():
    with started([sys.argv[1]], stdout=subprocess.PIPE) as process:
        process.communicate()
    print("went on")

stop_programs_on_ctrl_c()
signal.signal(signal.SIGUSR1, exit_on_signal)
with scratch_folder() as folder:
    (folder / "values.yaml").write_text("password: hunter2")
    if not os.fork():  # a copy of the watchdog's pipe here would keep it from noticing
        sys.stdin.read()
        os._exit(0)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(run).result()
"""


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, -2), (signal.SIGTERM, -15), (signal.SIGKILL, -9), (signal.SIGUSR1, 0)]
)
def test_a_program_and_its_children_and_files_end_with_the_process(tmp_path, number, code):
    (temporary := tmp_path / "tmp").mkdir()
    program = NeverEnding(tmp_path / "program")
    with subprocess.Popen(
        [sys.executable, "-c", OWNER, program.path],
        env=os.environ | {"TMPDIR": str(temporary)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as owner:
        program.wait_for_start()
        assert len(list(temporary.glob("*/values.yaml"))) == 1

        owner.send_signal(number)

        assert program.has_ended()
        assert owner.wait(60) == code
        eventually(lambda: not list(temporary.iterdir()))
        assert owner.communicate()[0] == b""


def test_a_start_clears_only_the_folders_of_this_users_dead_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for name in ("argoview-scratch-dead", "unrelated"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "values.yaml").touch()
    (tmp_path / "argoview-scratch-link").symlink_to(tmp_path / "unrelated")

    with scratch_folder() as live:
        with monkeypatch.context() as as_another_user:
            as_another_user.setattr(os, "geteuid", lambda: os.getuid() + 1)
            clear_abandoned_scratch()
        assert (tmp_path / "argoview-scratch-dead/values.yaml").exists()

        clear_abandoned_scratch()

        assert {each.name for each in tmp_path.iterdir()} == {live.name, "unrelated", "argoview-scratch-link"}
    assert (tmp_path / "unrelated/values.yaml").exists()
