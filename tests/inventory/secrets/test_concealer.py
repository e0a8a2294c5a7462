import base64
import json
import string

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from inventory.secrets.concealer import Concealer
from inventory.secrets.names import SecretNames
from inventory.secrets.stand_ins import STAND_IN, shown, stand_in

CONCEALER = Concealer("key")
SECRET = "s3cr3t-Value"
HIDDEN = stand_in("key", SECRET)
KEY = "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA\n-----END RSA PRIVATE KEY-----"


def b64(text):
    return base64.b64encode(text.encode()).decode()


def text(written, concealer=CONCEALER):
    return concealer.text(written)[0]


@pytest.mark.parametrize(
    "name",
    """password Password PASSWORD db_password dbPassword DB-PASSWORD PGPASSWORD dbpassword passwd db_pass requirepass
    MYSQL_PWD adminPw passphrase password2 passwordHash DB_PASSWORD_READONLY passwordBase64 smtp.password
    auth.password.value users[0].password example.com/db-password token apiToken GITHUB_TOKEN authtoken token_for_ci
    secret clientSecret client-secret CLIENT_SECRET_GOOGLE NEXTAUTH_SECRET SECRET_KEY_BASE secretKey apiKey API_KEY
    apikey api.key secretAccessKey privateKey tls.key licenseKey encryption_key credentials creds connectionString
    SENTRY_DSN Authorization secrets.stripe passwords.admin .dockerconfigjson erlangCookie secretEnv.DB_HOST
    secureJsonData.httpHeaderValue1 extraSecretEnvVars.FOO secret.stringData.DB_URL""".split(),
)
def test_a_value_under_such_a_name_is_a_secret(name):
    assert CONCEALER.object({name: SECRET}) == {name: HIDDEN}
    assert CONCEALER.object({"name": name, "value": SECRET}) == {"name": name, "value": HIDDEN}


@pytest.mark.parametrize(
    "name",
    """secretName existingSecret tokenTTL token_ttl auth.existingSecret existingSecretPasswordKey passwordKey
    PASSWORD_FILE secretRef imagePullSecret imagePullSecrets tlsSecret secretNamespace tokenUrl tokenEndpoint key bypass
    proxy_pass ssl-passthrough passwordless publicKey topologyKey matchKey accessKeyId username auth.username keywords
    secret.name secrets.namespace external-secrets.version sealed-secrets.fullnameOverride checksum/config
    passwordPolicy passwordFile argocd.argoproj.io/secret-type privateKey.algorithm tokenizer
    policy.secrets.csv admin:token authorization.superUsers passwordUpdateJob.resourcesPreset onepassword.vaultTitle
    vaultSecretsPath tls.secret passwordEncryption jwtTokens.iat secretEnv.secretName""".split(),
)
def test_a_value_under_such_a_name_stays_readable(name):
    entry = {name: SECRET, "env": [{"name": name, "value": SECRET}], "file": f"{name}: {SECRET}\nother: 1\n"}

    assert CONCEALER.object(entry) == entry


@pytest.mark.parametrize(
    "value",
    ["", "true", True, None, "${DB_PASSWORD}", "$(PASSWORD)", "/run/secrets/db", "{{ .pw }}", "<path:kv/db#pw>"],
)
def test_what_only_switches_or_points_to_a_secret_stays(value):
    assert CONCEALER.object({"password": value}) == {"password": value}


@pytest.mark.parametrize(
    "values",
    [
        {"secret": "my-tls"},
        {"credentials": "service-account.json"},
        {"secrets": ["shop", "mail_relay"]},
        {"secretKey": "redis-password"},
        {"secretName": "shop", "secretKey": "r2d2"},
        {"clientSecret": "$dex.clientSecret", "apiKey": "$grafana_api_key"},
        {"USE_ID_TOKEN": "1"},
    ],
)
def test_a_value_that_only_names_something_stays(values):
    assert CONCEALER.object(values) == values


@pytest.mark.parametrize("value", ["super-secret", "my-secret-key", "$uper-secret"])
@pytest.mark.parametrize("name", ["secret", "secretKey"])
def test_a_weak_secret_is_not_taken_for_a_name(name, value):
    assert CONCEALER.object({name: value}) == {name: stand_in("key", value)}


def test_a_file_under_secrets_is_a_secret():
    assert CONCEALER.object({"secrets": {"config.json": SECRET}}) == {"secrets": {"config.json": HIDDEN}}


def test_a_login_to_a_registry_is_a_secret():
    written = '{"auths": {"example.com": {"auth": "%s"}}}'

    assert text(written % b64("app:pw")) == written % stand_in("key", b64("app:pw"))


def test_an_entry_is_a_secret_though_two_parameters_give_it():
    def parameters(value):
        pairs = {"env[0].name": "DB_PASSWORD", "env[0].value": value, "env[1].name": "HOST", "env[1].value": "db"}
        return {"parameters": [{"name": name, "value": each} for name, each in pairs.items()]}

    assert CONCEALER.object(parameters(SECRET)) == parameters(HIDDEN)


def test_a_password_in_a_url_may_have_a_slash():
    assert text("postgres://app:ab/cd+e=@db/shop") == f"postgres://app:{stand_in('key', 'ab/cd+e=')}@db/shop"


@pytest.mark.parametrize(
    "template",
    ["password: {{ quote .x }}", "password: {{ .x | quote }}", "url: postgres://app:{{ .x }}@db", "a: --token={{.x}}"],
)
def test_a_rendered_application_set_loses_what_its_template_uses_as_a_secret(template):
    def appset(value):
        spec = {"generators": [{"list": {"elements": [{"x": value, "y": "shown"}]}}]}
        return {"kind": "ApplicationSet", "spec": spec | {"template": {"helm": {"values": template + "\nb: {{.y}}"}}}}

    assert CONCEALER.object(appset(SECRET)) == appset(HIDDEN)


def test_the_copies_of_many_secrets_are_found():
    secrets = [f"s3cr3t-{number}." for number in range(2000)]

    _, found = CONCEALER.objects([{"passwords": secrets}, {"note": " ".join(secrets)}])

    assert found["note"].split() == [stand_in("key", each) for each in secrets]


def test_a_number_is_a_password_but_no_count_of_tokens():
    assert CONCEALER.object({"password": 1234, "maxTokens": 4096}) == {
        "password": stand_in("key", "1234"),
        "maxTokens": 4096,
    }


@pytest.mark.parametrize(
    "written",
    [
        "password: %s\n",
        "a:\n  password: '%s' # rotate\n  user: app\n",
        'a: {password: "%s", user: app}\n',
        '{"a": {"password": "%s"}}',
        "a:\r\n  token: !!str %s\r\n",
        "\ufeffé: ü\npassword: %s\n",
        "\ufeffpassword: %s\n",
        "shared: &pw %s\ndb:\n  password: *pw\n",
        "password: |\n  %s\nnext: 1\n",
        "password:\n  %s\n",
        "env:\n  - name: DB_PASSWORD\n    value: %s\n",
        "env:\n  - value: %s\n    name: DB_PASSWORD\n",
        "- op: replace\n  path: /data/password\n  value: %s\n",
        "kind: Secret\nstringData:\n  anything: %s\n",
        "a: 1\n---\nb:\n  values: |\n    smtp:\n      password: %s\n      port: 25\n",
        "{{- if .a }}\npassword: %s\n{{- else }}\npassword: {{ .b | quote }}\n{{- end }}\nhost: {{ .name }}\n",
        "password: '{{ .pw | default \"%s\" }}'\n",
        "a: 1\n# password: %s\n",
        "secretGenerator:\n- name: a\n  literals:\n  - anything=%s\n",
        "args: [--password, %s, --verbose]\n",
        "[db]\nuser = app\npassword = %s\n",
        "export DB_PASSWORD='%s'\nrun\n",
        "maxmemory 1gb\nrequirepass %s\n",
        "<db><password>%s</password></db>",
        "run --token=%s --port=80",
        "run --api-key %s --port 80",
        "Server=db;Password=%s;Encrypt=true",
        "postgres://app:%s@db:5432/shop",
        "postgres://app@server:%s@db/shop",
        "postgres://{{ .user }}:%s@{{ .host }}/shop",
        "jdbc:oracle:thin:app/%s@db:1521",
        "curl -sf -u admin:%s https://example.com",
        "mysql -uroot -p%s shop",
        "redis-cli -h db -a %s ping",
        "https://a.webhook.office.com/webhookb2/%s",
        "a: 1\npassword: *%s\n",
        "a: 1\npassword: !%s\n",
        "yaml: unknown anchor '%s' referenced",
        "app:%s@tcp(db:3306)/shop",
        "https://example.com/values.yaml?ref=main&private_token=%s&raw=1",
        "https://example.com/values.yaml?sv=1&sig=%s",
        "cannot use map[password:%s user:app] here",
        'bad value: {\\"password\\":\\"%s\\"}',
        "login failed with token %s for app",
    ],
)
def test_a_secret_in_a_text_is_replaced_and_the_rest_stays_as_written(written):
    assert text(written % SECRET) == written % HIDDEN
    assert text(written % HIDDEN) == written % HIDDEN


@pytest.mark.parametrize(
    "written",
    [
        "failed to get token: connection refused",
        'Secret "db-1" not found',
        "registry.example.com/token:1.2.3",
        "-Ddb.password=$DB_PASSWORD -Ddb.url=jdbc:postgresql://db:5432/shop",
        'password="${DB_PASSWORD:-}"\ntoken=$(cat /run/token)\n',
        'curl -H "Authorization: Bearer ${API_TOKEN}" https://example.com:8443/@me',
        "# Authorization config\nport=1\n",
        "https://example.com/event?key=images/1.jpg",
        "yaml: unknown anchor 'defaults' referenced",
        "git@example.com:org/fleet.git",
        "https://org@dev.azure.com/org/fleet",
        "arn:aws:secretsmanager:eu-west-1:1:secret:db-1",
        '.data.token == "abc123"',
        "secretKeyRef:\n  name: db\n  key: password\n",
        "data:\n- secretKey: password\n  remoteRef: {key: prod/db}\n",
        "secret:\n  secretName: tls\n  defaultMode: 420\n",
        "password: ''  # set at deploy time\n",
        "the token may not get all applications; set ARGOVIEW_TOKEN to a token from `argoview token create`",
    ],
)
def test_text_that_only_speaks_of_secrets_stays(written):
    assert text(written) == written


@pytest.mark.parametrize(
    "secret",
    [
        KEY,
        b64(KEY),
        "ghp_" + "a1" * 18,
        "glpat-" + "a1" * 10,
        "AKIA" + "A1" * 8,
        "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJtZSJ9.c2ln",
    ],
)
def test_a_well_known_shape_is_a_secret_under_any_name(secret):
    assert CONCEALER.object({"note": f"use {secret}"}) == {"note": f"use {stand_in('key', secret)}"}


def test_a_secrets_value_has_one_stand_in_however_it_is_written():
    secret = {"kind": "Secret", "data": {"a": b64(SECRET), "empty": ""}, "stringData": {"b": SECRET}}

    assert CONCEALER.object(secret) == secret | {"data": {"a": b64(HIDDEN), "empty": ""}, "stringData": {"b": HIDDEN}}


def test_a_patch_of_a_secret_is_known_by_its_target():
    patch = {"target": {"kind": "Secret"}, "patch": f"- op: add\n  path: /stringData/a\n  value: {SECRET}"}

    assert CONCEALER.object(patch)["patch"].endswith(f"value: {HIDDEN}")


def test_copies_in_other_objects_are_found_also_in_base64():
    copies = {"plain": f"x {SECRET} y", "login": b64(f"app:{SECRET}"), "message": f"bad value {SECRET}"}

    _, found = CONCEALER.objects([{"kind": "Secret", "stringData": {"a": SECRET}}, copies])

    assert found == {"plain": f"x {HIDDEN} y", "login": b64(f"app:{HIDDEN}"), "message": "bad value ***"}


def test_a_password_that_is_also_a_name_leaves_the_names_alone():
    workload = {"metadata": {"name": "postgres"}, "image": "postgres:17", "args": ["postgres"], "password": "postgres"}

    assert CONCEALER.object(workload) == workload | {"password": stand_in("key", "postgres")}


def test_an_operator_can_add_names_and_take_them_away():
    concealer = Concealer("key", SecretNames(("smtp.relay", "*Pin", "!apiKey")))
    values = {"smtp": {"relay": SECRET}, "relay": "mail", "CARD_PIN": SECRET, "api_key": "public"}

    assert concealer.object(values) == values | {"smtp": {"relay": HIDDEN}, "CARD_PIN": HIDDEN}
    assert yaml.safe_load(text(yaml.dump(values), concealer)) == concealer.object(values)


def test_stand_ins_differ_with_the_value_and_with_the_key():
    assert len({stand_in(key, value) for key in "ab" for value in "xy"}) == 4


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (HIDDEN, stand_in("key", "other"), ("(hidden)", "(hidden, changed)")),
        (b64(HIDDEN), b64(stand_in("key", "other")), ("(hidden)", "(hidden, changed)")),
        (None, HIDDEN, (None, "(hidden)")),
        (f"a: 1\nb: {HIDDEN}", f"a: 2\nb: {HIDDEN}", ("a: 1\nb: (hidden)", "a: 2\nb: (hidden)")),
        ("was-in-the-clear", HIDDEN, ("(hidden)", "(hidden, changed)")),
        ("a: 1\nb: was-in-the-clear", f"a: 1\nb: {HIDDEN}", ("a: 1\nb: (hidden)", "a: 1\nb: (hidden, changed)")),
        (HIDDEN, stand_in("key", b64(HIDDEN)), ("(hidden)", "(hidden, may have changed)")),
    ],
)
def test_a_diff_says_whether_a_secret_changed(old, new, expected):
    assert shown(old, new) == expected


PASSWORDS = st.text(string.printable + "éß✓", max_size=12).map(lambda each: f"Zq{each}MARK")
NAMES = st.sampled_from(["a", "name", "value", "data", "key", "list"])
HARMLESS = st.recursive(
    st.text(string.printable, max_size=8) | st.integers(0, 9) | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


@given(PASSWORDS, HARMLESS, st.sampled_from([None, '"', "'", "|", ">"]), st.booleans(), st.integers(10, 80))
def test_in_any_style_of_yaml_only_the_password_changes(password, rest, style, is_flow, width):
    values = {"first": rest, "db": {"password": password}, "last": "x"}
    written = yaml.dump(values, default_style=style, default_flow_style=is_flow, width=width, allow_unicode=True)

    concealed = text(written)

    found = yaml.safe_load(concealed)
    assert STAND_IN.fullmatch(found["db"].pop("password"))
    assert found == values | {"db": {}}
    assert text(concealed) == concealed


@given(PASSWORDS, st.integers(1, 3))
def test_a_password_is_found_in_texts_within_texts(password, depth):
    value = {"password": password}
    for level in range(depth):
        value = {"values": json.dumps(value) if level % 2 else yaml.dump(value)}

    assert "MARK" not in str(CONCEALER.object(value))


@given(st.lists(st.sampled_from([*"\n :=\"'{}[]|-#&*@\\", "password", "{{", "}}", "://", "x1", "name", "value", "é"])))
def test_no_text_makes_it_fail_and_concealing_twice_finds_nothing_more_to_store(pieces):
    once = CONCEALER.object({"text": "".join(pieces)})

    assert CONCEALER.object(once) == once
