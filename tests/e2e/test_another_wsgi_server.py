"""`argoview.wsgi` under a server that only serves, beside `argoview watch`."""

import sys

from tests.support.installation import Site
from tests.support.manifests import REPO
from tests.support.plans import repository_with_branch
from tests.support.processes import free_port

SERVER = """
import sys
from wsgiref.simple_server import make_server
from argoview.wsgi import application
make_server("127.0.0.1", int(sys.argv[1]), application).serve_forever()
"""


def test_watch_makes_the_plan_that_the_page_asks_for(argoview):
    argoview.configure(repositories=[{"url": REPO, "render": True}])
    argoview.env |= repository_with_branch(argoview.folder / "repository", {"README.md": "old"}, {"README.md": "new"})
    argoview.run("migrate")
    argoview.start("argoview", "watch")
    port = free_port()
    site = Site(argoview.start(sys.executable, "-c", SERVER, port), port)

    assert site.json(f"plans/{site.plan(REPO, 'change')}/")["state"] == "done"
