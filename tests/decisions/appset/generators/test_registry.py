import pytest

from decisions.appset.generators.inputs import ANY
from decisions.appset.generators.registry import GENERATORS, inputs_of
from inventory.kube.objects import CONFIG_MAP, SECRET
from tests.support.manifests import application_set, cluster_secret


def inputs(*generators):
    return inputs_of(application_set("set", [{"matrix": {"generators": list(generators)}}]))


def test_a_clusters_generator_reads_the_secrets_that_it_selects():
    [found] = inputs({"clusters": {"selector": {"matchLabels": {"env": "prod"}}}})

    assert found.objects[SECRET]([cluster_secret("east", {"env": "prod"})])
    assert not found.objects[SECRET]([cluster_secret("lab", {"env": "dev"})])


def test_a_decision_generator_reads_its_config_map_and_the_secrets():
    [found] = inputs({"clusterDecisionResource": {"configMapRef": "ocm", "name": "web"}})

    assert (found.kinds, found.config_maps) == ({CONFIG_MAP, SECRET}, ("ocm",))


def test_a_templated_repository_can_be_any():
    [found] = inputs({"git": {"repoURL": "{{url}}", "revision": "main"}})

    assert found.repositories == (ANY,)
    assert found.reads_repository({"whichever"})


@pytest.mark.parametrize("key", GENERATORS)
def test_inputs_are_told_for_a_malformed_spec(key):
    fields = GENERATORS[key].schema.fields

    assert GENERATORS[key].inputs(dict.fromkeys(fields, 1)).kinds <= {CONFIG_MAP, SECRET}
