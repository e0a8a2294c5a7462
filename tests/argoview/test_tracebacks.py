"""No way to standard error bypasses the redaction."""

import sys

import pytest

from inventory.secrets.free_text import redacted

pytestmark = pytest.mark.slow

FAILING = """
import logging, os, threading, warnings

def fail(*arguments, **options):
    raise ValueError("Invalid header value %r" % f"Bearer {os.environ['SECRET']}\\n".encode())
"""
WSGI = "import argoview.wsgi\n"
COMMAND = "import sys, argoview.cli; sys.argv[1:] = ['migrate']; argoview.cli.main()"
WAYS = {
    "command": "import typer.main; typer.main.get_command = fail\n" + COMMAND,
    "start": "import django; django.setup = fail\n" + COMMAND,
    "program": WSGI + "fail()",
    "thread": WSGI + "threading.Thread(target=fail).start()",
    "finalizer": WSGI + "type('Failing', (), {'__del__': fail})()",
    "log": WSGI + "try: fail()\nexcept ValueError: logging.exception('failed')",
    "malformed log": WSGI + "try: fail()\nexcept ValueError as error: logging.error('%d', error)",
    "warning": WSGI + "try: fail()\nexcept ValueError as error: warnings.warn(str(error))",
}


@pytest.mark.parametrize("way", WAYS)
def test_a_traceback_shows_no_token(argoview, way):
    process = argoview.start(sys.executable, "-c", FAILING + WAYS[way], SECRET="s3cret")
    process.popen.wait(60)

    assert "Invalid header value b'Bearer ***'" in process.output
    assert "s3cret" not in process.output


def test_a_failed_task_of_a_celery_worker_shows_no_token(argoview, redis):
    script = """
from argoview.celery import app
app.task(name="failing")(fail).delay()
app.worker_main(["worker", "--concurrency=1", "--without-mingle"])
"""
    worker = argoview.start(sys.executable, "-c", FAILING + script, SECRET="s3cret", REDIS_URL=redis.url)

    worker.wait_until(lambda: "ValueError: Invalid header value b'Bearer ***'" in worker.output)
    assert "s3cret" not in worker.output


@pytest.mark.parametrize(
    "text",
    [
        "Authorization: Bearer kubeconfig-user-abcde:s3cret",
        "{'Proxy-Authorization': 'Basic s3cret'}",
        "b'Bearer first\\ns3cret'",
        "socks5://me:s3cret@proxy:1080",
        "token eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJtZSJ9.s3cret is expired",
    ],
)
def test_credentials_are_redacted_in_each_form(text):
    assert "s3cret" not in redacted(text)
