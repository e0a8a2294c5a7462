"""What Argo CD 3.6's controller made of generators that ask a service; see record_services.py."""

import json
from contextlib import closing
from pathlib import Path

from decisions.appset.generate import generate
from decisions.appset.generators.context import Environment
from decisions.appset.model import AppSet
from decisions.forges.services import Services
from inventory.secrets.credentials import SecretPlace, UrlCredential
from tests.decisions.appset import service_cases as cases
from tests.support.forges import TOKEN, Forges
from tests.support.hubs import snapshot_of

RECORDED = json.loads(Path(__file__).with_name("service_answers.json").read_text())
PLACE = SecretPlace("FORGE_TOKEN")


def answers(appsets, environment, *varying):
    def answer(appset):
        generation = generate(AppSet.read(appset), environment)
        if generation.errors or generation.unknown:
            return "error" if generation.errors else f"unknown: {generation.unknown[0]}"
        return cases.answer_of([each.application for each in generation.apps], *varying)

    return {each["metadata"]["name"]: answer(each) for each in appsets}


def test_github_gitlab_and_a_plugin_give_what_they_gave_argo_cd(monkeypatch):
    monkeypatch.setenv("FORGE_TOKEN", TOKEN)
    with closing(Forges(cases.REPOSITORIES)) as forges:
        services = Services([UrlCredential(forges.url, PLACE), UrlCredential(f"{forges.url}/plugin", PLACE)])
        environment = Environment(snapshot_of(*cases.plugin_config_maps(forges.url)), services=services)

        found = answers(cases.stand_in_appsets(forges.url), environment)

    assert found == {name: each for name, each in RECORDED.items() if "gitea" not in name}


def test_a_real_gitea_gives_what_it_gave_argo_cd(gitea, monkeypatch):
    monkeypatch.setenv("FORGE_TOKEN", gitea.token)
    owner, services = (
        cases.fill_gitea(gitea),
        Services([UrlCredential(gitea.url, PLACE, ca_file=str(gitea.certificate))]),
    )

    found = answers(
        cases.gitea_appsets(gitea.url, owner), Environment(snapshot_of(), services=services), owner, gitea.port
    )

    assert found == {name: each for name, each in RECORDED.items() if "gitea" in name}


def test_insecure_in_a_manifest_does_not_turn_off_the_check_of_the_certificate(gitea, monkeypatch):
    monkeypatch.setenv("FORGE_TOKEN", gitea.token)
    environment = Environment(snapshot_of(), services=Services([UrlCredential(gitea.url, PLACE)]))

    [found] = answers(cases.gitea_appsets(gitea.url, "any")[:1], environment).values()

    assert found.startswith("unknown: ")
    assert "fails the TLS check" in found
