"""A real kube-apiserver with its etcd. It has no controllers, so nothing is collected or reconciled."""

import json
import os
import secrets
import uuid

import requests

from tests.support.manifests import manifest
from tests.support.processes import Process, eventually, free_port, loopback_certificate, program

RBAC = "rbac.authorization.k8s.io"


def crd(group, kind, plural, version="v1alpha1", scope="Namespaced"):
    """Takes any content, and a status with the rest of the object."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": scope,
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", "", spec=spec)


ARGO_CRDS = [crd("argoproj.io", kind, f"{kind.lower()}s") for kind in ("Application", "ApplicationSet", "AppProject")]


class KubeApiServer:
    """The user `admin` may do anything; `reader` nothing until a binding says so."""

    def __init__(self, folder, crds=ARGO_CRDS, flags=()):
        etcd, apiserver = program("etcd"), program("kube-apiserver")
        self.folder, self.port = folder, free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.certificate, self.key = loopback_certificate(folder)
        self.tokens = {user: secrets.token_hex(16) for user in ("admin", "reader")}
        self._resources = {}
        (folder / "tokens.csv").write_text("{admin},admin,1,system:masters\n{reader},reader,2\n".format(**self.tokens))
        client, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        etcd_flags = [
            f"--data-dir={folder / 'etcd'}",
            "--unsafe-no-fsync",
            "--quota-backend-bytes=8000000000",
            *(f"--{flag}={client}" for flag in ("listen-client-urls", "advertise-client-urls")),
            *(f"--{flag}={peer}" for flag in ("listen-peer-urls", "initial-advertise-peer-urls")),
            f"--initial-cluster=default={peer}",
        ]
        own_flags = [
            f"--etcd-servers={client}",
            *(f"--{flag}=127.0.0.1" for flag in ("bind-address", "advertise-address")),
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/24",
            f"--tls-cert-file={self.certificate}",
            *(f"--{flag}-file={self.key}" for flag in ("tls-private-key", "service-account-key")),
            f"--service-account-signing-key-file={self.key}",
            f"--service-account-issuer={self.url}",
            f"--token-auth-file={folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--disable-admission-plugins=ServiceAccount",
        ]
        self.http = requests.Session()
        self.http.trust_env, self.http.verify = False, str(self.certificate)
        self.http.headers["Authorization"] = f"Bearer {self.tokens['admin']}"
        env = os.environ | {"GOGC": "400"}  # Go then spends less time on collecting
        self._etcd = Process([etcd, *etcd_flags], folder / "etcd.log", env=env)
        self.process = Process([apiserver, *own_flags, *flags], folder / "kube-apiserver.log", env=env)
        try:
            self.wait_until_ready()
            self.install(*crds)
        except BaseException:
            self.close()
            raise

    def wait_until_ready(self):
        self.process.wait_until(lambda: self.http.get(f"{self.url}/readyz", timeout=5).ok)

    def close(self):
        self.process.kill()
        self._etcd.kill()

    def kubeconfig(self, user="admin", server="", credentials=None, **cluster):
        """The path of a new kubeconfig, whose context is `hub`."""
        cluster = {"server": server or self.url, "certificate-authority": str(self.certificate), **cluster}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "hub",
            "contexts": [{"name": "hub", "context": {"cluster": "hub", "user": user}}],
            "clusters": [{"name": "hub", "cluster": {key: value for key, value in cluster.items() if value}}],
            "users": [{"name": user, "user": credentials or {"token": self.tokens[user]}}],
        }
        path = self.folder / f"{uuid.uuid4().hex}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def _resource(self, api_version, kind):
        root = f"{self.url}/{'apis' if '/' in api_version else 'api'}/{api_version}"
        if (api_version, kind) not in self._resources:
            response = self.http.get(root)
            assert response.ok, f"{api_version} is not served"
            served = [each for each in response.json()["resources"] if each["kind"] == kind and "/" not in each["name"]]
            assert served, f"{kind} is not served"
            self._resources[api_version, kind] = served[0]
        return root, self._resources[api_version, kind]

    def address(self, obj):
        root, resource = self._resource(obj["apiVersion"], obj["kind"])
        within = f"/namespaces/{obj['metadata']['namespace']}" if resource["namespaced"] else ""
        return f"{root}{within}/{resource['name']}/{obj['metadata']['name']}"

    def install(self, *crds):
        self.apply(*crds)
        for spec in (each["spec"] for each in crds):
            api_version = f"{spec['group']}/{spec['versions'][0]['name']}"
            eventually(lambda: self._resource(api_version, spec["names"]["kind"]))  # noqa: B023

    def apply(self, *objects):
        """Server-side apply, of the status too."""
        headers = {"Content-Type": "application/apply-patch+yaml"}
        for obj in objects:
            options = {"data": json.dumps(obj), "headers": headers, "params": {"fieldManager": "test", "force": "true"}}
            response = self.http.patch(self.address(obj), **options)
            assert response.ok, response.text
            if "status" in obj and response.json().get("status") != obj["status"]:
                response = self.http.patch(f"{self.address(obj)}/status", **options)
                assert response.ok, response.text

    def delete(self, *objects):
        for obj in objects:
            response = self.http.delete(self.address(obj))
            assert response.ok, response.text

    def hub(self):
        return Hub(self)


class Hub:
    """A namespace that plays Argo CD's, so that tests can share one API server."""

    def __init__(self, server):
        self.server, self.namespace = server, f"argocd-{uuid.uuid4().hex[:8]}"
        server.apply(manifest("v1", "Namespace", self.namespace, ""))

    def _here(self, obj):
        if obj["metadata"].get("namespace") != "argocd":
            return obj
        return {**obj, "metadata": {**obj["metadata"], "namespace": self.namespace}}

    def apply(self, *objects):
        """What is written for the namespace `argocd` goes into this one."""
        self.server.apply(*map(self._here, objects))

    def delete(self, *objects):
        self.server.delete(*map(self._here, objects))

    def grant(self, *rules):
        """Let `reader` do this here, and nothing else."""
        role = {"apiGroup": RBAC, "kind": "Role", "name": "reader"}
        subjects = [{"apiGroup": RBAC, "kind": "User", "name": "reader"}]
        self.apply(
            manifest(f"{RBAC}/v1", "Role", "reader", rules=list(rules)),
            manifest(f"{RBAC}/v1", "RoleBinding", "reader", roleRef=role, subjects=subjects),
        )

    def instance(self, name="hub", kubeconfig=None, **rest):
        """An entry of the instances file."""
        kubeconfig = str(kubeconfig or self.server.kubeconfig())
        return {"name": name, "kubeconfig": kubeconfig, "namespace": self.namespace, **rest}
