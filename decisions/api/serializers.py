"""Checks the bodies of the routes that take a POST."""

from collections.abc import Iterator
from typing import Any

from rest_framework import serializers
from rest_framework.request import Request

from decisions.base.errors import FieldPath, path_text
from decisions.service.plan_inputs import MAX_LIVE_APPS, MAX_RENDERS
from inventory.query.errors import BadQuery

MAX_REMOVALS = 1000
MAX_NAMES = 2000


class _Text(serializers.CharField):
    """A JSON string, kept exactly as it is. DRF's own field would trim it, and take a number for one."""

    default_error_messages = {
        "invalid": "must be a string",
        **dict.fromkeys(("required", "null", "blank"), "is required"),
    }

    def __init__(self, help_text: str, required: bool = False, allow_blank: bool = True) -> None:
        super().__init__(
            help_text=help_text,
            required=required,
            allow_null=not required,
            allow_blank=allow_blank,
            trim_whitespace=False,
        )
        self.validators = []  # the YAML reader names the line of a bad character

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return data


class _Strict(serializers.Serializer):
    # An ignored typo would give a wrong answer, so an unknown key is refused.
    default_error_messages = dict.fromkeys(("invalid", "null"), "must be a JSON object")

    def to_internal_value(self, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in self.fields:
                raise serializers.ValidationError(
                    [f"has the unknown key `{key[:64]}`; it takes {', '.join(self.fields)}"]
                )
        return super().to_internal_value(data)


def _list_of(child: serializers.Serializer, most: int, allow_null: bool = False) -> serializers.ListSerializer:
    messages: dict[str, Any] = {
        "not_a_list": "must be a list",
        "max_length": f"has more than the limit of {most:,} entries",
    }
    return serializers.ListSerializer(
        child=child, required=False, allow_null=allow_null, max_length=most, error_messages=messages
    )


class PreviewRequestSerializer(_Strict):
    """A manifest to preview."""

    instance = _Text("The Argo CD instance to compare with. Without one, nothing stored is read.")
    manifest = _Text("YAML or JSON with at least one ApplicationSet.", required=True)


class RemovalSerializer(_Strict):
    """An object to take away."""

    kind = _Text("As kubectl takes it.", required=True, allow_blank=False)
    namespace = _Text("Argo CD's own, unless it is given.")
    name = _Text("The object's name.", required=True, allow_blank=False)
    server = _Text("A cluster secret's server. It finds the cluster where only `argocd cluster list` was imported.")


class WhatIfRequestSerializer(_Strict):
    """A change to lay over an instance."""

    instance = _Text("The Argo CD instance.", required=True, allow_blank=False)
    manifest = _Text("YAML or JSON with the objects to apply.")
    remove = _list_of(RemovalSerializer(), MAX_REMOVALS, allow_null=True)


class ApplicationNameSerializer(_Strict):
    """An Application."""

    namespace = _Text("Its namespace.", required=True)
    name = _Text("Its name.", required=True)


class ResourceNameSerializer(_Strict):
    """A name on a cluster."""

    server = _Text("The cluster's server URL.", required=True)
    name = _Text("The resource's name.", required=True)


class ManagedRequestSerializer(_Strict):
    """The resources that a plan needs to know."""

    instance = _Text("The Argo CD instance.", required=True, allow_blank=False)
    apps = _list_of(ApplicationNameSerializer(), MAX_NAMES)
    namespace = _Text("Give what other Applications have in this namespace, on the clusters of `apps`, instead.")
    group = _Text("The same for what they have of this API group.")
    names = _list_of(ResourceNameSerializer(), MAX_NAMES)


class LiveRequestSerializer(_Strict):
    """The Applications whose live objects a plan needs to know."""

    instance = _Text("The Argo CD instance.", required=True, allow_blank=False)
    apps = _list_of(ApplicationNameSerializer(), MAX_LIVE_APPS)


class RevisionsSerializer(ApplicationNameSerializer):
    """An Application, with a revision for each of its sources."""

    revisions = serializers.ListField(child=_Text("A revision.", allow_blank=False), min_length=1, max_length=100)


class ManifestsRequestSerializer(_Strict):
    """What Argo CD is to render for a plan."""

    instance = _Text("The Argo CD instance.", required=True, allow_blank=False)
    apps = _list_of(RevisionsSerializer(), MAX_RENDERS)


def checked_body(request: Request, serializer: type[serializers.Serializer]) -> dict[str, Any]:
    """Validates the body. Raises BadQuery, whose text names the first field that is wrong."""
    try:
        body: dict[str, Any] = serializer().run_validation(request.data)
    except RecursionError:
        raise BadQuery("the body is nested too deeply") from None
    except serializers.ValidationError as error:
        path, message = next(_problems(error.detail, ()))
        subject = f"`{path_text(path)}`" if path else "the body"
        raise BadQuery(f"{subject} {message}") from None
    return body


def _problems(detail: Any, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    """Flattens DRF's nested errors."""
    if isinstance(detail, dict):
        for key, inner in detail.items():
            yield from _problems(inner, path if key == "non_field_errors" else (*path, key))
        return
    for index, inner in enumerate(detail):
        if isinstance(inner, str):
            yield path, inner
        else:
            yield from _problems(inner, (*path, index))
