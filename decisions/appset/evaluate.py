"""Generates an ApplicationSet's Applications, and validates them as the controller does."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from decisions.appset.generate import Generated, Generation, generate
from decisions.appset.generators.context import Environment, add_warning
from decisions.appset.model import AppSet
from decisions.appset.older_versions import as_read_by, missing_function
from decisions.appset.policy import GLOBALLY_PRESERVED, POLICY, POLICY_OVERRIDE, SyncPolicy, is_rolling
from decisions.appset.validity import validator_for
from decisions.base.errors import ArgoError
from inventory.argocd.clusters import UnknownDestination
from inventory.argocd.settings import APPLICATION_SET_NAMESPACES, ArgoSettings
from inventory.argocd.validation import Ground
from inventory.argocd.versions import GENERATES_FORBIDDEN_APPS, REFUSES_ALL_DUPLICATES, REFUSES_EMPTY_DESTINATION
from inventory.kube.objects import APP_PROJECT, SECRET, Object, annotations_of, dig, labels_of, object_name
from inventory.kube.selectors import is_label_key, is_label_value
from inventory.warnings import WarningCode

NOT_VALIDATED = WarningCode("not-validated")

_OBJECT_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_MAX_ANNOTATION_BYTES = 256 * 1024
_NAME = ("spec", "template", "metadata", "name")


@dataclass
class Evaluation:
    """An ApplicationSet's generated Applications, split into valid and invalid ones."""

    appset: AppSet
    policy: SyncPolicy
    generation: Generation
    valid: dict[str, Generated] = field(default_factory=dict)
    # The controller neither creates, updates nor deletes these.
    invalid: dict[str, ArgoError] = field(default_factory=dict)
    duplicates: dict[str, int] = field(default_factory=dict)
    unknown_destinations: dict[str, str] = field(default_factory=dict)  # app -> why
    # Whether the controller syncs step by step; None if its settings were not read.
    is_rolling: bool | None = False

    @property
    def halted(self) -> bool:
        """Whether generation failed or is unknown, so that no change can be predicted."""
        return bool(self.generation.errors or self.generation.unknown)

    @property
    def errors(self) -> list[ArgoError]:
        return [*self.generation.errors, *self.invalid.values()]


def evaluate(appset: AppSet, environment: Environment) -> Evaluation:
    argo = environment.snapshot.argo
    appset, ignored_fields = as_read_by(argo, appset)
    if environment.has_instance and not argo.serves(appset.name.namespace, APPLICATION_SET_NAMESPACES):
        reason = f"the controller ignores `{appset.name.namespace}`, which `{APPLICATION_SET_NAMESPACES}` does not list"
        generation = Generation(errors=[ArgoError(reason, ("metadata", "namespace"))])
    elif is_rolling(appset.spec, argo) and not dig(appset.spec, "strategy", "rollingSync", "steps"):
        generation = Generation(errors=[ArgoError("RollingSync needs at least one step", ("spec", "strategy"))])
    elif error := missing_function(argo, appset):
        generation = Generation(errors=[error])
    else:
        generation = generate(appset, environment)
    generation.warnings += ignored_fields
    result = Evaluation(appset, SyncPolicy.of(appset.spec, argo), generation)
    result.is_rolling = _is_rolling_if_known(appset.spec, argo)
    _validate(result, environment)
    if argo.has(GENERATES_FORBIDDEN_APPS) is False:
        _refuse_forbidden(result, environment)
    return result


def under_policy_of(argo: ArgoSettings, evaluation: Evaluation) -> Evaluation:
    """Gives what `evaluate` would under settings that `evaluate_alike`, without generating again."""
    spec = evaluation.appset.spec
    return replace(evaluation, policy=SyncPolicy.of(spec, argo), is_rolling=_is_rolling_if_known(spec, argo))


def evaluate_alike(one: ArgoSettings, other: ArgoSettings) -> bool:
    """Whether two settings differ only in what the controller does with the Applications that it has generated."""

    def of_generating(argo: ArgoSettings) -> object:
        params = {
            key: value
            for key, value in argo.params.items()
            if key not in (POLICY, POLICY_OVERRIDE) and not key.startswith(GLOBALLY_PRESERVED)
        }
        return replace(argo, params=params, params_known=not argo.params_are_hidden)

    return of_generating(one) == of_generating(other)


def _is_rolling_if_known(spec: Object, argo: ArgoSettings) -> bool | None:
    if is_rolling(spec, argo):
        return True
    return None if dig(spec, "strategy", "type") == "RollingSync" and not argo.params_known else False


def _not_validated(generation: Generation, message: str) -> None:
    add_warning(generation.warnings, NOT_VALIDATED.warning(message))


def _validate(result: Evaluation, environment: Environment) -> None:
    counts = Counter(app.name for app in result.generation.apps)
    projects = {app.application["spec"]["project"] for app in result.generation.apps}
    exists = {project: bool(project) and environment.has_project(project) for project in projects}
    if environment.has_instance and None in exists.values() and _projects_are_in_doubt(environment, projects):
        _not_validated(result.generation, "Some projects could not be checked for existence.")
    first_copy_counts = environment.snapshot.argo.has(REFUSES_ALL_DUPLICATES) is False
    for app in result.generation.apps:
        name, spec = app.name, app.application["spec"]
        is_first_copy = name not in result.valid and name not in result.invalid
        if not name:
            result.invalid[name] = ArgoError("an Application has no name", _NAME)
        elif counts[name] > 1 and not (first_copy_counts and is_first_copy):
            result.duplicates[name] = counts[name]
            # No Application has a name with a space, so the first copy stays valid beside this entry.
            key = f"{name} again" if first_copy_counts else name
            result.invalid[key] = ArgoError(f"{counts[name]} Applications get the same name, `{name}`", _NAME)
        elif environment.has_instance and exists[spec["project"]] is False:
            reason = f"`{name}` names the project `{spec['project']}`, which does not exist"
            result.invalid[name] = ArgoError(reason, ("spec", "template", "spec", "project"))
        elif not (why := _destination_fault(spec["destination"], environment, result.generation)):
            result.valid[name] = app
        elif erased := {"spec", "spec.destination"}.intersection(result.generation.erased.get(name, ())):
            reason = f"`{name}` has no destination, since the rendered patch erases `{min(erased)}`"
            result.invalid[name] = ArgoError(reason, ("spec", "templatePatch"))
        else:
            result.unknown_destinations[name] = why
            result.invalid[name] = ArgoError(f"`{name}`: {why}", ("spec", "template", "spec", "destination"))


def _refuse_forbidden(result: Evaluation, environment: Environment) -> None:
    """Makes the Applications invalid that the application controller would refuse, as old versions do."""
    validator = validator_for(environment)
    for name, app in list(result.valid.items()):
        reasons = (each for each in validator.reasons(app.application) if each.ground is not Ground.APP_NAMESPACE)
        if reason := next(reasons, None):
            del result.valid[name]
            result.invalid[name] = ArgoError(f"`{name}`: {reason.cause}", ("spec", "template", *reason.path))


def _projects_are_in_doubt(environment: Environment, projects: set[str]) -> bool:
    return projects != {"default"} or APP_PROJECT in environment.snapshot.unreadable


def _destination_fault(destination: Object, environment: Environment, generation: Generation) -> str:
    snapshot, access = environment.snapshot, environment.access
    name, server = destination.get("name", ""), destination.get("server", "")
    if not environment.has_instance and bool(name) != bool(server):
        return ""
    if not name and not server and snapshot.argo.has(REFUSES_EMPTY_DESTINATION) is False:
        return ""
    try:
        cluster = snapshot.clusters.resolve(name, server)
        if access.all_clusters or access.cluster(cluster):
            return ""
    except UnknownDestination as problem:
        if bool(name) == bool(server) or (access.all_clusters and SECRET not in snapshot.unreadable):
            return str(problem)
    # A hidden cluster and an absent one must look alike.
    _not_validated(generation, "Some destinations could not be checked against the registered clusters.")
    return ""


def api_server_refusal(application: Object) -> ArgoError | None:
    """Says why the API server would refuse the Application. The controller does not check this first."""
    name, annotations = object_name(application).name, annotations_of(application)
    path = _NAME[:-1]
    if len(name) > 253 or not _OBJECT_NAME.fullmatch(name):
        return ArgoError(
            f"the API server refuses the name `{name[:300]}`: it takes up to 253 lower-case letters, digits, - and .",
            _NAME,
        )
    for key, value in labels_of(application).items():
        if not is_label_key(key) or not is_label_value(value):
            return ArgoError(f"the API server refuses the label `{key}: {value[:100]}` of `{name}`", (*path, "labels"))
    for key in annotations:
        if not is_label_key(key.lower()):
            return ArgoError(f"the API server refuses the annotation `{key}` of `{name}`", (*path, "annotations"))
    if sum(len(key) + len(value.encode()) for key, value in annotations.items()) > _MAX_ANNOTATION_BYTES:
        return ArgoError(f"the annotations of `{name}` are larger than 256 KiB", (*path, "annotations"))
    return None
