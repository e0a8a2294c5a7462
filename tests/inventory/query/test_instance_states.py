"""With sign-in, an instance that shows nothing says why."""

import pytest

from inventory.sources.config import InstanceConfig
from inventory.sources.connect import connect
from inventory.sync.full import register_instance, sync_if_due
from tests.support.manifests import application, policy
from tests.support.processes import free_port


def state_of(viewer):
    [row] = viewer.results("instances/")
    return row["state"], row["error"]


def test_a_new_instance_gives_the_kind_of_its_failure_but_not_its_address(api, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    (tmp_path / "config").write_text(
        "current-context: a\ncontexts: [{name: a, context: {cluster: a, user: a}}]\n"
        f"clusters: [{{name: a, cluster: {{server: 'https://{address}'}}}}]\nusers: [{{name: a, user: {{token: t}}}}]"
    )
    config = InstanceConfig("new", kubeconfig=str(tmp_path / "config"))
    register_instance(config)
    assert state_of(api.as_user("ana"))[1].startswith("its first sync has not finished")

    sync_if_due(config, connect)

    ana = api.as_user("ana")
    state, error = state_of(ana)
    assert (state, error.partition(";")[0]) == ("failed", "it cannot be reached")
    assert "Cause: it cannot be reached" in ana.json("applications/")["warnings"][0]["message"]
    assert address not in ana.get("/instances/").content.decode()


def test_an_invalid_policy_is_a_failed_instance_only_where_people_sign_in(load, api):
    load(policy("p, ana, applications"), application("web"))
    assert state_of(api) == ("ok", "")

    ana = api.as_user("ana")

    state, error = state_of(ana)
    assert state == "failed" and "argocd-rbac-cm is invalid" in error
    assert 'state="failed"} 1.0' in api.metrics()


@pytest.mark.parametrize("hidden", [[], [application("web")]])
def test_a_user_with_no_rights_is_told_so_whether_or_not_anything_is_hidden(load, api, hidden):
    load(policy("g, root, role:admin"), *hidden)

    assert api.as_user("ben", "root").warnings("applications/") == []
    ana = api.as_user("ana")
    assert ana.warnings("applications/") == ["no-rights"]
    assert "See my access" in ana.get("/").content.decode()
