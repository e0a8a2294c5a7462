"""The six questions on `small_fleet()`, with their answers worked out by hand from its manifests."""

from urllib.parse import urlencode

from playwright.sync_api import expect

# The list, its filters, a key of the rows, and that key's values.
SIX_QUESTIONS = [
    ("applications", {"kind": "MyCustomKind"}, "name", ["checkout"]),
    ("applications", {"kind": "ClusterRole", "cluster": "lab"}, "name", ["monitoring-lab", "search"]),
    ("resources", {"kind": "Deployment", "label": "team=payments"}, "name", ["checkout", "ledger"]),
    ("resources", {"appset": "monitoring"}, "name", ["exporter"] * 4),
    ("resources", {"by": "kind", "cluster": "lab"}, "resources", [2, 1, 1]),
    ("resources", {"by": "kind"}, "resources", [3, 3, 2, 1, 1, 1]),
]


def check_api(site):
    for name, filters, key, values in SIX_QUESTIONS:
        reply = site.json(f"{name}/counts/" if "by" in filters else f"{name}/", **filters)
        assert ([row[key] for row in reply["results"]], reply["warnings"]) == (values, [])


def check_cli(argoview):
    for name, filters, key, values in SIX_QUESTIONS:
        rows = argoview.rows(name, *(f"--{flag}={value}" for flag, value in filters.items()))
        assert [row[key] for row in rows] == values


def check_pages(site, page):
    for name, filters, key, values in SIX_QUESTIONS:
        page.goto(f"{site.url}/{name}/?{urlencode(filters)}")
        cells = "tbody th > a" if key == "name" else "tbody td:nth-last-child(2)"
        expect(page.locator(f"main {cells}")).to_have_text(list(map(str, values)))
