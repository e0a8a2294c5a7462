import pytest

from inventory.formats.documents import InputError
from inventory.sources.config import read_config


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must be one YAML map"),
        ("instances: [\n", "line 2: not valid YAML"),
        ("instance: []", "unknown key `instance`; did you mean `instances`?"),
        ("instances: [prod]", "`instances[0]` must be a map"),
        ("instances: [{name: a}]", "needs either `kubeconfig` or `inCluster: true`"),
        ("instances: [{name: a, kubeconfig: k, inCluster: true}]", "needs either"),
        ("instances: [{name: a/b, inCluster: true}]", "`instances[0].name` must be"),
        ("instances: [{name: a, inCluster: true}, {name: a, inCluster: true}]", "two instances have the name `a`"),
        ("instances: [{name: a, inCluster: true, watchedInterval: 59}]", "must be a number of seconds from 60 to"),
        ("instances: [{name: a, inCluster: true, interval: 1m}]", "`instances[0].interval` must be a number"),
        ("instances: [{name: a, inCluster: true, url: 'javascript:x'}]", "`instances[0].url` must start with"),
        ("instances: [{name: a, argocd: argocd.example.com}]", "`instances[0].argocd` must be an address"),
        ("instances: [{name: a, argocd: 'https://me:secret@a'}]", "with no user, password or query"),
        ("instances: [{name: a, argocd: 'https://a', tokenEnv: A, tokenFile: f}]", "not both"),
        ("instances: [{name: a, argocd: 'https://a', tokenEnv: ey.J}]", "must be the name of an environment variable"),
        ("instances: [{name: a, inCluster: true, caFile: f}]", "`instances[0].caFile` needs `argocd`"),
        ("instances: [{name: a, inCluster: true, argocd: 'https://a', objects: [f]}]", "this one reads Kubernetes"),
        ("repositories: [{}]", "`repositories[0]` has no `url`"),
    ],
)
def test_a_bad_instances_file_names_the_place_and_the_cause(tmp_path, text, cause):
    path = tmp_path / "instances.yaml"
    path.write_text(text)

    with pytest.raises(InputError) as error:
        read_config(path)
    assert str(error.value).startswith(str(path))
    assert cause in str(error.value)


@pytest.mark.parametrize(
    ("written", "seconds"),
    [("", (60, 900)), ("interval: 120", (120, 120)), ("interval: 120, watchedInterval: 3600", (120, 3600))],
)
def test_an_interval_that_is_written_alone_holds_whatever_the_watches_do(tmp_path, written, seconds):
    (tmp_path / "instances.yaml").write_text(f"instances: [{{name: a, inCluster: true, {written}}}]")

    (instance,) = read_config(tmp_path / "instances.yaml").instances

    assert (instance.interval, instance.watched_interval) == seconds
