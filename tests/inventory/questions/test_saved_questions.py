import functools
import html
import math
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from argoview.demo.fleet import STORY, instances
from argoview.demo.questions import save_questions
from inventory.query.answer import QUESTIONS
from tests.support import questions
from tests.support.manifests import application, policy, resource, small_fleet
from tests.support.questions import series

DEGRADED = {"name": "degraded", "title": "Sick apps", "ask": "applications/?app_health=Degraded", "expect": "none"}
REDIS = {"name": "redis", "ask": "applications/?image=redis"}
POLICY = policy("p, ana, applications, get, shop/*, allow", "g, root, role:admin")


@pytest.fixture
def save(settings, tmp_path, load):
    load(*small_fleet(), POLICY)
    return functools.partial(questions.save, settings, tmp_path)


def states(api):
    return {row["name"]: (row["state"], row["count"]) for row in api.results("questions/")}


def failed(api):
    return [(row["instance"], row["object"]) for row in api.results("findings/", code="question-failed")]


def card(api):
    return api.client.get("/questions/", headers={"HX-Request": "true"}).text


def test_each_question_has_its_count_on_the_route_the_command_and_the_gauge(save, api, cli):
    lacking = {"name": "lacking", "ask": "clusters/?cluster_label=env=prod&chart=exporter&missing=true"}
    save(DEGRADED, REDIS, lacking, {"name": "none", "ask": "/api/v1/resources?kind=Ingress&limit=1", "expect": "none"})

    assert states(api) == {"degraded": ("failed", 1), "redis": ("ok", 2), "lacking": ("ok", 1), "none": ("ok", 0)}
    assert series(api, "argoview_question_rows", "question") == {"degraded": 1, "redis": 2, "lacking": 1, "none": 0}
    assert cli("questions").out.splitlines()[1].split()[:4] == ["degraded", "failed", "1", "none"]
    assert api.column("name", "questions/", state="failed") == ["degraded"]
    assert 'href="/applications/?app_health=Degraded"' in card(api)
    assert 'hx-get="/questions/"' in api.page("/")


def test_unexpected_rows_are_a_warning_until_they_or_the_question_go(save, load, api, cli):
    save(DEGRADED, REDIS)
    (finding,) = api.results("findings/", code="question-failed")
    assert (finding["severity"], finding["object"]) == ("warning", "Question/degraded")
    assert "has 1 row: checkout" in finding["message"]
    assert cli("doctor", "--code", "question-failed").code == 0

    save(REDIS)
    assert failed(api) == []
    save(DEGRADED)
    load(application("checkout", cluster="east", project="shop"))
    assert failed(api) == []


def test_the_finding_is_under_each_instance_that_has_rows_however_late_they_come(save, load, api):
    load(application("many", [resource("Secret", f"s{number}") for number in range(600)]), instance="big")
    load(application("one", ["Secret"]), instance="small")
    save({"name": "secrets", "ask": "resources/?kind=Secret&ordering=instance", "expect": "none"})

    assert failed(api) == [("big", "Question/secrets"), ("small", "Question/secrets")]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("applications/", "`questions[1]` must be a map"),
        ({"ask": "applications/"}, "`questions[1].name` must be"),
        ({"name": "redis", "ask": "clusters/"}, "which `questions[0]` has already"),
        ({"name": "x"}, "`questions[1]` has no `ask`"),
        ({"name": "x", "ask": 5}, "`questions[1].ask` must be a string"),
        ({"name": "x", "ask": "clusters/", "expects": "none"}, "did you mean `expect`?"),
        ({"name": "x", "ask": "clusters/", "expect": None}, "`questions[1].expect` must be `none`"),
        ({"name": "x", "ask": "cluster/"}, "`questions[1].ask`: there is no list `cluster/`; did you mean `clusters/`"),
        ({"name": "x", "ask": "resources/?knid=Job"}, "`questions[1].ask`: unknown parameter `knid`"),
        ({"name": "x", "ask": "resources/counts/"}, "`by`"),
        ({"name": "x", "ask": "clusters/?instance=nowhere"}, "there is no instance `nowhere`"),
        ({"name": "x", "ask": "findings/?code=nope"}, "no finding with the code `nope`"),
        ({"name": "x", "ask": "findings/?code=question-failed"}, "cannot ask for `question-failed`"),
        ({"name": "x", "ask": "questions/"}, "cannot ask `questions/`"),
    ],
)
def test_a_bad_question_is_shown_with_place_and_cause_and_stops_nothing(save, api, entry, cause):
    save(REDIS, entry, DEGRADED)

    first, bad, last = api.results("questions/")
    assert (first["count"], bad["state"], bad["count"], last["count"]) == (2, "bad", None, 1)
    assert cause in bad["error"]
    assert math.isnan(series(api, "argoview_question_rows", "question")[bad["name"]])
    assert "question-not-answered" in api.warnings("findings/")
    assert "question-not-answered" in api.warnings("questions/", state="failed")
    assert "bad question" in card(api)


@pytest.mark.parametrize("text", ["questions: {a: b}", "questions: ["])
def test_a_broken_file_does_not_read_as_no_questions(save, tmp_path, api, text):
    save()
    (tmp_path / "instances.yaml").write_text(text)

    assert states(api) == {"questions": ("bad", None)}
    assert series(api, "argoview_question_state", "state")["bad"] == 1


@pytest.mark.slow
def test_the_server_names_bad_questions_as_it_starts_and_serves_the_rest(argoview):
    argoview.load(*small_fleet())
    argoview.configure(questions=[{"name": "typo", "ask": "applications/?ordering=size"}, REDIS])

    site = argoview.serve()

    assert "the saved question typo is bad: `questions[0].ask`: bad value for `ordering`" in site.process.output
    assert [row["count"] for row in argoview.rows("questions", "--server", site.url)] == [None, 2]


def test_no_rows_in_an_answer_with_warnings_is_not_a_clean_zero(save, load, api, cli):
    load(application("silent", ["Deployment"]))
    save({"name": "nginx", "ask": "applications/?image=nginx", "expect": "none"})

    assert states(api) == {"nginx": ("incomplete", 0)}
    assert math.isnan(series(api, "argoview_question_rows", "question")["nginx"])
    assert series(api, "argoview_question_state", "state") == {"ok": 0, "failed": 0, "incomplete": 1, "bad": 0}
    assert "unknown" in card(api)
    assert "No images are reported" in api.page("/questions/")
    assert "No images are reported" in cli("questions").err
    assert "question-not-answered" in api.warnings("findings/")


def test_a_question_about_findings_counts_those_that_no_question_gives(save, load, api):
    load(application("lost", cluster="nowhere"))
    others = api.json("findings/")["count"]
    save({"name": "clean", "ask": "findings/", "expect": "none"}, DEGRADED)

    assert states(api)["clean"] == ("failed", others)
    assert api.json("findings/")["count"] == others + 2


def test_a_question_about_the_last_hour_follows_the_clock(save, load, api, monkeypatch):
    load(application("new", ["Secret"]))
    save({"name": "recent", "ask": "history/?since=10m", "expect": "none"})
    assert failed(api) == [("default", "Question/recent")]

    later = timezone.now() + timedelta(minutes=11)
    monkeypatch.setattr(timezone, "now", lambda: later)

    assert (failed(api), states(api)) == ([], {"recent": ("ok", 0)})


def test_a_viewers_count_and_finding_come_from_their_own_rows(save, api):
    save(REDIS | {"expect": "none"}, {"name": "web", "ask": "applications/?label=team=web", "expect": "none"})
    root, ana = api.as_user("root"), api.as_user("ana")

    assert states(root) == {"redis": ("failed", 2), "web": ("failed", 1)}
    assert (ana.column("count", "questions/"), ana.column("examples", "questions/")) == ([1, 0], [["ledger"], []])
    assert failed(ana) == [("default", "Question/redis")]
    assert failed(api.as_user("stranger")) == []


def test_the_text_of_a_question_is_for_those_who_see_everything_unless_it_is_shared(save, api):
    hidden = [
        {"name": "a", "title": "On hush", "ask": "applications/?app=ledger&app=hush", "expect": "none"},
        {"name": "b", "ask": "applications/?app=ledgerhush&app=ledgr", "expect": "none"},
        {"name": "c", "ask": "applications/?hush=1"},
    ]
    save(*hidden, DEGRADED | {"shared": True})
    root, ana = api.as_user("root"), api.as_user("ana")

    for path in ("questions/", "findings/", "/questions/", "/findings/"):
        assert re.search("hush|ledgr", root.page(path))
        assert not re.search("hush|ledgr", ana.page(path) + card(ana) + api.metrics())
    assert ana.column("state", "questions/") == ["failed", "incomplete", "bad", "failed"]
    assert ana.column("ask", "questions/") == ["", "", "", DEGRADED["ask"]]


def test_a_title_stays_text(save, api):
    save(DEGRADED | {"title": "<i>x</i>"})

    for text in (api.page("/questions/"), card(api), api.page("/findings/")):
        assert ("&lt;i&gt;x" in text, "<i>x" in text) == (True, False)


def lines_on(page):
    return html.unescape(re.search(r"(?s)<pre>(questions:.*?)</pre>", page)[1])


@pytest.mark.parametrize("name", ["a: b #c", "x&y=z+1%20", 'it\'s\n- "é" {{', "\x1b[0m\u2028x", "long " * 60 + "end"])
def test_the_lines_of_a_list_page_save_the_same_question_whatever_its_values(save, load, tmp_path, api, name):
    load(application("odd", [resource("Secret", name), resource("Secret", "other")]))
    save()

    lines = lines_on(api.page("/resources/", name=name, limit=1))
    (tmp_path / "instances.yaml").write_text(lines.replace("# expect", "expect"))

    (row,) = api.results("questions/")
    assert (row["state"], row["count"], row["examples"]) == ("failed", 1, [name])


def test_every_list_that_needs_no_parameter_can_be_saved(save, api):
    replies = {path: api.get(path) for path in QUESTIONS.keys() - {"questions/"}}
    counts = {path: reply.json()["count"] for path, reply in replies.items() if reply.status_code == 200}
    save(*({"name": f"q{number}", "ask": path, "expect": "none"} for number, path in enumerate(counts)))

    assert len(counts) > 10
    assert {row["ask"]: row["count"] for row in api.results("questions/")} == counts
    for link in re.findall(r'class="line" href="([^"]+)"', card(api)):
        assert api.get(link).status_code == 200, link


def test_the_demos_questions_find_the_mistyped_label_and_the_retired_queue(load, api, settings, tmp_path):
    for steps in (frozenset(), frozenset(STORY)):
        for name, objects in instances(steps).items():
            load(*objects, instance=name, prune=True)
    settings.ARGOVIEW_CONFIG = str(save_questions(tmp_path))

    backups, claims = api.results("questions/")
    assert (backups["state"], backups["examples"]) == ("failed", ["prod-us-west"])
    assert "queue" in claims["examples"]
