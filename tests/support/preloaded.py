"""Runs `argoview` in a fork of a process that has imported its libraries, which is most of a short command's time.

Each fork reads its own settings and opens its own database, as a new process would.
"""

import atexit
import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from functools import cache
from importlib import import_module
from pathlib import Path

# None of them may read Django's settings as it is imported.
_MODULES = (
    *("django.db.models", "django.db.migrations", "django.urls", "filelock", "numpy", "psycopg", "typer"),
    *("argoview.cli.lists", "decisions.doctor.examination", "decisions.plan.engine", "decisions.plan.sections"),
)
_STREAMS = ("stdin", "stdout", "stderr")
_SECONDS = 300
_one_at_a_time = threading.Lock()


@cache
def _parent():
    env = {key: value for key, value in os.environ.items() if key != "DJANGO_SETTINGS_MODULE"}
    env["OPENBLAS_NUM_THREADS"] = "1"  # a fork copies no thread
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    parent = subprocess.Popen([sys.executable, "-P", __file__], env=env, **pipes)
    atexit.register(parent.communicate)
    return parent


def run(command, stdin, env, cwd):
    """Gives what `subprocess.run` would."""
    with _one_at_a_time, tempfile.TemporaryDirectory() as folder:
        Path(folder, "stdin").write_text(stdin)
        print(json.dumps([command, env, str(cwd), folder]), file=_parent().stdin, flush=True)
        code = int(_parent().stdout.readline())
        return subprocess.CompletedProcess(command, code, *(Path(folder, name).read_text() for name in _STREAMS[1:]))


def _fork_on_request():
    """Returns in each fork, with the request."""
    for line in sys.stdin:
        if not (pid := os.fork()):
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
    sys.exit()


def _become(command, env, cwd, folder):
    for number, name in enumerate(_STREAMS):
        os.dup2(os.open(Path(folder, name), os.O_RDWR | os.O_CREAT), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    signal.alarm(_SECONDS)
    sys.argv = command
    import_module("argoview.cli").main()


if __name__ == "__main__":
    for module in _MODULES:
        import_module(module)
    gc.freeze()
    _become(*_fork_on_request())
