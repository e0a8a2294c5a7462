"""The names, labels and taints that Kubernetes and OCM refuse. Each check raises MalformedObject."""

import re

from decisions import ocm
from inventory.kube.objects import MalformedObject, Object, group_kind, labels_of, list_at, object_name, text_at
from inventory.kube.selectors import is_label_key, is_label_value

_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_DNS_LABEL}(\.{_DNS_LABEL})*"
# OCM's CRDs limit the whole key, and not each part as Kubernetes does for a label.
_TAINT_KEY = re.compile(rf"({_SUBDOMAIN}/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]")
_MAX_TAINT_KEY = 316
_KEYED_LISTS = {ocm.MANAGED_CLUSTER: ("taints", "taint"), ocm.PLACEMENT: ("tolerations", "toleration")}

DNS_LABEL_RULE = "up to 63 lower-case letters, digits and `-`, with a letter or digit at each end"
_WORD_RULE = "letters, digits, `-`, `_` and `.`, with a letter or digit at each end"
_PREFIX_RULE = "A prefix such as `example.com/` may come first"


def is_dns_label(name: str) -> bool:
    return len(name) <= 63 and re.fullmatch(_DNS_LABEL, name) is not None


def check_name(obj: Object) -> None:
    namespace, name = object_name(obj)
    if namespace and not is_dns_label(namespace):
        raise MalformedObject(f"its namespace is not valid. It takes {DNS_LABEL_RULE}")
    # OCM makes a namespace for each cluster, with the cluster's name.
    if group_kind(obj) == ocm.MANAGED_CLUSTER and not is_dns_label(name):
        raise MalformedObject(f"its name is not valid. It takes {DNS_LABEL_RULE}")
    if len(name) > 253 or not re.fullmatch(_SUBDOMAIN, name):
        rule = "up to 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end"
        raise MalformedObject(f"its name is not valid. It takes {rule}")


def check_labels(obj: Object) -> None:
    for key, value in labels_of(obj).items():
        problem = f"the label `{key[:100]}: {value[:100]}` is not valid"
        if not is_label_key(key):
            raise MalformedObject(f"{problem}. A key takes up to 63 {_WORD_RULE}. {_PREFIX_RULE}")
        if not is_label_value(value):
            raise MalformedObject(f"{problem}. A value takes up to 63 {_WORD_RULE}")


def check_taint_keys(obj: Object) -> None:
    field, noun = _KEYED_LISTS.get(group_kind(obj), ("", ""))
    for each in list_at(obj, "spec", field) if field else ():
        key = text_at(each, "key")
        if key and (len(key) > _MAX_TAINT_KEY or not _TAINT_KEY.fullmatch(key)):
            rule = f"It takes up to {_MAX_TAINT_KEY} {_WORD_RULE}. {_PREFIX_RULE}"
            raise MalformedObject(f"the {noun} key `{key[:100]}` is not valid. {rule}")
