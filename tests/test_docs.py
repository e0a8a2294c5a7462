"""The docs name all that a user can set, ask or be told, and their links lead somewhere."""

import re
from importlib import import_module
from pathlib import Path

from argoview.cli.front import DESCRIPTION, description
from decisions.plan.model import REASON_CODES
from docs import cli_reference
from inventory.argocd.finding import SEVERITIES
from inventory.query.answer import QUESTIONS
from inventory.query.filters import NEGATION, REGEX
from inventory.query.fleet_filters import FLEET_FILTERS, HISTORY_ONLY
from inventory.sources import config
from inventory.warnings import WARNING_CODES

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
# The generated reference names every command and filter by itself, so it does not count as documenting them.
MANUAL = "\n".join(text for path, text in PAGES.items() if path.parent.name == "docs" and path.name != "cli.md")
INTERNAL_VARIABLES = {"ARGOVIEW_GIT_USER", "ARGOVIEW_GIT_PASSWORD", "ARGOVIEW_DEMO_HOME"}


def without_code_blocks(text):
    return re.sub(r"(?s)```.*?```", "", text)


def code_blocks(text, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", text)


def section(page, heading):
    return PAGES[ROOT / "docs" / page].split(f"\n## {heading}\n")[1].split("\n## ")[0]


def words_in_backticks(text):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", without_code_blocks(text)))))


def anchors(text):
    headings = re.findall(r"(?m)^#+ (.*)", without_code_blocks(text))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_environment_variable_is_documented():
    packages = ("argoview", "decisions", "inventory")
    source = "\n".join(path.read_text(encoding="utf-8") for each in packages for path in (ROOT / each).rglob("*.py"))
    read = {*re.findall(r'"(ARGOVIEW_[A-Z_]+)"', source), *re.findall(r'variable\("([A-Z_]+)"', source)}

    assert {"ARGOVIEW_HOME", "DATABASE_URL"} <= read
    assert read - INTERNAL_VARIABLES - words_in_backticks(MANUAL) == set()


def test_every_key_of_the_instances_file_is_documented():
    documented = set(
        re.findall(r"(\w+):", section("sources.md", "From a cluster") + (ROOT / "docs/argocd-api.md").read_text())
    )

    assert {*config.FILE_KEYS, *config.INSTANCE_KEYS, *config.REPOSITORY_KEYS} - documented == set()


def test_every_filter_on_the_fleet_is_in_the_table_of_filters():
    rows = re.findall(r"(?m)^\|[^|]*\|([^|]*)\|", section("inventory.md", "Filters"))

    assert FLEET_FILTERS.keys() - HISTORY_ONLY - words_in_backticks(" ".join(rows)) == set()


def test_every_list_is_documented_with_its_own_filters():
    common = {"ordering", *(FLEET_FILTERS.keys() - HISTORY_ONLY)}
    missing = {}
    for path, question in QUESTIONS.items():
        rows = [line for line in MANUAL.splitlines() if line.startswith("| `") and f"`{path}`" in line.split("|")[1]]
        own = {name for name in question.filters.base_filters if not name.endswith((NEGATION, REGEX))} - common
        undocumented = own - words_in_backticks(" ".join(rows))
        if undocumented or not rows:
            missing[path] = undocumented

    assert missing == {}


def test_every_command_is_documented():
    commands = set(description()["commands"])

    assert commands - set(re.findall(r"argoview ([a-z-]+)", MANUAL)) == set()


def test_the_cli_reference_is_up_to_date():
    assert DESCRIPTION.read_text() == cli_reference.description(), "run `make docs`"
    assert PAGES[ROOT / "docs" / "cli.md"] == cli_reference.reference(), "run `make docs`"


def test_the_table_of_findings_has_each_code_with_its_severity():
    rows = re.findall(r"(?m)^\| `([a-z-]+)` \| (\w+) \|", section("codes.md", "Findings"))

    assert sorted(rows) == sorted(SEVERITIES.items())


def test_the_table_of_warnings_has_each_code():
    assert sorted(re.findall(r"(?m)^\| `([a-z-]+)` \|", section("codes.md", "Warnings"))) == sorted(WARNING_CODES)


def test_the_table_of_reasons_has_each_code():
    import_module("decisions.plan.judging")  # and with it every rule
    rows = re.findall(r"(?m)^\| `([a-z-]+)` \|", section("plan.md", "What happens to objects"))

    assert rows[0] == "reason"
    assert sorted(rows[1:]) == sorted(REASON_CODES)


def test_no_link_is_broken():
    broken = []
    for page, text in PAGES.items():
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", without_code_blocks(text)):
            name, _, anchor = link.partition("#")
            target = (page.parent / name).resolve() if name else page
            if not target.exists() or (anchor and anchor not in anchors(target.read_text(encoding="utf-8"))):
                broken.append(f"{page.name}: {link}")

    assert broken == []
