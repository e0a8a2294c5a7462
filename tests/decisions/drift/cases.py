"""An app for each kind of drift: its files before and after a commit, and what kubectl then does to it."""

from tests.support.manifests import manifest
from tests.support.plans import claim, deployment, plain

SECRET = "only-live-9f31"
_WEB, _OPERATOR = ("deployment", "web"), "--field-manager=mesh-operator"
_ENV = '{"spec": {"template": {"spec": {"containers": [{"name": "main", "env": [%s]}]}}}}'
# No autoscaler or operator runs there, so kubectl writes under their names.
EDITS = {
    "image": ("set", "image", "deployment/web", "main=web:hotfix"),
    "scaled": ("scale", *_WEB, "--replicas=5"),
    "deleted": ("delete", *_WEB),
    "unlabelled": ("label", *_WEB, "team-"),
    "rotated": ("patch", "secret", "db", "-p", f'{{"stringData": {{"password": "{SECRET}"}}}}'),
    "autoscaled": (
        "patch",
        *_WEB,
        "--subresource=scale",
        "-p",
        '{"spec": {"replicas": 5}}',
        "--field-manager=kube-controller-manager",
    ),
    "injected": ("patch", *_WEB, "-p", _ENV % f'{{"name": "MODE", "value": "{SECRET}"}}', _OPERATOR),
    "annotated": ("annotate", *_WEB, "example.com/owner=mesh", "--overwrite", _OPERATOR),
}
CHANGED = ("bumped", "server-side")
NAMES = (*EDITS, *CHANGED, "synced")


def _web(image="web:1"):
    obj = deployment(image)
    obj["metadata"] |= {"labels": {"team": "shop"}, "annotations": {"example.com/owner": "git"}}
    obj["spec"]["template"]["spec"]["containers"][0]["env"] = [
        {"name": each, "value": "a"} for each in ("MODE", "ZONE")
    ]
    return obj


def commits():
    ledger = claim()
    ledger["spec"]["resources"] = {"requests": {"storage": "1Gi"}}
    before = {f"{name}/web.yaml": _web() for name in NAMES}
    before |= {
        "rotated/db.yaml": plain("Secret", "db", stringData={"password": "from-git"}),
        "bumped/ledger.yaml": ledger,
    }
    after = before | {f"{name}/web.yaml": _web("web:2") for name in CHANGED}
    del after["bumped/ledger.yaml"]
    return before, after | {"bumped/flags.yaml": plain("ConfigMap", "flags", data={"a": "1"})}


def application(name, url):
    options = ["CreateNamespace=true", *(["ServerSideApply=true"] if name == "server-side" else [])]
    spec = {
        "project": "default",
        "source": {"repoURL": url, "path": name, "targetRevision": "main" if name in CHANGED else "first"},
        "destination": {"server": "https://kubernetes.default.svc", "namespace": f"drift-{name}"},
        "syncPolicy": {"syncOptions": options},
    }
    return manifest("argoproj.io/v1alpha1", "Application", name, "argocd", spec=spec)
