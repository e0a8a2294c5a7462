"""The plugin generator."""

import re
from collections.abc import Iterator
from typing import Any

import orjson

from decisions.appset.generators.context import Context
from decisions.appset.generators.flatten import flatten
from decisions.appset.generators.inputs import GeneratorInputs, TokenView, or_any
from decisions.appset.generators.registry import GeneratorKind
from decisions.appset.generators.target import TargetCluster
from decisions.appset.types.schema import GENERATOR_VALUES, TEMPLATE
from decisions.appset.types.structs import INT, JSON, STRING, MapOf, always, pointer, struct
from decisions.base.errors import ArgoError, Unknown, secret_decides
from decisions.forges.client import TIMEOUT_SECONDS
from decisions.forges.plugin import Plugin
from decisions.languages.templates.go.encoding import RawJson
from decisions.languages.templates.go.values import NilMap, from_json_value, weigh
from decisions.languages.templates.renderer import Params
from inventory.kube.objects import CONFIG_MAP, Object, dig, map_at, text_at
from inventory.secrets.stand_ins import stand_ins_in


class _PluginInput(dict[str, Any]):
    """A typed Go map, which a post-selector does not look into."""

    go_type = "map[string]v1alpha1.PluginParameters"


def _params(spec: Object, context: Context) -> list[Params]:
    context.environment.services.require_allowed()
    settings, inputs = _settings(spec["configMapRef"]["name"], context), dig(spec, "input", "parameters")
    plugin = context.environment.services.at(Plugin, settings["baseUrl"])
    if stand_ins_in(inputs):
        raise secret_decides("the plugin's input holds a secret")
    question = orjson.dumps(inputs or {}, option=orjson.OPT_SORT_KEYS)
    rows = []
    for found in plugin.parameter_sets(context.name, question, _timeout(settings)):
        context.renderer.budget.spend(weigh(found))
        rows.append(from_json_value(found))
    rows = [each if context.go_template else flatten(each) for each in context.concealer.objects(rows)]
    for row in rows:
        given = NilMap() if inputs is None else {key: RawJson(value) for key, value in inputs.items()}
        row["generator"] = {"input": _PluginInput(parameters=given)}
        context.add_rendered_values(row, spec)
    return rows


def _settings(name: str, context: Context) -> Object:
    snapshot = context.environment.snapshot
    settings = map_at(snapshot.get(CONFIG_MAP, snapshot.namespace, name), "data")
    if not settings.get("baseUrl"):
        context.environment.require_readable(CONFIG_MAP)
        raise Unknown(
            f"argoview has no ConfigMap `{name}` with the plugin's `baseUrl`. Sync or import it, or give it beside the "
            "ApplicationSet; if there is none, the ApplicationSet fails"
        )
    return settings


def _timeout(settings: Object) -> float:
    written = settings.get("requestTimeout", "0")
    if not re.fullmatch(r"[-+]?[0-9]{1,18}", written):
        raise ArgoError("`requestTimeout` in the plugin's ConfigMap must be a whole number of seconds")
    return float("inf") if int(written) < 0 else int(written) or TIMEOUT_SECONDS


def _explain(spec: Object, target: TargetCluster, naming_it: list[Params]) -> Iterator[str]:
    yield f"{'a' if naming_it else 'no'} parameter set of the plugin names it"


def _inputs(spec: Object) -> GeneratorInputs:
    name = text_at(spec, "configMapRef", "name")
    return GeneratorInputs(config_maps=(or_any(name),), asks_service=True, views=(TokenView(name, ""),))


def _set_empty_input(spec: Object) -> None:
    """Turns a nil map into an empty one, as rendering does."""
    spec["input"] = {"parameters": {}, **spec.get("input", {})}


PLUGIN = GeneratorKind(
    "plugin",
    schema=struct(
        configMapRef=always(struct(name=always(STRING))),
        input=struct(parameters=pointer(MapOf(JSON))),
        requeueAfterSeconds=pointer(INT),
        template=TEMPLATE,
        values=GENERATOR_VALUES,
    ),
    params=_params,
    explain=_explain,
    inputs=_inputs,
    after_interpolation=_set_empty_input,
)
