"""Marks the changes that lose no data and still need a look: those that may stop traffic, or that widen access."""

from collections.abc import Iterator
from typing import Any

from decisions.plan.judge.effects import AppEffects, Effect
from inventory.kube.objects import GroupKind, Object, dig, labels_of, list_at, text_at
from inventory.kube.rbac import RBAC_GROUP, added_rights, added_subjects
from inventory.wording import listed, some_of

_GATEWAY_API = ("Gateway", "HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute")
_CARRY_TRAFFIC = {
    GroupKind("", "Service"),
    GroupKind("networking.k8s.io", "Ingress"),
    *(GroupKind("gateway.networking.k8s.io", each) for each in _GATEWAY_API),
    *(GroupKind("networking.istio.io", each) for each in ("Gateway", "VirtualService")),
    *(GroupKind("traefik.io", f"IngressRoute{each}") for each in ("", "TCP", "UDP")),
    GroupKind("route.openshift.io", "Route"),
    GroupKind("projectcontour.io", "HTTPProxy"),
}


def _entrances(obj: Object) -> Iterator[str]:
    """Names the ports, hosts and paths at which it takes traffic."""
    spec: Any = obj.get("spec")
    for each in (*list_at(spec, "ports"), *list_at(spec, "listeners")):
        protocol = text_at(each, "protocol")
        yield f"port {dig(each, 'port')}{f'/{protocol}' if protocol in ('UDP', 'SCTP') else ''}"
    yield from map(str, (*list_at(spec, "hostnames"), *list_at(spec, "hosts")))
    yield from filter(None, (text_at(spec, "host"), text_at(spec, "virtualhost", "fqdn")))
    for each in list_at(spec, "rules"):
        for path in list_at(each, "http", "paths"):
            yield f"{text_at(each, 'host') or '*'}{text_at(path, 'path') or '/'}"


def _lost_entrances(old: Object, new: Object) -> str:
    left = set(_entrances(new))
    lost = [each for each in dict.fromkeys(_entrances(old)) if each not in left]
    return f"It no longer serves {listed(lost)}." if lost else ""


def _wider_access(kind: str, old: Object | None, new: Object) -> str:
    if kind.endswith("Binding"):
        role = f"{text_at(new, 'roleRef', 'kind')} `{text_at(new, 'roleRef', 'name')}`"
        return f"It gives {role} to {some_of(added, most=5)}." if (added := added_subjects(old or {}, new)) else ""
    # A new role gives nothing until it is bound, unless another role takes it in by its labels.
    aggregates = [key for key, value in labels_of(new).items() if "aggregate-to-" in key and value == "true"]
    is_taken_in = any(labels_of(old or {}).get(key) != "true" for key in aggregates)
    added = added_rights({} if is_taken_in else old or new, new)
    return f"It newly allows {some_of(added, most=5)}." if added else ""


def _mark(app: AppEffects, effect: Effect) -> None:
    kind, was = effect.key.group_kind, app.before.get(effect.key)
    old = was.obj if was else None
    if kind in _CARRY_TRAFFIC and effect.action == "delete":
        effect.risk = "outage"
    elif kind in _CARRY_TRAFFIC and old and effect.new and (note := _lost_entrances(old, effect.new)):
        effect.risk = "outage"
        effect.note("It loses a port, a host or a path." if app.is_opaque else note)
    elif kind.group == RBAC_GROUP and effect.new and (note := _wider_access(kind.kind, old, effect.new)):
        effect.risk = "access"
        effect.note("It allows more." if app.is_opaque else note)


def mark_risks(app: AppEffects) -> None:
    for each in app.effects:
        _mark(app, each)
