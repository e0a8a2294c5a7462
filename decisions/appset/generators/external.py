"""The generators that call a service outside the cluster. Their parameters are always unknown."""

from decisions.appset.generators.context import Context
from decisions.appset.generators.inputs import GeneratorInputs
from decisions.appset.generators.registry import GeneratorKind
from decisions.base.errors import Unknown
from decisions.languages.templates.renderer import Params
from inventory.kube.objects import Object


def _external(key: str) -> GeneratorKind:
    reason = f"the {key} generator asks a service outside the cluster, which argoview does not call"

    def params(spec: Object, context: Context) -> list[Params]:
        raise Unknown(reason)

    return GeneratorKind(
        key,
        schema=None,
        params=params,
        explain=lambda spec, target, rows: [Unknown(reason).as_reason()],
        inputs=lambda spec: GeneratorInputs(),
    )


EXTERNAL = [_external(key) for key in ("scmProvider", "pullRequest", "plugin")]
