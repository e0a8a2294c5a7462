"""CI jobs' own tokens. Their claims are named and typed as in GitHub's and GitLab's documentation."""

import base64
import json
import time

import pytest
import yaml
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey, RSAKey

from argoview.auth import issuer_keys
from inventory.formats.documents import InputError
from inventory.secrets.free_text import redacted
from inventory.sources.config import current_config
from tests.support.clients import Api
from tests.support.issuers import DISCOVERY, stub_issuer
from tests.support.manifests import application, policy
from tests.support.processes import loopback_certificate
from tests.test_docs import code_blocks, section

URL = "https://argoview.example.com"
KEY, OTHER_KEY = RSAKey.generate_key(2048), ECKey.generate_key()
GITHUB = {"repository": "acme/fleet", "repository_id": "74", "repository_owner_id": "65", "event_name": "pull_request"}
GITLAB = {"project_path": "acme/ops/fleet", "project_id": "20", "namespace_id": "72", "pipeline_source": "push"}
NOT_SIGNED = "not signed by an issuer that ciJobs lists"


def publish(issuer, **keys):
    issuer.replies[DISCOVERY] = {"issuer": issuer.url, "jwks_uri": f"{issuer.url}/keys"}
    issuer.replies["/keys"] = {"keys": [key.as_dict(private=False, kid=name) for name, key in keys.items()]}


@pytest.fixture(scope="module")
def _issuer():
    with stub_issuer() as started:
        yield started


@pytest.fixture
def issuer(_issuer):
    issuer_keys.keys_of.cache_clear()
    _issuer.asked.clear()
    publish(_issuer, first=KEY)
    return _issuer


@pytest.fixture
def listing(settings, tmp_path, issuer):
    def write(*entries):
        usual = {"issuer": issuer.url, "repositories": ["acme/fleet", "acme/ops/fleet"], "user": "ci"}
        (tmp_path / "instances.yaml").write_text(json.dumps({"ciJobs": [usual | each for each in entries]}))

    settings.ARGOVIEW_CONFIG, settings.ARGOVIEW_URL = str(tmp_path / "instances.yaml"), URL
    write({"groups": ["shop"]})
    return write


@pytest.fixture
def token(issuer):
    def make(job=GITHUB, key=KEY, alg="RS256", kid="first", **changes):
        now = int(time.time())
        claims = {"iss": issuer.url, "aud": URL, "nbf": now - 5, "exp": now + 300} | job | changes
        header = {"alg": alg, "kid": kid, "x5t": "thumbprint"}
        return jwt.encode(header, {name: each for name, each in claims.items() if each is not None}, key, [alg])

    return make


@pytest.fixture
def ask(api, settings, listing):
    """The proxy's header names another user, on whom a refused token must not fall back."""
    api.as_user("")

    def get(token, path="access/"):
        return Api(settings, {"authorization": f"Bearer {token}", "x-forwarded-user": "root"}).get(path)

    return get


def refusal(reply, status=401):
    assert reply.status_code == status
    return redacted(reply.json()["detail"])  # as the CLI prints it


@pytest.mark.parametrize(("job", "mode"), [(GITHUB, "proxy"), (GITLAB, "oidc")])
def test_a_listed_job_sees_what_its_groups_see(load, ask, token, settings, job, mode):
    rules = policy("g, shop, role:shop", "p, role:shop, applications, get, shop/*, allow", "g, root, role:admin")
    load(rules, application("cart", project="shop"), application("vault", project="infra"))
    settings.ARGOVIEW_AUTH = mode
    settings.ARGOVIEW_OIDC_ISSUER, settings.ARGOVIEW_OIDC_CLIENT_ID = "https://id.invalid", "argoview"

    assert [row["name"] for row in ask(token(job), "applications/").json()["results"]] == ["cart"]


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        ({"key": OTHER_KEY, "alg": "ES256"}, NOT_SIGNED),
        ({"key": OctKey.import_key(KEY.as_dict()["n"]), "alg": "HS256"}, NOT_SIGNED),
        ({"kid": "unknown"}, NOT_SIGNED),
        ({"exp": 1}, "expired"),
        ({"exp": None}, "expired"),
        ({"nbf": 2**40}, "not valid yet"),
        ({"aud": "https://github.com/acme"}, "its audience is `https://github.com/acme`"),
        ({"aud": None}, "its audience"),
        ({"repository": "ana/fleet"}, "does not list ana/fleet (id 74, owner's id 65)"),
        ({"event_name": "pull_request_target"}, "the event `pull_request_target`"),
        ({"event_name": "workflow_run"}, "the event `workflow_run`"),
        ({"job": GITLAB, "project_path": "ana/fleet", "job_project_path": "acme/ops/fleet"}, "another project"),
        ({"job": GITLAB, "job_project_path": "ana/fleet"}, "another project"),
    ],
)
def test_a_refusal_says_why_and_keeps_the_list_to_itself(ask, token, listing, fault, says):
    listing({"repositories": ["acme/fleet", "acme/ops/fleet", "acme/takeover"]})

    detail = refusal(ask(token(**fault)))

    assert says in detail and "takeover" not in detail


def test_a_token_that_was_altered_is_refused(ask, token):
    header, _, signature = token(repository="ana/fleet").split(".")
    claims = token().split(".")[1]
    unsigned = base64.urlsafe_b64encode(b'{"alg":"none","kid":"first"}').decode().rstrip("=")

    for text in (f"{header}.{claims}.{signature}", f"{unsigned}.{claims}.", f"{header}.{claims}", f"é.{claims}.é"):
        assert NOT_SIGNED in refusal(ask(text))


def test_an_issuer_that_is_not_listed_is_not_asked(ask, token, listing, issuer):
    listing({"issuer": f"{issuer.url}/listed"})

    assert NOT_SIGNED in refusal(ask(token()))
    assert issuer.asked == []


def test_a_persons_token_from_the_same_gitlab_is_left_to_the_proxy(load, ask, token):
    load(policy())

    assert ask(token({"sub": "1"})).json()["results"][0]["user"] == "root"


@pytest.mark.parametrize(
    ("listed", "job", "status"),
    [
        ("Acme/Fleet", GITHUB | {"repository": "ACME/fleet"}, 200),
        ("acme/fleet", GITHUB | {"repository": "acme/fleet-copy"}, 401),
        ("acme/fleet@74", GITHUB, 200),
        ("acme/fleet@7", GITHUB, 401),
        ("acme@65/*", GITHUB, 200),
        ("acme@6/*", GITHUB, 401),
        ("acme/*", GITHUB | {"repository": "acme-inc/fleet"}, 401),
        ("acme/*", GITLAB, 401),
        ("acme/ops@72/fl*@20", GITLAB, 200),
    ],
)
def test_a_repository_is_listed_by_name_and_pinned_by_id(ask, token, listing, listed, job, status):
    listing({"repositories": [listed]})

    assert ask(token(job)).status_code == status


def test_the_first_entry_that_accepts_a_token_names_the_user(load, ask, token, listing):
    load(policy())
    listing({"events": ["release"], "user": "releases"}, {"audience": "gate", "user": "gate"}, {}, {"user": "last"})

    replies = [ask(token(**each)) for each in ({"event_name": "release"}, {"aud": ["other", "gate"]}, {})]

    assert [each.json()["results"][0]["user"] for each in replies] == ["releases", "gate", "ci"]


@pytest.fixture
def clock(monkeypatch):
    now = [0]
    monkeypatch.setattr(issuer_keys, "monotonic", lambda: now[0])
    return now


def test_keys_are_fetched_again_for_an_unknown_one_but_only_once_a_minute(ask, token, issuer, clock):
    rotated = token(key=OTHER_KEY, alg="ES256", kid="second")
    assert ask(token()).status_code == 200
    publish(issuer, first=KEY, second=OTHER_KEY)

    assert [ask(each).status_code for each in (rotated, rotated, token())] == [401, 401, 200]
    assert len(issuer.asked) == 2
    clock[0] = 60
    assert ask(rotated).status_code == 200


def test_a_withdrawn_key_stops_counting_within_an_hour(ask, token, issuer, clock):
    assert ask(token()).status_code == 200
    publish(issuer, second=OTHER_KEY)
    clock[0] = 3600

    assert NOT_SIGNED in refusal(ask(token()))


def test_known_keys_serve_for_a_day_while_the_issuer_is_down(ask, token, issuer, clock):
    assert ask(token()).status_code == 200
    issuer.replies.clear()

    clock[0] = 86000
    assert ask(token()).status_code == 200
    clock[0] = 86400
    assert ask(token())["Retry-After"] == "60"


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        (DISCOVERY, {"issuer": "https://other.invalid"}),
        (DISCOVERY, {"jwks_uri": "http://other.invalid/keys"}),
        ("/keys", {"keys": 1}),
    ],
)
def test_an_issuers_bad_reply_is_logged_and_not_asked_for_again_at_once(ask, token, issuer, clock, caplog, path, reply):
    issuer.replies[path] |= reply

    assert all("cannot fetch" in refusal(ask(token()), 503) for _ in range(2))
    assert caplog.text.count(f"the keys of {issuer.url}") == 1


def test_an_issuer_may_have_a_private_ca(ask, token, listing, tmp_path):
    with stub_issuer(loopback_certificate(tmp_path)) as private:
        publish(private, first=KEY)
        for entry, status in (({}, 503), ({"caFile": "tls.crt"}, 200)):
            listing({"issuer": private.url} | entry)
            assert ask(token(iss=private.url)).status_code == status


def test_a_broken_file_lets_no_job_in_and_is_not_quoted(ask, token, listing):
    listing({"takeover": True})

    assert "takeover" not in refusal(ask(token()), 503)


@pytest.mark.parametrize(
    ("entry", "says"),
    [
        ({"issuer": "http://gitlab.invalid"}, "https://"),
        ({"issuer": None}, "https://"),
        ({"repositories": []}, "no `repositories`"),
        *(({"repositories": [each]}, "must look like") for each in ("*", "*/fleet", "ac*/fleet", "https://h/a/b")),
        ({"user": ""}, "no `user`"),
        ({"groups": "shop"}, "must be a list"),
        ({"events": []}, "must name events"),
        ({"repository": "acme/fleet"}, "did you mean `repositories`"),
    ],
)
def test_an_entry_that_is_unsafe_or_incomplete_is_refused(listing, entry, says):
    listing(entry)

    with pytest.raises(InputError, match=says):
        current_config()


def test_the_example_in_the_docs_is_valid(listing):
    listing(*yaml.safe_load(code_blocks(section("access.md", "CI jobs"), "yaml")[0])["ciJobs"])

    assert len(current_config().ci_jobs) == 2
