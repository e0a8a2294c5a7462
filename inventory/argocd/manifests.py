"""What Argo CD's repo server is asked to render, and what it gives."""

from typing import TypedDict

from inventory.kube.objects import Object


class ManifestsRequest(TypedDict):
    """A live Application with other revisions in its sources. Nothing else of its spec can be replaced."""

    namespace: str
    name: str
    revisions: list[str]  # one for each source


class Manifests(TypedDict):
    """The objects, with stand-ins for the secrets that are recognised; or else the `problem`."""

    objects: list[Object] | None
    problem: str
    is_broken: bool  # the source fails, and not the way to it


def no_manifests(problem: str, is_broken: bool = False) -> Manifests:
    return {"objects": None, "problem": problem, "is_broken": is_broken}
