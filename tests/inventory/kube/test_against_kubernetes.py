"""Scalars and selectors, judged by the real kubectl and API server."""

import json
import random
import subprocess

from inventory.formats.yaml_reader import load_yaml
from inventory.kube.selectors import SelectorError, parse_selector
from tests.support.manifests import manifest
from tests.support.processes import program

KNOWN = [
    "y",
    "Y",
    "n",
    "yes",
    "NO",
    "on",
    "Off",
    "~",
    "null",
    "2026-01-31",
    "1:30",
    "1e3",
    "0o17",
    "017",
    "08",
    "0x1F",
    "0b11",
    "1_000",
    "=",
    "1.0",
    "1.10",
    ".5",
    "5.",
    "+1",
    "-0",
    "1e",
    "0x",
    "v1",
]


def test_scalars_and_keys_read_as_kubectl_reads_them():
    rng = random.Random(0)
    made_up = ("".join(rng.choices("0011789._+-exobE", k=rng.randint(2, 5))) for _ in range(1500))
    words = [*KNOWN, *(word for word in made_up if not word.startswith(("--", "...")))]
    keys = [word for word in words if word not in ("~", "null")]
    text = "apiVersion: example.com/v1\nkind: Words\nmetadata: {name: a}\nspec:\n"
    text += "".join(f"- value: {word}\n" for word in words) + "".join(f"- {word}: key\n" for word in keys)
    command = [program("kubectl"), "label", "--local", "-f", "-", "-o", "json", "a=b"]

    theirs = subprocess.run(
        command, input=text, capture_output=True, text=True, check=True, env={"KUBECONFIG": "/dev/null"}
    )

    pairs = zip([*words, *keys], load_yaml(text)["spec"], json.loads(theirs.stdout)["spec"], strict=True)
    assert [each for each in pairs if each[1] != each[2]] == []


def test_selectors_match_and_fail_as_the_api_servers_do(hub):
    labels = {"a": {}, "b": {"env": "prod"}, "c": {"env": "", "n": "5"}, "d": {"env": "in", "x.io/n": "7", "n": "9"}}
    objects = [manifest("v1", "ConfigMap", name, hub.namespace, each) for name, each in labels.items()]
    hub.apply(*objects)
    rng, address = random.Random(0), hub.server.address(objects[0]).rpartition("/")[0]
    terms = [
        "env",
        "!env",
        "env=prod",
        "env==in",
        "env!=prod",
        "env=",
        "env in (prod,)",
        "env notin (in, prod)",
        "n>5",
        "x.io/n<8",
    ]
    signs = ["env", "n", "prod", "in", "notin", "=", "!=", "!", "(", ")", ",", " ", " ", ">", "5", "-"]

    for _ in range(400):
        text = ", ".join(rng.sample(terms, rng.randint(1, 2)))
        for _ in range(rng.randint(0, 2)):
            at = rng.randint(0, len(text))
            text = text[:at] + rng.choice(signs) + text[at + rng.randint(0, 2) :]
        reply = hub.server.http.get(address, params={"labelSelector": text})
        theirs = [item["metadata"]["name"] for item in reply.json()["items"]] if reply.ok else None
        try:
            ours = [name for name, each in labels.items() if parse_selector(text).matches(each)]
        except SelectorError:
            ours = None
        # Releases differ on `(a,,)`.
        assert ours == theirs or ",," in text.replace(" ", ""), text
