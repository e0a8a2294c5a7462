"""A template is untrusted: it reaches nothing outside its parameters, and cannot run or grow without bound."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from decisions.base.errors import ArgoError, EvaluationStopped, LimitExceeded, Unknown
from decisions.languages.templates.renderer import Renderer


def render(text, go=True):
    return Renderer(go).render(text, {"name": "east", "map": {"a": "b"}})


@pytest.mark.parametrize("call", ['env "HOME"', 'expandenv "$HOME"', 'getHostByName "localhost"'])
def test_the_environment_and_the_network_are_out_of_reach(call):
    with pytest.raises(ArgoError, match="not defined"):
        render("{{" + call + "}}")


@pytest.mark.parametrize("field", [".name.upper", ".name.__class__", '(semver "1.0.0").__dict__'])
def test_python_is_out_of_reach(field):
    with pytest.raises(EvaluationStopped):
        render("{{" + field + "}}")


@pytest.mark.parametrize("call", ["uuidv4", "randAlpha 5", "now", 'genPrivateKey "rsa"', 'genCA "x" 1'])
def test_what_cannot_be_reproduced_is_unknown_by_name(call):
    with pytest.raises(Unknown, match=f"`{call.split()[0]}`"):
        render("{{" + call + "}}")


@pytest.mark.parametrize(
    "text",
    [
        "{{range 1000000000}}{{end}}",
        "{{until 1000000000}}",
        '{{repeat 1000000000 "x"}}',
        '{{printf "%999999d%999999d" 1 2}}',
        '{{$s := "xx"}}{{range 60}}{{$s = print $s $s}}{{end}}',
        "{{$l := list 1}}{{range 60}}{{$l = list $l $l}}{{end}}{{toJson $l}}",
        '{{define "a"}}{{template "a"}}{{end}}{{template "a"}}',
        '{{set .map "self" .map}}',
        '{{range 300}}{{$x := fromYaml "{a: &a [1,1,1,1,1,1], b: &b [*a,*a,*a,*a,*a], c: &c [*b,*b,*b,*b,*b], '
        'd: [*c,*c,*c,*c,*c]}"}}{{end}}',
        '{{regexMatch (repeat 5000 "a") "a"}}',
        '{{regexReplaceAll "" (repeat 900000 "a") "b"}}',
        "{{" + "(" * 5000 + "1" + ")" * 5000 + "}}",
    ],
    ids=lambda text: text[:40],
)
def test_runaway_work_is_refused_with_its_limit(text):
    with pytest.raises(LimitExceeded, match="limit"):
        render(text)


def test_a_long_run_of_digits_is_just_an_error():
    with pytest.raises(ArgoError, match="bad number"):
        render("{{" + "0" * 200 + "x}}")


def test_a_pattern_that_backtracks_elsewhere_is_just_answered():
    assert render('{{regexMatch "^(a+)+$" (print (repeat 5000 "a") "!")}}') == "false"


_PIECES = [
    "{{",
    "}}",
    "{{-",
    " ",
    ".name",
    ".map",
    "if",
    "end",
    "range",
    "(",
    ")",
    "|",
    '"',
    "$x",
    ":=",
    "1",
    "\n",
    "len",
]


@given(st.lists(st.sampled_from(_PIECES), max_size=12).map("".join), st.booleans())
def test_any_text_gives_a_string_or_a_stated_refusal(text, go):
    try:
        rendered = render(text, go)
    except EvaluationStopped as problem:
        assert problem.reason
    else:
        assert rendered == text or "{{" in text
