"""An upgrade takes out the secrets that a release stored, and keeps all else."""

import json
from uuid import UUID

import pytest

from tests.release import harness
from tests.support import planted
from tests.support.manifests import REPO
from tests.support.plans import fates, write_files

# As each sync does, these leave copies of old rows in free pages, in the journal and in statistics.
OLD_COPIES = """
    CREATE TABLE old AS SELECT * FROM inventory_application; DROP TABLE old;
    UPDATE inventory_application SET revision = revision; ANALYZE;
"""
OLD_CACHES = (
    f"renders/{'a' * 64}",
    f"render/renders/{'a' * 64}",
    f"render/downloads/{'a' * 64}",
    f"plans/{'b' * 16}/renders/tmpabcd_123",
    f"plans/{'b' * 16}/git/{'c' * 32}/argoview.lock",
    f"index/index-{'d' * 16}",
)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_database_of_each_format_is_clean_and_whole_after_its_upgrade(version, database, request, tmp_path):
    postgres = request.getfixturevalue("postgres") if database == "postgresql" else None
    url = postgres.new_database() if postgres else ""
    argoview = harness.installation(tmp_path, database_url=url)
    planted.lay_out(argoview)
    argoview.configure(repositories=[{"url": REPO, "render": True}])
    harness.load_dump(argoview, f"secrets-{version}-{database}")
    harness.execute(argoview, OLD_COPIES)
    [(plan,)] = harness.query(argoview, "SELECT id FROM decisions_planrun") if version > 1 else [(None,)]

    def found():
        return planted.markers_under(postgres.folder_of(url) if postgres else tmp_path / "home")

    assert len(set().union(*found().values())) > 15
    argoview.run("migrate")
    assert found() == {}

    steps = {
        "apps": ["get", "/api/v1/applications/?instance=default"],
        "history": ["get", "/api/v1/history/"],
        "unchanged": ["run", "whatif fleet.json --instance default -o json"],
        "import": ["run", "import fleet.json"],
        "history again": ["get", "/api/v1/history/"],
    }
    results = harness.probe(argoview, steps | ({"plan": ["get", f"/api/v1/plans/{UUID(str(plan))}/"]} if plan else {}))
    names = [row["name"] for row in results["apps"]["body"]["results"]]
    assert sorted(names) == ["child", "mail-east", "overlay", "root", "shop", "strict"]
    assert {row["app"] for row in results["history"]["body"]["results"]} == {"gone"}
    assert results["history again"]["body"]["results"] == results["history"]["body"]["results"]
    # Those releases kept `***` of a password in a URL, so that one cannot be compared.
    changed = [(row["app"], row["fields"]) for row in results["unchanged"]["body"]["changes"]]
    assert changed == [("shop", ["spec.source.helm.parameters[1].value"])]
    assert not planted.markers_in(json.dumps(results))
    if plan:
        reply = results["plan"]["body"]["plan"]
        assert fates(reply)["shop", "PersistentVolumeClaim", "ledger"] == ("delete", "automatic")
        assert "values-removed" in [each["code"] for each in reply["warnings"]]


def test_a_command_without_a_database_drops_the_old_caches_and_nothing_else(argoview):
    home = argoview.folder / "home"
    own = {"downloads/report.pdf", "git/fleet/README.md"}
    write_files(home, dict.fromkeys((*OLD_CACHES, *own), "text"))

    argoview.run("tools", "install", "--help")

    assert {str(each.relative_to(home)) for each in home.rglob("*") if each.is_file()} == own
    assert {each.name for each in home.iterdir()} == {"downloads", "git"}
