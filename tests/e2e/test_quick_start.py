"""A command that only reads does not pay for what it does not use."""

from tests.support.manifests import small_fleet

UNUSED = {
    *("argoview.cli.plan", "argoview.cli.serving", "argoview.migrating", "argoview.urls", "inventory.sync.full"),
    *("celery", "drf_spectacular.openapi", "kubernetes", "prometheus_client", "psycopg", "requests"),
    *("rest_framework.views", "rich.console", "urllib3", "uvicorn"),
}


def test_a_list_imports_no_server_client_or_other_command(argoview):
    argoview.load(*small_fleet())

    done = argoview.run("applications", "--kind", "Deployment", PYTHONPROFILEIMPORTTIME="1")

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert imported & UNUSED == set()
