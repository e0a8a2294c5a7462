"""One instance's RBAC settings."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from inventory.argocd.rbac.lines import BUILT_IN, InvalidPolicy, Lines
from inventory.argocd.rbac.patterns import is_readable
from inventory.formats.yaml_reader import load_yaml
from inventory.kube.objects import Object, list_at, object_name, text_at

DEFAULT_SCOPES = ("groups",)
MAIN_KEY = "policy.csv"

# Argo CD's built-in lines for `get`. In regex mode `*` is invalid, so they disable their role, as in Argo CD.
_READ_ONLY = {"applications": "*/*", "applicationsets": "*/*", "clusters": "*", "projects": "*", "repositories": "*"}
READ_RESOURCES = tuple(_READ_ONLY)
_BUILT_IN_TEXT = "\n".join(
    [
        *(f"p, role:readonly, {resource}, get, {pattern}, allow" for resource, pattern in _READ_ONLY.items()),
        "g, role:admin, role:readonly",
        "g, admin, role:admin",
    ]
)


@dataclass(frozen=True, eq=False)
class Policy:
    lines: Lines = field(default_factory=Lines)
    default_role: str = ""
    is_regex: bool = False
    scopes: tuple[str, ...] = DEFAULT_SCOPES
    projects: Mapping[str, Lines] = field(default_factory=dict)  # every AppProject, with its roles' lines
    error: str = ""  # if set, nobody may get anything

    @cached_property
    def has_doubtful_globs(self) -> bool:
        rules = (
            rule for lines in (self.lines, *self.projects.values()) for own in lines.rules.values() for rule in own
        )
        patterns = (pattern for rule in rules for pattern in (rule.resource, rule.action, rule.object))
        return not self.is_regex and not all(is_readable(pattern, False) for pattern in patterns)

    @classmethod
    def read(cls, data: Mapping[str, str], projects: Iterable[Object] = ()) -> "Policy":
        """Parses the data of argocd-rbac-cm, which is empty if that ConfigMap is missing, and the projects' roles."""
        extra_keys = sorted(
            key for key in data if key.startswith("policy.") and key.endswith(".csv") and key != MAIN_KEY
        )
        try:
            lines = Lines([(BUILT_IN, _BUILT_IN_TEXT), *((key, data.get(key, "")) for key in (MAIN_KEY, *extra_keys))])
            scopes = _read_scopes(data.get("scopes", ""))
        except InvalidPolicy as problem:
            return cls(error=f"argocd-rbac-cm is invalid ({problem})")
        project_lines = {}
        for project in projects:
            name = object_name(project).name
            try:
                project_lines[name] = Lines(_role_texts(name, list_at(project, "spec", "roles")))
            except InvalidPolicy:
                project_lines[name] = Lines()  # Argo CD drops them, and keeps the instance's
        is_regex = data.get("policy.matchMode") == "regex"
        return cls(lines, data.get("policy.default", ""), is_regex, scopes, project_lines)


def _read_scopes(text: str) -> tuple[str, ...]:
    if not text:
        return DEFAULT_SCOPES
    try:
        scopes = load_yaml(text)
    except ValueError:
        scopes = False
    if scopes is None:
        return ()
    if not isinstance(scopes, list) or any(isinstance(each, list | dict) for each in scopes):
        raise InvalidPolicy("scopes: it must be a YAML list such as [groups, email]")
    return tuple(map(str, scopes))


def _role_texts(project: str, roles: Iterable[Object]) -> Iterator[tuple[str, str]]:
    for role in roles:
        name = text_at(role, "name")
        subject = f"proj:{project}:{name}"
        lines = [
            *map(str, list_at(role, "policies")),
            f"p, {subject}, projects, get, {project}, allow",
            *(f"g, {group}, {subject}" for group in list_at(role, "groups")),
        ]
        yield f"AppProject {project}, role {name}", "\n".join(lines)
