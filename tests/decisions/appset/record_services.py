"""Records what Argo CD's ApplicationSet controller makes of the cases in service_cases.py.

    python -m tests.decisions.appset.record_services KUBECONFIG

The controller must run on this machine, since it asks a real Gitea and the stand-ins on loopback, and must serve the
namespace `argocd`. Everything that this creates there is named `gen-...`, and is deleted again.
"""

import json
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from kubernetes import config, dynamic

from tests.decisions.appset import service_cases as cases
from tests.support.forges import TOKEN, Forges
from tests.support.gitea import Gitea
from tests.support.manifests import ARGO, manifest
from tests.support.processes import eventually

RECORDING = Path(__file__).with_name("service_answers.json")


def record(kubeconfig, cleanup):
    client = dynamic.DynamicClient(config.new_client_from_config(kubeconfig))
    appsets, apps = (client.resources.get(api_version=ARGO, kind=kind) for kind in ("ApplicationSet", "Application"))
    forges = cleanup.enter_context(closing(Forges(cases.REPOSITORIES)))
    gitea = cleanup.enter_context(closing(Gitea(Path(cleanup.enter_context(tempfile.TemporaryDirectory())))))
    owner = cases.fill_gitea(gitea)

    def create(obj):
        resource = client.resources.get(api_version=obj["apiVersion"], kind=obj["kind"])
        resource.create(obj)
        cleanup.callback(resource.delete, obj["metadata"]["name"], "argocd")

    def conditions(name):
        found = appsets.get(name, "argocd").to_dict().get("status", {}).get("conditions", ())
        return {each["type"]: each for each in found} or False

    def answer(appset):
        name = appset["metadata"]["name"]
        create(appset)
        error = eventually(lambda: conditions(name)).get("ErrorOccurred", {})
        if error.get("status") == "True":
            print(name, error["message"], file=sys.stderr)
            return "error"
        listed = apps.get(namespace="argocd").to_dict()["items"]
        own = [app for app in listed if name in (each["name"] for each in app["metadata"].get("ownerReferences", ()))]
        return cases.answer_of(own, owner, gitea.port)

    labels = {"argocd.argoproj.io/secret-type": "scm-creds"}
    create(manifest("v1", "Secret", cases.SECRET, labels=labels, stringData={"forges": TOKEN, "gitea": gitea.token}))
    for each in cases.plugin_config_maps(forges.url):
        create(each)
    wanted = [*cases.stand_in_appsets(forges.url), *cases.gitea_appsets(gitea.url, owner)]
    return {each["metadata"]["name"]: answer(each) for each in wanted}


if __name__ == "__main__":
    with ExitStack() as stack:
        RECORDING.write_text(json.dumps(record(sys.argv[1], stack), indent=1, ensure_ascii=False) + "\n")
