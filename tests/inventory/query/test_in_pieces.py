"""Long arrays are worked on in pieces. Small pieces must give what a plain loop does."""

import random
from collections import Counter
from urllib.parse import quote

import numpy as np
import pytest

from inventory.index import columns
from inventory.query import tally
from tests.support.manifests import application, config_map, resource


@pytest.mark.parametrize("piece_rows", [1, 5, 100])
def test_groups_count_their_resources_and_distinct_apps(monkeypatch, piece_rows):
    monkeypatch.setattr(tally, "PIECE_ROWS", piece_rows)
    rng, pairs = random.Random(piece_rows), tally.Pairs(200, 4)
    for size in range(60):
        drawn = [(rng.randrange(rng.choice([3, 200])), rng.randrange(4)) for _ in range(size)]
        packed = np.array([pairs.of(key) + app for key, app in drawn], pairs.dtype)
        resources, apps = Counter(key for key, _ in drawn), Counter(key for key, _ in set(drawn))

        for each, (keys, totals) in (
            (1, pairs.tally_resources([packed], size)),
            (3, pairs.tally_apps(packed, np.full(size, 3))),
        ):
            found = zip(keys.tolist(), totals["resources"].tolist(), totals["apps"].tolist(), strict=True)
            assert list(found) == [(key, each * resources[key], apps[key]) for key in sorted(resources)]


def test_search_and_links_match_plain_loops(load, api, monkeypatch):
    monkeypatch.setattr(columns, "PIECE_ROWS", 7)
    rng = random.Random(0)
    names = sorted({"".join(rng.choices("aabbB:/~", k=rng.randint(1, 5))) for _ in range(150)})
    load(
        config_map("argocd-cm", {"url": "https://argo.example.com"}),
        application("web", [resource("Role", name, "shop") for name in names]),
    )

    for text in ("a", "b", "ab", ":", "bab", "~a"):
        holding = [name for name in names if text in name.lower()]
        closest = sorted(holding, key=lambda name: (not name.lower().startswith(text), len(name), name))[:5]
        assert [row["name"] for row in api.results("search/", q=text) if row["type"] == "resource"] == closest
    for row in api.results("resources/", limit=1000):
        node = quote(f"{row['group']}/Role/shop/{row['name']}/0", safe="")
        assert row["argocd_url"] == f"https://argo.example.com/applications/argocd/web?node={node}"
