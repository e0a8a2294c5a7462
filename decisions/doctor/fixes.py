"""Objects and commands that repair a link. Names come from clusters, so commands quote them."""

import json
import shlex
from collections.abc import Iterable, Sequence

from decisions import ocm
from decisions.appset.generators.decision_resources import DuckType
from decisions.doctor import permissions
from inventory.formats import yaml_writer
from inventory.kube.objects import SECRET_TYPE_LABEL, GroupKind, Object, ObjectName, list_at, object_name

OUTAGE_SECONDS = 3600


def as_yaml(objects: Iterable[Object], comment: str = "") -> str:
    text = "---\n".join(map(yaml_writer.as_yaml, objects))
    return commented(comment, text.rstrip("\n"))


def commented(comment: str, text: str) -> str:
    return f"# {' '.join(comment.split())}\n{text}" if comment else text


def kubectl(*arguments: str, comment: str = "") -> str:
    return commented(comment, shlex.join(["kubectl", *arguments]))


def kubectl_on(verb: str, kind: GroupKind, name: ObjectName, *options: str, comment: str = "") -> str:
    """Gives a command about one object."""
    scope = ("-n", name.namespace) if name.namespace else ()
    return kubectl(*scope, verb, f"{kind.kind.lower()}.{kind.group}", name.name, *options, comment=comment)


def _object(api_version: str, kind: str, name: ObjectName, **rest: object) -> Object:
    metadata = {"name": name.name, **({"namespace": name.namespace} if name.namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}


def config_map(name: ObjectName, duck: DuckType) -> Object:
    data = {
        "apiVersion": duck.api_version,
        "kind": duck.kind,
        "statusListKey": duck.list_key,
        "matchKey": duck.match_key,
    }
    return _object("v1", "ConfigMap", name, data=data)


def list_grant(namespace: str, account: str, group: str, plural: str) -> list[Object]:
    name, version = ObjectName(namespace, f"{account}-{plural}"), f"{permissions.GROUP}/v1"
    return [
        _object(version, "Role", name, rules=[{"apiGroups": [group], "resources": [plural], "verbs": ["get", "list"]}]),
        _object(
            version,
            "RoleBinding",
            name,
            roleRef={"apiGroup": permissions.GROUP, "kind": "Role", "name": name.name},
            subjects=[{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
        ),
    ]


def cluster_set(name: str) -> Object:
    return _object(ocm.API_VERSIONS[ocm.CLUSTER_SET], ocm.CLUSTER_SET.kind, ObjectName("", name))


def binding(namespace: str, set_name: str) -> Object:
    kind = ocm.CLUSTER_SET_BINDING
    return _object(ocm.API_VERSIONS[kind], kind.kind, ObjectName(namespace, set_name), spec={"clusterSet": set_name})


def moved(obj: Object, namespace: str) -> Object:
    metadata = {key: value for key, value in obj["metadata"].items() if key in ("name", "labels")}
    return {**obj, "metadata": {**metadata, "namespace": namespace}}


def cluster_secret(namespace: str, cluster: str, server: str) -> Object:
    data = {"name": cluster, "server": server or "https://ITS-API-SERVER", "config": '{"bearerToken": "ITS-TOKEN"}'}
    secret = _object("v1", "Secret", ObjectName(namespace, f"cluster-{cluster}"), stringData=data)
    secret["metadata"]["labels"] = {SECRET_TYPE_LABEL: "cluster"}
    return secret


def tolerate(placement: Object, taint_keys: Sequence[str]) -> str:
    added = [{"key": key, "operator": "Exists", "tolerationSeconds": OUTAGE_SECONDS} for key in taint_keys]
    patch = json.dumps({"spec": {"tolerations": [*list_at(placement, "spec", "tolerations"), *added]}})
    return kubectl_on("patch", ocm.PLACEMENT, object_name(placement), "--type=merge", "-p", patch)
