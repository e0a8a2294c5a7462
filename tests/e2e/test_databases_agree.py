from tests.support.manifests import application, cluster_secret, resource

NAMES = ["a-b", "a.b", "a_b", "A:b", "ab", "Äb", "a%b", "a\0b", "a\\b", "😀"]


def test_postgresql_gives_back_and_orders_any_name(argoview, postgres):
    argoview.env["DATABASE_URL"] = postgres.new_database()
    argoview.load(application("a"), cluster_secret("east"))
    argoview.load(
        application("a", [resource("Role", name) for name in NAMES], cluster="a\0b"),
        cluster_secret("east", {"a": "\0"}),
    )
    site = argoview.serve()

    for path in ("resources/", "history/"):
        assert site.column("name", path, ordering="name") == sorted(NAMES)
        assert site.column("name", path, q="%") == ["a%b"]
        assert site.column("name", path, name="a\0b", cluster="a\0b") == ["a\0b"]
    assert site.get("/applications/default/argocd/a%00/").status_code == 404
