"""Makes an ApplicationSet's Applications, as the controller's generators and renderer do."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from decisions.appset.generators.context import Context, Environment
from decisions.appset.generators.registry import kinds_of
from decisions.appset.generators.run import post_selector, selected_params
from decisions.appset.model import AppSet
from decisions.appset.patch import apply_template_patch
from decisions.appset.types.schema import DESTINATION, TEMPLATE
from decisions.appset.types.structs import STRING, compile_template
from decisions.base.errors import ArgoError, LimitExceeded, Unknown, secret_decides, within
from decisions.base.limits import MAX_APPLICATIONS, STEPS_PER_APPSET, Budget
from decisions.languages.templates.go.values import weigh
from decisions.languages.templates.inspection import first_inspected, inspected_values, paths_of_stand_ins
from decisions.languages.templates.renderer import Params, Renderer
from inventory.argocd.application import identity_of
from inventory.argocd.sync_policy import RESOURCES_FINALIZER
from inventory.kube.objects import Object
from inventory.secrets.concealer import Concealer
from inventory.secrets.stand_ins import PREFIX, stand_ins_in, texts_in
from inventory.warnings import Caveat, WarningCode

UNKNOWN_GENERATOR = WarningCode("unknown-generator")

_TEMPLATE_PATH = ("spec", "template")
_CHANGES_PARAMS = re.compile(r"[\s({|](?:set|unset|merge|mergeOverwrite|mustMerge|mustMergeOverwrite)\s")
_PATCH_PATH = ("spec", "templatePatch")


class Generated(NamedTuple):
    application: Object  # shares parts with its siblings: never change it in place
    params: Params

    @property
    def name(self) -> str:
        return str(self.application["metadata"].get("name", ""))


@dataclass
class Generation:
    """The generated Applications. With an error or an unknown there are none, as in the controller."""

    apps: list[Generated] = field(default_factory=list)
    errors: list[ArgoError] = field(default_factory=list)  # the controller reports only the first
    unknown: list[Unknown] = field(default_factory=list)
    warnings: list[Caveat] = field(default_factory=list)
    erased: dict[str, list[str]] = field(default_factory=dict)  # by app, what an empty key of the patch removes


@contextmanager
def generator_context(appset: AppSet, environment: Environment) -> Iterator[Context]:
    """Opens a context with this ApplicationSet's share of the budget."""
    if environment.budget.left <= 0:
        raise LimitExceeded("the ApplicationSets before it have used up the limit on steps")
    share = min(STEPS_PER_APPSET, environment.budget.left)
    spec, budget = appset.spec, Budget(share)
    renderer = Renderer(spec.get("goTemplate", False), spec.get("goTemplateOptions", ()), budget)
    try:
        yield Context(
            environment,
            renderer,
            appset.name.name,
            spec,
            environment.snapshot.concealers.for_appset({"spec": spec}),
        )
    finally:
        environment.budget.left -= share - budget.left


def generate(appset: AppSet, environment: Environment) -> Generation:
    result = Generation()
    try:
        with generator_context(appset, environment) as context:
            result.warnings = context.warnings
            for index in range(len(appset.spec["generators"])):
                try:
                    for template, rows in _batches(appset, index, context):
                        if len(result.apps) + len(rows) > min(MAX_APPLICATIONS, environment.budget.applications):
                            raise LimitExceeded(f"there are more than the limit of {MAX_APPLICATIONS:,} Applications")
                        apps = list(_render(appset, template, rows, context.renderer, result.erased))
                        result.apps += _concealed(apps, appset, template, context.concealer)
                except ArgoError as error:
                    error.reason = context.concealer.message(error.reason)
                    result.errors.append(error)
                except LimitExceeded:
                    raise
                except Unknown as unknown:
                    result.unknown.append(unknown)
    except LimitExceeded as limit:
        result.unknown.append(limit)
    if result.errors or result.unknown:
        result.apps, result.erased = [], {}
    environment.budget.applications -= len(result.apps)
    return result


def destinations(appset: AppSet, environment: Environment) -> list[Object]:
    """Renders only the destinations, which is much cheaper. Raises what stops the generators."""
    with generator_context(appset, environment) as context:
        found: list[Object] = []
        for index in range(len(appset.spec["generators"])):
            for template, rows in _batches(appset, index, context):
                if "templatePatch" in appset.spec or _CHANGES_PARAMS.search(str(template)):
                    rendered = _render(appset, template, rows, context.renderer, {})
                    found += (each.application["spec"]["destination"] for each in rendered)
                else:
                    fill = compile_template(template["spec"]["destination"], DESTINATION, _TEMPLATE_PATH)
                    found += (fill(context.renderer, row) for row in rows)
        return found


def _batches(appset: AppSet, index: int, context: Context) -> Iterator[tuple[Object, list[Params]]]:
    generator = appset.spec["generators"][index]
    with within("spec", "generators", index):
        post_selector(generator)
        batches = [(generator[kind], selected_params(generator, kind, context)) for kind in kinds_of(generator)]
    if not batches:
        effect = "so it gives no Applications and no error"
        context.warn(UNKNOWN_GENERATOR, f"spec.generators[{index}] holds no generator that Argo CD knows, {effect}.")
    for spec, rows in batches:
        yield _filled_from(spec.get("template", {}), appset.spec["template"]), rows


def _filled_from(own: Any, base: Any) -> Any:
    """Fills the empty fields of a generator's template from the ApplicationSet's."""
    if not (own and isinstance(own, dict) and isinstance(base, dict)):
        return own or base
    merged = dict(own)
    for key, value in base.items():
        if key not in own:
            merged[key] = value
        elif key != "valuesObject":
            merged[key] = _filled_from(own[key], value)
    return merged


def _render(
    appset: AppSet, template: Object, rows: list[Params], renderer: Renderer, erased: dict[str, list[str]]
) -> Iterator[Generated]:
    """Renders an Application for each parameter set, and adds to `erased`."""
    fill = compile_template(template, TEMPLATE, _TEMPLATE_PATH)
    patch = appset.spec.get("templatePatch")
    fill_patch = compile_template(patch, STRING, _PATCH_PATH)
    preserves = appset.spec.get("syncPolicy", {}).get("preserveResourcesOnDeletion")
    size = weigh(template)
    if any(rows):
        with within("spec", "goTemplateOptions"):
            renderer.render("", {})
    for number, params in enumerate(rows, 1):
        renderer.budget.spend(size)
        try:
            # An empty parameter set skips rendering, and with it the finalizer.
            body = fill(renderer, params) if params else template
            if params and not preserves and "finalizers" not in body["metadata"]:
                body = {"metadata": {**body["metadata"], "finalizers": [RESOURCES_FINALIZER]}, "spec": body["spec"]}
            if patch is not None:
                text = fill_patch(renderer, params)
                renderer.budget.spend(len(text) // 8)
                with within(*_PATCH_PATH):
                    body, lost = apply_template_patch(body, text, renderer.budget)
                if lost:
                    erased[body["metadata"].get("name", "")] = lost
        except ArgoError as error:
            if len(rows) > 1:
                error.reason += f" (parameter set {number} of {len(rows)}{_hint(params)})"
            raise
        metadata = {**body["metadata"], "namespace": appset.name.namespace}
        yield Generated(
            {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", **body, "metadata": metadata}, params
        )


def _concealed(apps: list[Generated], appset: AppSet, template: Object, concealer: Concealer) -> list[Generated]:
    """Gives the Applications as they would be stored. Raises Unknown where they depend on a secret's content."""
    written, rows = [template, appset.spec.get("templatePatch")], [each.params for each in apps]
    parameters = str(rows)
    if PREFIX in parameters and appset.spec.get("goTemplate"):
        paths = (path for row in rows for path in paths_of_stand_ins(row))
        if name := first_inspected(paths, inspected_values(texts_in(written))):
            raise secret_decides(f"its template looks at the content of `{name}`")
    if PREFIX not in parameters and not concealer.may_hold_secret(str(written)):
        return apps
    # The parameters go along, so that one is hidden wherever the template has put it under a secret's name.
    pairs = [concealer.objects([each.application, each.params]) for each in apps]
    if any(stand_ins_in(identity_of(application)) for application, _ in pairs):
        raise secret_decides("the name, source or destination of an Application is made from a secret")
    return [Generated(*pair) for pair in pairs]


def _hint(params: Params) -> str:
    key = next((key for key in ("name", "cluster", *params) if isinstance(params.get(key), str)), None)
    return f", where `{key}` is `{params[key][:60]}`" if key else ""
