"""Finds the API of a stored instance, which gives a plan the live objects, and may render for it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from decisions.service.stored_state import snapshot_of
from inventory.argocd.live_facts import LiveFacts
from inventory.argocd.manifests import Manifests, ManifestsRequest, no_manifests
from inventory.kube.objects import ObjectName
from inventory.query.fleet import Fleet
from inventory.sources.config import ApiConfig, Config, InstanceConfig, current_config

Facts = Mapping[ObjectName, LiveFacts | str]
_ADMIN_SEES_WHY = "Argo CD's API gave no answer; an admin can see the cause"
_GIVEN: list[InstanceConfig] = []


@contextmanager
def using_api(*instances: InstanceConfig) -> Iterator[None]:
    """For the instances that a command brings. They go before any of their names in the instances file."""
    _GIVEN.extend(instances)
    try:
        yield
    finally:
        del _GIVEN[-len(instances) :]


def _configured_api(config: Config, instance: str) -> ApiConfig | None:
    return next((each.api for each in (*_GIVEN, *config.instances) if each.name == instance), None)


def facts_reader(fleet: Fleet, instance: str) -> Callable[[Collection[ObjectName]], Facts] | None:
    """Gives None for an instance whose API is not known."""
    config = current_config()
    snapshot = snapshot_of(fleet.instances[instance]).with_secret_names(config.secret_names)
    report = snapshot.argo.api
    configured = _configured_api(config, instance)
    if not configured and not report.address:
        return None

    def read(apps: Collection[ObjectName]) -> Facts:
        from inventory.sources.argocd_facts import read_facts  # only now, since its HTTP client is slow to import

        # Without the instances file, the token at hand may be for another Argo CD, and must not go to this one.
        api, digest = (configured, None) if configured else (ApiConfig(report.address), report.token_digest)
        found = read_facts(api, snapshot.concealer, apps, digest)
        if fleet.sees_everything(instance):
            return found
        # A cause names the address, and the place of the token.
        return {name: _ADMIN_SEES_WHY if isinstance(each, str) else each for name, each in found.items()}

    return read


def manifests_reader(fleet: Fleet, instance: str) -> Callable[[Sequence[ManifestsRequest]], list[Manifests]] | None:
    """Gives None unless the operator lets the instance render branches."""
    config = current_config()
    api = _configured_api(config, instance)
    if not api or not api.renders_branches:
        return None
    concealer = snapshot_of(fleet.instances[instance]).with_secret_names(config.secret_names).concealer

    def read(requests: Sequence[ManifestsRequest]) -> list[Manifests]:
        from inventory.sources.argocd_facts import read_manifests

        found = read_manifests(api, concealer, requests)
        if fleet.sees_everything(instance):
            return found
        return [no_manifests(_ADMIN_SEES_WHY) if each["problem"] and not each["is_broken"] else each for each in found]

    return read
