"""An ApplicationSet, as the controller reads it."""

from dataclasses import dataclass

from decisions.appset.generators.schema import top_level_schema
from decisions.appset.types.schema import application_set_spec
from decisions.appset.types.structs import Decoder
from decisions.base.errors import ArgoError
from inventory.argocd.finding import Subject
from inventory.kube.objects import APPLICATION_SET, Object, ObjectName, dig, object_name

_SPEC = application_set_spec(top_level_schema())


@dataclass(frozen=True)
class AppSet:
    name: ObjectName
    spec: Object  # decoded: the types are right, and empty optional fields are gone
    unknown_fields: list[str]
    missing_fields: list[str]

    @classmethod
    def read(cls, obj: Object) -> "AppSet":
        """Decodes an ApplicationSet. Raises ArgoError if the API server would refuse it."""
        decoder = Decoder()
        spec = decoder.decode(obj.get("spec"), _SPEC, ("spec",))
        for required in ("generators", "template"):
            if dig(obj, "spec", required) is None:
                raise ArgoError("is required", ("spec", required))
        return cls(object_name(obj), spec, decoder.unknown_fields, decoder.missing_fields)

    @property
    def subject(self) -> Subject:
        return Subject(APPLICATION_SET.kind, *self.name)
