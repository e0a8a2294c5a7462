import json

import pytest

from argoview.cli.front import description
from tests.support.clients import run_command
from tests.support.manifests import application_set
from tests.support.processes import free_port

NEED_THE_DATABASE = {"demo", "serve", "sync", "watch", "import", "token", "forget", "migrate"}
ARGUMENTS = {
    "preview": ["appset.json", "--instance", "prod"],
    "whatif": ["appset.json", "--instance", "prod"],
    "explain": ["web", "west", "--instance", "prod"],
    "plan": [".", "--before", "."],
    "tools": ["install"],
    "diff": ["web"],
    "rollout": ["abcdef0"],
    "suggest-project": ["shop", "--instance", "prod"],
}


@pytest.mark.parametrize("command", sorted(description()["commands"].keys() - NEED_THE_DATABASE))
def test_every_reading_command_goes_to_the_server_and_never_to_the_database(capsys, monkeypatch, tmp_path, command):
    """Without the `db` fixture any query fails the test."""
    (tmp_path / "appset.json").write_text(json.dumps(application_set("web")))
    monkeypatch.chdir(tmp_path)
    nobody = f"http://127.0.0.1:{free_port()}"

    ran = run_command(capsys, monkeypatch, command, *ARGUMENTS.get(command, []), "--server", nobody)

    assert (bool(ran.code), ran.out) == (True, "")
    assert f"{nobody} cannot be reached" in ran.err
