"""What Argo CD's own generators and renderer (37ee009) made of the same input; see record.py."""

import json
from pathlib import Path

from tests.decisions.appset import world
from tests.support.manifests import ARGO, manifest

HERE = Path(__file__).parent


def test_generated_appsets_give_what_argo_cd_gives(tmp_path):
    folder = world.write_repository(tmp_path)
    environments = {new_globbing: world.environment(folder, new_globbing) for new_globbing in (False, True)}
    cases = list(map(json.loads, (HERE / "argo_answers.jsonl").read_text().splitlines()))

    wrong = [
        spec
        for expected, new_globbing, spec in cases
        if world.our_answer(manifest(ARGO, "ApplicationSet", "set", spec=spec), environments[new_globbing]) != expected
    ]

    assert len(cases) == 600
    assert wrong == []


def test_the_corpus_gives_what_argo_cd_gives_or_names_the_service_it_needs(corpus):
    environment = world.environment(corpus / "argocd")

    answers = {name: world.our_answer(each, environment) for name, each in world.corpus_appsets(corpus).items()}

    for name, answer in answers.items():
        if answer.startswith("unknown: it asks "):
            answers[name] = "external"
    assert answers == json.loads((HERE / "corpus_answers.json").read_text())
