"""Generates ApplicationSets, and records what Argo CD's own generators and renderer make of them.

    python -m tests.decisions.appset.record PROGRAM [CORPUS]

A clone alone cannot run this. PROGRAM is a Go program that is not in this repository: it calls Argo CD's
`GenerateApplications` with a fake Kubernetes client and a local repository, so it has to be written against, and built
with, the source of the Argo CD version in question (37ee009 for the present answers). It reads
`{"objects", "appsets", "repo", "newGlobbing"}` on standard input and writes
`{"results": [{"applications"} or {"error"} or {"external"}], "seconds"}`.

CORPUS is a folder of other projects' sample manifests, with Argo CD's under `argocd/`. They are not ours to ship, so
only digests are kept. Without it, corpus_answers.json stays as it is.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.decisions.appset import world
from tests.support.manifests import ARGO, REPO, manifest

HERE = Path(__file__).parent
FLAT_KEYS = """
    name server env env env nameNormalized project path path.basename path[0] path.filename path.basenameNormalized
    values.size values.tag metadata.labels.env metadata.annotations.owner team.name tags.1 big clusterName weight
    p.path.basename on none date missing
""".split()
GO_TAGS = [
    *(
        f".{key}"
        for key in [
            "name",
            "server",
            "env",
            "env",
            "nameNormalized",
            "values",
            "values.size",
            "values.tag",
            "big",
            "tags",
            "on",
            "path",
        ]
    ),
    *(".path.basename", ".p.path.path", ".metadata.labels.env", ".team.name", ".clusterName", ".weight", ".missing"),
    *("toJson .", "toJson .", "toYaml .values", "typeOf .values", 'dig "team" "name" "none" .', "len ."),
    *('.env | default "x" | upper', "if .on}}y{{else}}n{{end", "range $k, $v := .values}}{{$k}}{{end"),
]
PATHS = """
    apps/* apps/*/* * apps/cart apps/[a-c]* */*/* apps/ ** apps/?art envs/* nothing
""".split()
FILE_PATHS = """
    apps/*/config.json apps/**/config.json **/*.json *.json envs/*.yaml envs/**/*.yaml envs/list.yaml top.yaml envs
    apps/{cart,x}/config.json apps/cart/*.json broken/* ./top.yaml none
""".split()


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.go = False

    def maybe(self, chance, **fields):
        return fields if self.random.random() < chance else {}

    def tag(self):
        return "{{" + self.pick(["", " "]) + self.pick(GO_TAGS if self.go else FLAT_KEYS) + "}}"

    def text(self):
        return self.pick(["plain", self.tag(), self.tag(), f"{self.tag()}-{self.tag()}"])

    def element(self):
        odd = [1, True, None, {"name": "x", "n": 2}, ["a"], 1000000, ""]
        chance = 0.4 if self.go else 0.02
        return {
            "env": self.pick(["prod", "dev", "qa"]),
            **self.maybe(0.5, name=self.pick(["east", "lab", "zz"])),
            **self.maybe(0.4, values={self.pick(["size", "tag"]): self.pick(["1", "v2", ""])}),
            **self.maybe(chance, **{self.pick(["team", "on", "big", "values"]): self.pick(odd)}),
        }

    def selector(self, keys):
        key, value = self.pick(keys), self.pick(["prod", "dev", "east", "1", "false"])
        operator = self.pick(["In", "NotIn", "Exists", "DoesNotExist"])
        expression = {"key": key, "operator": operator, **self.maybe(operator.endswith("In"), values=[value, "qa"])}
        return self.pick([{"matchLabels": {key: value}}, {"matchExpressions": [expression]}, {}])

    def paths(self, patterns):
        return [{"path": self.pick(patterns), **self.maybe(0.5 * at, exclude=True)} for at in range(self.pick([1, 2]))]

    def terminal(self, is_second):
        values = self.maybe(0.3, values={"size": self.text(), "tag": "t"})
        kind = self.pick(["list", "list", "list", "clusters", "clusters", "git", "git", "clusterDecisionResource"])
        if kind == "list":
            elements = [self.element() for _ in range(self.pick([0, 1, 2, 2, 3]))]
            elements += [{}] * (self.random.random() < 0.05) + [{"own": self.text()}] * is_second
            documents = ["- {env: y, big: 1000000}", "- own: '" + self.tag().replace("'", "") + "'", "a: b", "[null]"]
            return {kind: {"elements": elements, **self.maybe(0.15, elementsYaml=self.pick(documents))}}
        if kind == "clusters":
            selector = self.selector(["env", "tier", "a.io/b"])
            if is_second and self.random.random() < 0.4:
                selector = {"matchLabels": {"env": "{{.env}}" if self.go else "{{env}}"}}
            only_one = {"selector": {"matchLabels": {"env": "dev"}}, "flatList": True}
            return {kind: {"selector": selector, **values, **self.maybe(0.05, **only_one)}}
        if kind == "git":
            paths = self.pick([{"directories": self.paths(PATHS)}, {"files": self.paths(FILE_PATHS)}])
            return {
                kind: {"repoURL": REPO, "revision": "HEAD", **paths, **values, **self.maybe(0.3, pathParamPrefix="p")}
            }
        by_label = {"labelSelector": {"matchLabels": {f"{world.OCM}/placement": "app-placement"}}}
        reference = self.pick(["ocm-placement"] * 9 + ["no-match-key", "singular", "none"])
        return {kind: {"configMapRef": reference, **self.pick([by_label, {"name": "guests"}]), **values}}

    def generator(self, depth, is_second=False):
        kind = (
            self.pick(["matrix", "merge", "", ""] if depth == 2 else ["matrix", "merge", *[""] * 10]) if depth else ""
        )
        if kind:
            count = 2 if kind == "matrix" else self.pick([2, 2, 3])
            children = [self.generator(depth - 1, kind == "matrix" and at == 1) for at in range(count)]
            keys = self.pick([["env"], ["name"], ["name", "env"], ["server"], ["path"], ["values.size", "name"]])
            found = {kind: {"generators": children, **self.maybe(kind == "merge", mergeKeys=keys)}}
        else:
            found = self.terminal(is_second)
        if depth == 2 and self.random.random() < 0.15:
            own = {"project": "", "destination": {"namespace": "own"}, "source": {"repoURL": "", "path": self.text()}}
            next(iter(found.values()))["template"] = {"metadata": {"labels": {"a": "own", "b": ""}}, "spec": own}
        return found | self.maybe(0.15, selector=self.selector(["env", "name", "values.size", "metadata.labels.env"]))

    def patch(self):
        return self.pick(
            [
                f"metadata:\n  labels:\n    a: null\n    c: '{self.tag()}'",
                "metadata: {finalizers: [one, two], namespace: elsewhere}",
                "spec: {project: other, source: {helm: {valueFiles: [b], parameters: null}}}",
                "spec:\n  syncPolicy:\n    automated: {prune: true}\n  revisionHistoryLimit: 0",
                '{"spec": {"source": {"helm": {"valuesObject": {"new": {"x": 1}}}}}}',
                "spec: {source: null, sources: [{repoURL: a, ref: b}], unknown: 1}",
                "spec: {source: {$patch: replace, repoURL: x}}",
                f"spec:\n  revisionHistoryLimit: {self.tag()}",
                "",
            ]
        )

    def appset(self):
        self.go = self.random.random() < 0.5
        helm = {
            "valueFiles": [self.text()],
            "parameters": [{"name": "p", "value": self.text()}],
            **self.maybe(0.5, valuesObject={"k": [self.text(), 1, 1.5, {"none": None}], "big": 10**7, "on": False}),
        }
        kustomize = {"replicas": [{"name": "web", "count": self.pick([2, "3", self.tag()])}], "images": [self.text()]}
        source = {"repoURL": REPO, "path": self.text(), **self.pick([{"helm": helm}, {"kustomize": kustomize}, {}])}
        metadata = {
            "name": self.text(),
            **self.maybe(0.4, labels={"a": self.text(), f"k{self.text()}": "v"}),
            **self.maybe(0.1, finalizers=["two", "mine"]),
        }
        spec = {
            "project": self.pick(["default", "default", "default", "{{.env}}" if self.go else "{{env}}", "absent"]),
            "source": source,
            "destination": {"server": self.text(), "namespace": self.text()},
            **self.maybe(0.3, syncPolicy=self.pick([{}, {"automated": {}}, {"automated": {"prune": False}}])),
        }
        options = self.pick([["missingkey=error"], ["missingkey=zero"]])
        whole = {
            "goTemplate": self.go,
            "generators": [self.generator(2) for _ in range(self.pick([1, 1, 1, 2]))],
            "template": {"metadata": metadata, "spec": spec},
            **self.maybe(0.1, goTemplateOptions=options),
            **self.maybe(0.2, templatePatch=self.patch()),
            **self.maybe(0.1, syncPolicy={"preserveResourcesOnDeletion": True}),
        }
        return manifest(ARGO, "ApplicationSet", "set", spec=whole)


def argo_results(program, appsets, folder, new_globbing=False):
    """`folder` must be a git work tree, since Argo CD lists files with `git ls-files`."""
    for command in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    asked = {"objects": world.OBJECTS, "appsets": appsets, "repo": str(folder), "newGlobbing": new_globbing}
    done = subprocess.run([program], input=json.dumps(asked).encode(), capture_output=True, check=True)
    return json.loads(done.stdout)["results"]


def answer_of(result):
    return (
        "error"
        if "error" in result
        else "external"
        if "external" in result
        else world.digest(result["applications"] or [])
    )


def _answerable(appset):
    """Argo CD's reference manifest has every generator, and fails before any of them would call a service."""
    generators = appset["spec"]["generators"]
    return {**appset, "spec": {**appset["spec"], "generators": generators[:1]}} if len(generators) > 8 else appset


def main(program, corpus=None):
    generator = Generator(seed=1)
    with tempfile.TemporaryDirectory() as scratch, (HERE / "argo_answers.jsonl").open("w") as output:
        folder = world.write_repository(Path(scratch))
        for new_globbing in (False, True):
            appsets = [generator.appset() for _ in range(300)]
            for appset, result in zip(appsets, argo_results(program, appsets, folder, new_globbing), strict=True):
                print(json.dumps([answer_of(result), new_globbing, appset["spec"]], separators=",:"), file=output)
    if corpus:
        appsets = world.corpus_appsets(Path(corpus))
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(shutil.copytree(Path(corpus, "argocd"), Path(scratch, "repository")))
            answers = map(answer_of, argo_results(program, list(map(_answerable, appsets.values())), folder))
        (HERE / "corpus_answers.json").write_text(json.dumps(dict(zip(appsets, answers, strict=True)), indent=0) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
