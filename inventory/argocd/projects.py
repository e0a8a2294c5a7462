"""What an AppProject permits. Each check gives the reason for a refusal, or "" if there is none.

`inventory.projects.violations.new_violations` applies these rules to a fleet, for a what-if.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from inventory.argocd.clusters import RegisteredCluster
from inventory.argocd.glob import glob_matches, matches_any_namespace_pattern, path_matches
from inventory.argocd.repositories import as_project_rule_text
from inventory.formats.documents import InputError
from inventory.formats.yaml_reader import load_yaml
from inventory.kube.objects import GroupKind, Object, labels_of, list_at, map_at, text_at
from inventory.kube.selectors import SelectorError, from_label_selector

KIND_LISTS = (
    "clusterResourceWhitelist",
    "clusterResourceBlacklist",
    "namespaceResourceWhitelist",
    "namespaceResourceBlacklist",
)
_INHERITED = (*KIND_LISTS, "sourceRepos", "destinations")


def _fits(pattern: str, text: str, separators: str = "") -> bool:
    if pattern.startswith("!"):
        return not glob_matches(pattern[1:], text, separators)
    return pattern == "*" or glob_matches(pattern, text, separators)


def names_kind(entry: Object, kind: GroupKind, name: str | None) -> bool:
    """Whether an entry of a list of kinds covers an object. With no name, the entry's `name` is ignored."""
    if not (path_matches(text_at(entry, "kind"), kind.kind) and path_matches(text_at(entry, "group"), kind.group)):
        return False
    return name is None or not text_at(entry, "name") or path_matches(entry["name"], name)


@dataclass(frozen=True)
class ProjectRules:
    name: str
    spec: Object  # with what it inherits from global projects

    @classmethod
    def of(cls, project: Object, projects: Mapping[str, Object], settings: Mapping[str, str]) -> "ProjectRules":
        """`projects` are the instance's, by name; `settings` is the data of argocd-cm."""
        spec = dict(map_at(project, "spec"))
        for parent in _global_projects(project, projects, settings):
            for key in _INHERITED:
                if inherited := list_at(parent, "spec", key):
                    spec[key] = [*list_at(spec, key), *inherited]
        return cls(project["metadata"]["name"], spec)

    def refuses_kind(self, kind: GroupKind, name: str | None, namespaced: bool) -> str:
        """With no name, only what holds for every name counts against the kind."""
        scope, named = ("namespace", None) if namespaced else ("cluster", name)
        allowing, denying = f"{scope}ResourceWhitelist", f"{scope}ResourceBlacklist"
        denied = [each for each in list_at(self.spec, denying) if name is not None or not text_at(each, "name")]
        if any(names_kind(entry, kind, named) for entry in denied):
            return f"{kind} is denied by `{denying}` of project {self.name}"
        allows_all = namespaced and self.spec.get(allowing) is None
        if allows_all or any(names_kind(entry, kind, named) for entry in list_at(self.spec, allowing)):
            return ""
        only_the_name = any(names_kind(entry, kind, None) for entry in list_at(self.spec, allowing))
        return f"{kind}{f' named `{name}`' if only_the_name else ''} is not in `{allowing}` of project {self.name}"

    def refuses_repo(self, url: str) -> str:
        fitting = False
        for written in list_at(self.spec, "sourceRepos"):
            negation = "!" if written.startswith("!") else ""
            if _fits(negation + as_project_rule_text(written.removeprefix("!")), as_project_rule_text(url), "/"):
                fitting = True
            elif negation:
                return f"the repository {url} is denied by `{written}` in `sourceRepos` of project {self.name}"
        return "" if fitting else f"the repository {url} is not in `sourceRepos` of project {self.name}"

    def refuses_destination(
        self, cluster: RegisteredCluster, namespace: str, registered: Sequence[RegisteredCluster]
    ) -> str:
        place = f"namespace `{namespace}` on {cluster.name or cluster.server}"
        verdicts = {_destination_verdict(entry, cluster, namespace) for entry in list_at(self.spec, "destinations")}
        if False in verdicts:
            return f"{place} is denied by a `!` entry in `destinations` of project {self.name}"
        if True not in verdicts:
            return f"{place} is not in `destinations` of project {self.name}"
        own = (each for each in registered if each.project == self.name)
        if self.spec.get("permitOnlyProjectScopedClusters") is True and not any(
            each.name == cluster.name or each.server == cluster.server for each in own
        ):
            return f"project {self.name} permits only its own clusters, and {cluster.name or cluster.server} is none"
        return ""

    def refuses_app_namespace(self, namespace: str, own_namespace: str) -> str:
        patterns = list_at(self.spec, "sourceNamespaces")
        if namespace == own_namespace or matches_any_namespace_pattern(patterns, namespace):
            return ""
        return f"the Application's namespace `{namespace}` is not in `sourceNamespaces` of project {self.name}"


def _destination_verdict(entry: Object, cluster: RegisteredCluster, namespace: str) -> bool | None:
    """True allows, False vetoes, None says nothing."""
    values = {"name": cluster.name, "server": cluster.server, "namespace": namespace}
    fit = {key for key, value in values.items() if (value or key == "namespace") and _fits(text_at(entry, key), value)}
    if "namespace" in fit and len(fit) > 1:
        return True
    hit = {key for key in values if key not in fit and text_at(entry, key).startswith("!")}
    vetoes = "name" in hit or ("server" in hit and "namespace" in fit) or ("namespace" in hit and "server" in fit)
    return False if vetoes else None


def _global_projects(project: Object, projects: Mapping[str, Object], settings: Mapping[str, str]) -> Iterator[Object]:
    """Argo CD stops at the first entry with a bad selector, or one that matches and names no project."""
    try:
        entries = load_yaml(settings.get("globalProjects", ""))
        for entry in entries if isinstance(entries, list) else ():
            name = text_at(entry, "projectName")
            if name == project["metadata"]["name"]:
                continue
            if from_label_selector(map_at(entry, "labelSelector")).matches(labels_of(project)):
                if name not in projects:
                    return
                yield projects[name]
    except (InputError, SelectorError):
        return
