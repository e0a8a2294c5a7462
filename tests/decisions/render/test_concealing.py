"""What Helm, kustomize and Jsonnet make of a stand-in, and when that is not good enough."""

import json

import pytest

from decisions.base.errors import ArgoError, Unknown
from decisions.render.fetching import FetchPolicy
from inventory.secrets.concealer import Concealer
from inventory.secrets.stand_ins import stand_in
from tests.support.planted import marker, markers_in, markers_under
from tests.support.rendering import archive, chart, config_map, data, names

CONCEALER = Concealer("key")
HIDDEN = stand_in("key", marker("One"))
EXTRA = "\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: extra}\n"
GIVEN = [{"parameters": [{"name": "db.password", "value": HIDDEN}]}, {"values": f"db: {{password: {HIDDEN}}}"}]


def render(repo, files, **source):
    repo.write(files)
    return repo.render({"path": ".", **source}, concealer=CONCEALER)


@pytest.mark.parametrize("helm", GIVEN)
@pytest.mark.parametrize(
    "template",
    [
        '{{ if eq .Values.db.password "changeme" }}%s{{ end }}',
        '{{ if .Values.db.password | hasPrefix "vault:" | not }}%s{{ end }}',
        "{{ if gt (len $.Values.db.password) 40 }}%s{{ end }}",
        '{{ with .Values.db }}{{ $p := .password | trim }}{{ if contains "@" $p }}%s{{ end }}{{ end }}',
        '{{ with .Values.db.password }}{{ if regexMatch "^[0-9]+$" . }}%s{{ end }}{{ end }}',
        '{{ range $key, $value := .Values.db }}{{ if hasSuffix "=" $value }}%s{{ end }}{{ end }}',
        '{{ if false }}{{ else if eq (index .Values "db" "password") "x" }}%s{{ end }}',
        '{{ define "pw" }}{{ .Values.db.password }}{{ end }}{{ if eq (include "pw" .) "x" }}%s{{ end }}',
        '{{ range splitList "," .Values.db.password }}%s{{ end }}',
    ],
)
def test_a_chart_that_looks_into_a_secret_is_unknown(repo, template, helm):
    outcome = render(repo, chart() | {"templates/extra.yaml": template % EXTRA}, helm=helm)

    assert isinstance(outcome, Unknown)
    assert "looks at the content of `db.password`" in str(outcome)


def test_so_is_one_whose_dependency_does(repo):
    dependency = chart("db") | {"templates/extra.yaml": f'{{{{ if eq .Values.password "x" }}}}{EXTRA}{{{{ end }}}}'}

    outcome = render(repo, chart() | {"charts/db-1.0.0.tgz": archive(dependency, "db/")}, helm=GIVEN[0])

    assert "looks at the content of `db.password`" in str(outcome)


@pytest.mark.parametrize(
    "template",
    [
        "{{ if .Values.db.password }}%s{{ end }}",
        '{{ if and (not (empty .Values.db.password)) (eq .Release.Name "shop") }}%s{{ end }}',
        '{{ if ne (.Values.db.password | default "") "" }}%s{{ end }}',
        '{{ $p := required "give one" .Values.db.password | b64dec }}%s',
        '{{ $p := .Values.db.password | b64enc | quote | trimAll "\\"" | b64dec }}{{ if $p }}%s{{ end }}',
        '{{ define "a" }}[1]{{ end }}{{ range include "a" . | fromYamlArray }}{{ if eq . 1.0 }}%s{{ end }}{{ end }}',
        "{{ range (.Values.db).hosts }}{{ if eq . 1 }}{{ end }}{{ end }}%s",
        '{{/* if eq .Values.db.password "x" */}}%s',
        '{{ if ne (toString .Values.other) "x" }}%s{{ end }}',
    ],
)
def test_a_chart_that_only_asks_whether_there_is_a_secret_is_known(repo, template):
    outcome = render(repo, chart() | {"templates/extra.yaml": template % EXTRA}, helm=GIVEN[0])

    assert sorted(names(outcome)) == ["extra", "shop-web"]


def test_a_name_that_is_made_from_a_secret_is_unknown(repo):
    template = EXTRA.replace("extra", "job-{{ toYaml .Values | sha256sum | trunc 8 }} ")

    outcome = render(repo, chart() | {"templates/extra.yaml": template}, helm=GIVEN[0])

    assert "its objects or their names depend on a secret" in str(outcome)


def test_a_random_name_is_not_taken_for_one(repo):
    template = EXTRA.replace("extra", "job-{{ randAlpha 8 | lower }} ")

    assert len(names(render(repo, chart() | {"templates/extra.yaml": template}, helm=GIVEN[0]))) == 2


@pytest.mark.parametrize("rule", [{"minLength": 64}, {"pattern": "^[A-Z]{5}$"}])
def test_a_schema_that_refuses_a_stand_in_is_no_error_of_the_chart(repo, rule):
    schema = {"properties": {"db": {"properties": {"password": rule}}}}

    outcome = render(repo, chart() | {"values.schema.json": schema}, helm=GIVEN[0])

    assert isinstance(outcome, Unknown)
    assert "stand-in" in str(outcome)


def test_a_broken_chart_stays_an_error(repo):
    assert isinstance(render(repo, chart() | {"templates/extra.yaml": "{{ end }}"}, helm=GIVEN[0]), ArgoError)


def test_a_secret_in_git_decides_with_its_real_value(repo):
    template = f'{{{{ if hasPrefix "Zq" .Values.password }}}}{EXTRA}{{{{ end }}}}'
    files = {"templates/extra.yaml": template, "values.yaml": f"password: {marker('One')}"}

    outcome = render(repo, chart(data="{a: {{ .Values.password }}, b: {{ b64enc .Values.password }} }") | files)

    assert sorted(names(outcome)) == ["extra", "shop-web"]
    assert not markers_in(json.dumps(outcome.objects))
    assert markers_under(repo.cache) == {}


@pytest.mark.parametrize(
    ("files", "helm"),
    [
        ({"prod.yaml": f"password: {marker('One')}".encode("utf-8-sig")}, {"valueFiles": ["prod.yaml"]}),
        ({"key": marker("One")}, {"fileParameters": [{"name": "password", "path": "key"}]}),
        ({".argocd-source.yaml": {"helm": {"parameters": [{"name": "password", "value": marker("One")}]}}}, {}),
    ],
)
def test_each_way_into_a_chart_gives_it_a_stand_in(repo, files, helm):
    outcome = render(repo, chart(data="{a: {{ .Values.password | upper }} }") | files, helm=helm)

    assert data(outcome) == {"a": stand_in("key", marker("One").upper())}


@pytest.mark.parametrize("written", ["a: %s", "a: %s, b: {{ .Values.password }} "])
def test_a_branch_on_a_secret_in_git_is_the_real_one(repo, written):
    branch = '{{ if eq .Values.password "first" }}one, more: "1"{{ else if eq .Values.password "second" }}two{{ end }}'
    files = chart(data="{" + written % branch + " }")

    first, second = (data(render(repo, files | {"values.yaml": f"password: {each}"})) for each in ("first", "second"))

    assert "more" in first
    assert first["a"] != second["a"]


@pytest.mark.parametrize("password", ["ab1", 1234])
def test_a_short_secret_in_git_is_hidden_in_any_workload(repo, password):
    template = "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: a}\n"
    template += "data:\n  a: {{ .Values.password }}\n  x{{ .Values.password }}: x-{{ .Values.password }}"

    outcome = render(repo, chart() | {"templates/map.yaml": template, "values.yaml": f"password: {password}"})

    hidden = stand_in("key", str(password))
    assert data(outcome) == {"a": hidden, f"x{hidden}": f"x-{hidden}"}


def test_a_cached_render_with_stand_ins_serves_only_their_key(repo):
    repo.write(chart(data="{a: {{ .Values.password }} }") | {"values.yaml": f"password: {marker('One')}"})

    found = [data(repo.render({"path": "."}, concealer=Concealer(key)))["a"] for key in ("key", "other", "key")]

    assert found == [HIDDEN, stand_in("other", marker("One")), HIDDEN]


def test_a_value_file_is_fetched_without_its_hidden_token_and_is_not_cached(repo, server):
    server.pages["/values.yaml"] = f"password: {marker('One')}"
    repo.write(chart())
    policy = FetchPolicy(anywhere=True)

    def with_file(name):
        helm = {"valueFiles": [f"{server.url}/{name}?ref=main&token={HIDDEN}"]}
        return repo.render({"path": ".", "helm": helm}, policy=policy, concealer=CONCEALER)

    assert data(with_file("values.yaml")) == {"password": HIDDEN}
    assert server.asked == ["/values.yaml?ref=main"]
    assert markers_under(repo.cache) == {}
    assert "argoview does not keep the credential in its URL" in str(with_file("private.yaml"))


def test_kustomize_leaves_no_copy_of_a_generated_secret_and_repeats_none_in_an_error(repo):
    generator = [{"name": "login", "literals": [f"user={marker('One')}"]}]
    files = {"map.yaml": config_map("map", copy=marker("One")), "kustomization.yaml": {"resources": ["map.yaml"]}}
    files["kustomization.yaml"]["secretGenerator"] = generator
    assert data(render(repo, files)) == {"copy": HIDDEN}

    generator[0]["literals"].append("no sign")
    outcome = render(repo, files)

    assert isinstance(outcome, ArgoError)
    assert not markers_in(str(outcome))


def test_a_patch_that_would_change_a_generated_name_is_unknown(repo):
    files = {"kustomization.yaml": {"secretGenerator": [{"name": "login", "literals": ["a=b"]}]}}
    patch = {"target": {"kind": "Secret"}, "patch": f"- {{op: add, path: /data/c, value: {HIDDEN}}}"}

    assert "names depend on a secret" in str(render(repo, files, kustomize={"patches": [patch]}))


def test_jsonnet_that_looks_into_a_secret_is_unknown(repo):
    directory = {"jsonnet": {"extVars": [{"name": "password", "value": HIDDEN}]}}
    made = "local p = std.extVar('password');\n%s {kind: 'ConfigMap', metadata: {name: 'a'}, data: {a: p}}"

    assert data(render(repo, {"a.jsonnet": made % ""}, directory=directory)) == {"a": HIDDEN}
    assert "looks at" in str(render(repo, {"a.jsonnet": made % "if p == 'x' then [] else"}, directory=directory))
