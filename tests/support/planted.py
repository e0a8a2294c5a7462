"""A fleet and a repository with a different secret in each place where teams put one, and the search for them.

The dumps of released databases were made from this. To renew them, see `tests/release/record_secrets.py`.
"""

import base64
import json
import re
from pathlib import Path

import yaml

from tests.support.manifests import REPO, app_project, application, application_set, cluster_secret, resource, server_of
from tests.support.plans import PRUNING, claim, plain, repository_with_branch, write_files
from tests.support.processes import program

_START = "Zq7Planted"
# In base64 a text has three forms, by where it starts. The ends of each depend on its neighbours.
_IN_BASE64 = [base64.b64encode(b"x" * shift + _START.encode())[4:12] for shift in range(3)]
_MARKER = re.compile(b"|".join([_START.encode() + rb"\w*", *_IN_BASE64, base64.b32encode(_START.encode())]), re.I)


def marker(place):
    return f"{_START}{place}"


def markers_in(content):
    return {each.decode() for each in _MARKER.findall(content if isinstance(content, bytes) else content.encode())}


def markers_under(folder):
    found = {
        str(path.relative_to(folder)): markers_in(path.read_bytes()) for path in folder.rglob("*") if path.is_file()
    }
    return {path: markers for path, markers in found.items() if markers}


def source(path, **options):
    return {"repoURL": REPO, "path": path, "targetRevision": "main", **options}


def app(name, path, entries=(), status=None, **options):
    return application(name, entries, spec={"source": source(path, **options), **PRUNING}, status=status)


def parameters(**values):
    return [{"name": name.replace("__", "."), "value": value} for name, value in values.items()]


def child(version):
    """Has a secret in every option of a source. Its parent changes them all."""
    patch = yaml.dump([{"op": "add", "path": "/stringData/other", "value": marker(f"Patch{version}")}])
    helm = {
        "parameters": parameters(db__password=marker(f"ChildParameter{version}"), existingSecret=f"db-{version}"),
        "values": f"auth:\n  clientSecret: {marker(f'ChildValues{version}')}\n  tokenTTL: {version}h\n",
        "valueFiles": [f"https://files.example.com/values.yaml?token={marker(f'UrlToken{version}')}"],
    }
    sources = [
        source("shop", helm=helm),
        source("shop", helm={"valuesObject": {"API_KEY": marker(f"ChildObject{version}")}}),
        source("shop", plugin={"env": parameters(VAULT_TOKEN=marker(f"PluginEnv{version}"))}),
        source("overlay", kustomize={"patches": [{"target": {"kind": "Secret"}, "patch": patch}]}),
    ]
    made = application("child", spec={"sources": sources})
    del made["spec"]["source"], made["status"]
    return made


def east(version):
    secret = cluster_secret("east", config=json.dumps({"bearerToken": marker(f"ClusterConfig{version}")}))
    secret["metadata"]["annotations"] = {
        "db-password": marker(f"Annotation{version}"),
        "mail": marker(f"PlainlyNamedAnnotation{version}"),
    }
    return secret


def _generated_source(password, mail, element):
    helm = parameters(db__password=password, smtp__password=mail, relay=password, apiToken=element)
    return source("tiny", helm={"parameters": helm})


def appset(version):
    generators = [{"clusters": {}}, {"list": {"elements": [{"token": marker(f"Element{version}")}]}}]
    generators[0]["clusters"]["selector"] = {"matchLabels": {"argocd.argoproj.io/secret-type": "cluster"}}
    made = application_set("mail", [{"matrix": {"generators": generators}}])
    tags = ("{{metadata.annotations.db-password}}", "{{metadata.annotations.mail}}", "{{token}}")
    made["spec"]["template"]["spec"]["source"] = _generated_source(*tags)
    condition = {"type": "ErrorOccurred", "status": "False", "message": f"map[password:{marker('SetCondition')}]"}
    return made | {"status": {"conditions": [condition]}}


def fleet(version=1):
    """What Argo CD has. The app `shop` comes from no repository, so git never sees its secrets."""
    password = marker(f"Parameter{version}")
    history = [{"id": version, "revision": f"{version}" * 40, "deployedAt": f"2026-01-0{version}T08:00:00Z"}]
    failed = {"phase": "Failed", "message": f"{password} is too weak", "startedAt": f"2026-01-0{version}T09:00:00Z"}
    conditions = [
        {"type": "SyncError", "message": f"`helm template --set a.password={marker('Condition')}`: {password}"}
    ]
    helm = {
        "parameters": parameters(smtp__password=password, dsn2=f"postgres://app:{marker('UrlPassword')}@db/shop"),
        "values": f"api:\n  token: {marker('Values')}\nnote: ghp_{marker('Shape')}0123456789",
    }
    entries = [resource("ConfigMap", "settings"), resource("PersistentVolumeClaim", "ledger")]
    status = {"conditions": conditions, "history": history, "operationState": failed}
    generated = application("mail-east", [resource("ConfigMap", "tiny")], cluster=server_of("east"), appset="mail")
    generated["metadata"]["finalizers"] = ["resources-finalizer.argocd.argoproj.io"]
    places = ("Annotation", "PlainlyNamedAnnotation", "Element")
    generated["spec"]["source"] = _generated_source(*(marker(f"{each}{version}") for each in places))
    return [
        app_project("default"),
        east(version),
        appset(version),
        generated,
        app("shop", "shop", entries, status, helm=helm),
        app("strict", "strict", [], helm={"valuesObject": {"password": marker("ValuesObject")}}),
        app("overlay", "overlay", [resource("Secret", "login")]),
        app("root", "root", [resource("Application", "child", "argocd", group="argoproj.io")]),
        child(version),
    ]


_COPIES = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {login: {{ printf "app:%s" .Values.smtp.password | b64enc }}, note: {{ .Values.note }} }
spec:
  template:
    spec:
      containers:
        - name: web
          env:
            - {name: RELAY, value: {{ .Values.smtp.password }} }
            - {name: DATABASE, value: "{{ .Values.dsn2 }}" }
---
apiVersion: v1
kind: ConfigMap
metadata: {name: copies}
data:
  one: {{ .Values.api.token | b64enc }}
  two: {{ .Values.admin.password }}
  three: {{ .Values.admin.password | b32enc }}
---
apiVersion: v1
kind: Secret
metadata: {name: made}
data: {anything: {{ "LITERAL" | b64enc }} }
""".replace("LITERAL", marker("Literal"))


def files(version):
    """The repository. Version 2 drops a claim, and copies every secret to where no name gives it away."""
    charts = {
        f"{name}/Chart.yaml": f"{{apiVersion: v2, name: {name}, version: 1.0.0}}" for name in ("shop", "strict", "tiny")
    }
    common = charts | {
        "shop/values.yaml": f"admin:\n  password: {marker(f'InGit{version}')}\n",
        "shop/templates/settings.yaml": plain("ConfigMap", "settings"),
        "strict/values.yaml": f"adminToken: {marker('InError')}\n",
        "tiny/templates/map.yaml": plain("ConfigMap", "tiny", data={"all": "{{ toJson .Values | b64enc }}"}),
        "overlay/kustomization.yaml": {"resources": ["login.yaml"]},
        "overlay/login.yaml": plain("Secret", "login", stringData={"anything": marker(f"Secret{version}")}),
        "root/child.yaml": child(version),
    }
    if version == 1:
        return common | {"shop/templates/claim.yaml": claim()}
    failing = '{{ fail (printf "cannot use %s or %s" .Values.password .Values.adminToken) }}'
    return common | {"shop/templates/copies.yaml": _COPIES, "strict/templates/check.yaml": failing}


def lay_out(argoview):
    """Writes the fleet, changes to it and the repository beside an installation. The branch `change` has version 2."""
    folder = argoview.folder
    argoview.env["PATH"] += f":{Path(program('helm')).parent}"
    argoview.env |= repository_with_branch(folder / "repository", files(1), files(2))
    given = {"earlier": fleet(2), "fleet": fleet(1), "appset": [appset(2)], "change": [east(2), appset(2), child(2)]}
    write_files(folder, {f"{name}.json": json.dumps(objects) for name, objects in given.items()})
    write_files(folder / "before", files(1))
    write_files(folder / "after", files(2))
