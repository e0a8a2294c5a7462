"""Gives an `Installation` the environment and the files that the kubelet would give a Pod, since no test runs one."""

from base64 import b64decode

import yaml

from tests.support.manifests import manifest

_MOUNTED = ("/etc/argoview", "/var/lib/argoview", "/tmp/argoview")


def _data_of(cluster, kind, name, namespace):
    reply = cluster.http.get(cluster.address(manifest("v1", kind, name, namespace)))
    data = reply.json()["data"] if reply.ok else {}
    return {key: b64decode(value).decode() for key, value in data.items()} if kind == "Secret" else data


def _files_of(cluster, volume, namespace):
    if "configMap" in volume:
        return _data_of(cluster, "ConfigMap", volume["configMap"]["name"], namespace)
    secrets = [each["secret"] for each in volume.get("projected", {}).get("sources", [])]
    return {
        item["path"]: _data_of(cluster, "Secret", secret["name"], namespace)[item["key"]]
        for secret in secrets
        for item in secret["items"]
    }


def enter_pod(argoview, cluster, workload):
    """The Pod's paths come to lie in the installation's folder, and a kubeconfig has its service account's token."""
    namespace, pod = workload["metadata"]["namespace"], workload["spec"]["template"]["spec"]
    [container], volumes = pod["containers"], {each["name"]: each for each in pod["volumes"]}

    def moved(text):
        for path in _MOUNTED:
            text = text.replace(f" {path}", f" {argoview.folder}{path}")
        return text

    for mount in (each for each in container["volumeMounts"] if "subPath" not in each):
        folder = argoview.folder / mount["mountPath"].lstrip("/")
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in _files_of(cluster, volumes[mount["name"]], namespace).items():
            (folder / name).write_text(moved(text))
    for source in container["envFrom"]:
        [(key, reference)] = source.items()
        data = _data_of(cluster, "Secret" if key == "secretRef" else "ConfigMap", reference["name"], namespace)
        argoview.env |= {name: moved(f" {value}")[1:] for name, value in data.items()}

    account = cluster.address(manifest("v1", "ServiceAccount", pod["serviceAccountName"], namespace))
    token = cluster.http.post(f"{account}/token", json={}).json()["status"]["token"]
    file = argoview.folder / "etc/argoview/instances.yaml"
    config = yaml.safe_load(file.read_text())
    assert config["instances"][0].pop("inCluster")
    config["instances"][0]["kubeconfig"] = str(cluster.kubeconfig(credentials={"token": token}))
    file.write_text(yaml.safe_dump(config))
    return token
