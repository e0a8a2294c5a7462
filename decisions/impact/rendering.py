"""`--render`: adds each Application's objects to a preview's reply."""

from collections import defaultdict

from decisions.appset.findings import no_target_finding
from decisions.base.errors import ArgoError, Unknown
from decisions.git.tree import Repositories
from decisions.impact.report import Reply, finding_row
from decisions.render.kustomize import Kustomize, NoReplicaTarget, NotRendered
from inventory.argocd.finding import Subject
from inventory.argocd.settings import ArgoSettings
from inventory.kube.objects import APPLICATION_SET, object_name
from inventory.wording import listed


def add_manifests(reply: Reply, instance: str, repositories: Repositories, argo: ArgoSettings) -> None:
    """It works from the reply alone, which may be a server's."""
    reply["manifests"] = {}
    left_out: dict[str, list[str]] = defaultdict(list)
    unknown: dict[tuple[str, str], list[str]] = defaultdict(list)
    without_target: dict[tuple[Subject, str], list[str]] = defaultdict(list)
    with Kustomize.session(repositories, argo) as kustomize:
        for application, origin in zip(reply["applications"], reply["generated"], strict=True):
            namespace, name = object_name(application)
            try:
                reply["manifests"][name] = kustomize.render(application)
            except NotRendered as why:
                left_out[str(why)].append(name)
            except Unknown as why:
                unknown[origin["appset"], str(why)].append(name)
            except ArgoError as error:
                reply["errors"].append(f"Application {name}: {error}")
                if isinstance(error, NoReplicaTarget):
                    without_target[Subject(APPLICATION_SET.kind, namespace, origin["appset"]), error.name].append(name)
    for reason, names in left_out.items():
        reply["warnings"].append({"code": "not-rendered", "message": f"Not rendered: {listed(names)}; {reason}."})
    for (appset, reason), names in unknown.items():
        reply["unknown"].append({"appset": appset, "reason": f"{listed(names)} cannot be rendered: {reason}"})
    if without_target:  # kustomize's own word replaces what the live resources suggested
        reply["findings"] = [each for each in reply["findings"] if each["code"] != "replicas-no-target"]
    for (subject, target), names in without_target.items():
        reply["findings"].append(finding_row(instance, no_target_finding(subject, names, target, []).finding))
