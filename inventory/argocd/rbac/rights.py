"""What one identity may get under one policy, and why.

Argo CD tries the default role, the user and each group separately. One of them passes if, with the roles it
inherits, it has an allow and no deny; and any that passes grants.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from inventory.argocd.rbac.identity import Identity
from inventory.argocd.rbac.lines import BUILT_IN, Line, Lines, Link, Rule
from inventory.argocd.rbac.patterns import any_of, is_readable, pattern_matches
from inventory.argocd.rbac.policy import READ_RESOURCES, Policy

ACTION = "get"
MAX_ROLE_DEPTH = 10  # Casbin follows no more links
_NONE = Lines()
_RESERVED = "the name is one of Argo CD's own, and ARGOVIEW_TRUST_RESERVED_NAMES is off"
_NO_LINK = "a group counts only if a `g` line starts with it"

Test = Callable[[str], bool]


def app_object(argocd_namespace: str, project: str, namespace: str, name: str) -> str:
    """Returns the name that policy lines use for an Application or ApplicationSet."""
    return f"{project}/{name}" if namespace in ("", argocd_namespace) else f"{project}/{namespace}/{name}"


def cluster_object(project: str, server: str) -> str:
    """Returns the name that policy lines use for a cluster or repository."""
    return f"{project}/{server}" if project else server


@dataclass(frozen=True)
class Attempt:
    """The result of checking one subject: the default role, the user or one group."""

    subject: str
    kind: str  # "default role", "user", "group" or "everyone"
    skipped: str = ""  # why it is not tried
    allows: list[Line] = field(default_factory=list)
    denies: list[Line] = field(default_factory=list)
    unreadable: list[Line] = field(default_factory=list)  # these fail the subject too
    ignored: list[Line] = field(default_factory=list)  # allows whose meaning in Argo CD we cannot tell
    links: list[Line] = field(default_factory=list)  # through which it inherits the lines above

    @property
    def passes(self) -> bool:
        return bool(self.allows) and not (self.skipped or self.denies or self.unreadable)


@dataclass(frozen=True)
class Explanation:
    attempts: list[Attempt]

    @property
    def allowed(self) -> bool:
        return any(attempt.passes for attempt in self.attempts)


class _Subject(NamedTuple):
    name: str
    kind: str
    project: Lines | None  # the AppProject's lines, where they count
    skipped: str = ""


class _RulesByEffect(NamedTuple):
    """The rules about `get` on one resource."""

    allows: list[Rule]
    denies: list[Rule]
    unreadable: list[Rule]
    ignored: list[Rule]


class _Patterns(NamedTuple):
    """One subject's allow and deny patterns.

    Each list has the instance's patterns and then the project's. Keeping them apart lets all projects share the
    compiled form of the first.
    """

    allows: list[frozenset[str]]
    denies: list[frozenset[str]]


class Rights:
    """Decides what one identity may get under one policy."""

    def __init__(self, policy: Policy, identity: Identity, trust_reserved_names: bool = False) -> None:
        """Reserved names (`admin`, `role:…`, `proj:…`) get their special rights only with `trust_reserved_names`."""
        self.policy = policy
        self.user = identity.user
        self.groups = identity.groups_under(policy.scopes)
        self.trusts_reserved = trust_reserved_names
        self._tests: dict[tuple[str, str | None], Test] = {}
        self._rules_by_effect: dict[tuple[Lines, str, str], _RulesByEffect] = {}
        self._inherited: dict[_Subject, list[str]] = {}
        self._patterns_of: dict[tuple[_Subject, str], _Patterns] = {}

    def may_get(self, resource: str, name: str) -> bool:
        key = (resource, self._project_of(resource, name))
        if key not in self._tests:
            self._tests[key] = self._build_test(*key)
        return self._tests[key](name)

    def may_get_all(self, resource: str) -> bool:
        """Whether one of the viewer's subjects has a rule for every name, and none that denies a name."""
        everything = {".*", "^.*$", ".+"} if self.policy.is_regex else {"*", "**"}
        found = (self._patterns(subject, resource) for subject in self._subjects(None))
        return any(everything & each.allows[0] and not each.denies[0] for each in found)

    def explain(self, resource: str, name: str) -> Explanation:
        """Lists the policy lines that grant or deny an object, without revealing whether it exists."""

        def matching(rules: Iterable[Rule]) -> list[Rule]:
            return [rule for rule in rules if pattern_matches(rule.object, name, self.policy.is_regex)]

        attempts: dict[tuple[str, str], Attempt] = {}
        for subject in self._subjects(self._project_of(resource, name)):
            roles, granting = self._roles(subject), self._roles(subject, to_grant=True)
            parts = [part for lines in self._layers(subject) for part in self._rules(lines, roles, resource)]
            found = (
                matching(rule for part in parts for rule in part.allows if rule.subject in granting),
                matching(rule for part in parts for rule in part.denies),
                [rule for part in parts for rule in part.unreadable],
                [rule for part in parts for rule in part.ignored],
            )
            links = dict.fromkeys(
                line for rules in found for rule in rules for line in _inheritance_path(roles, rule.subject)
            )
            allows, denies, unreadable, ignored = ([rule.line for rule in rules] for rules in found)
            attempt = Attempt(
                subject.name, subject.kind, subject.skipped, allows, denies, unreadable, ignored, list(links)
            )
            earlier = attempts.get((subject.name, subject.kind))
            if not (earlier and earlier.passes) and (subject.kind != "everyone" or any(found)):
                attempts[subject.name, subject.kind] = attempt
        return Explanation(list(attempts.values()))

    @cached_property
    def doubtful_lines(self) -> list[Line]:
        """The viewer's lines with a glob whose result is unknown. They may hide more than Argo CD does."""
        if not self.policy.has_doubtful_globs:
            return []
        parts = (
            part
            for project in (None, *self.policy.projects)
            for subject in self._subjects(project)
            for lines in ([] if subject.skipped else self._layers(subject))
            for resource in READ_RESOURCES
            for part in self._rules(lines, self._roles(subject), resource)
        )
        return list(dict.fromkeys(rule.line for part in parts for rule in (*part.unreadable, *part.ignored)))

    def _project_of(self, resource: str, name: str) -> str | None:
        project, slash, _ = (name, "/", "") if resource == "projects" else name.partition("/")
        return project if slash and project in self.policy.projects else None

    def _layers(self, subject: _Subject) -> list[Lines]:
        return [self.policy.lines, subject.project] if subject.project else [self.policy.lines]

    def _links(self, subject: _Subject, member: str, to_grant: bool) -> list[Link]:
        links = [link for lines in self._layers(subject) for link in lines.links.get(member, ())]
        if to_grant and member == subject.name and subject.kind in ("user", "group") and not self.trusts_reserved:
            return [link for link in links if link.line.source != BUILT_IN]
        return links

    def _subjects(self, project: str | None) -> Iterator[_Subject]:
        if self.policy.error:
            return
        lines = None if project is None else self.policy.projects[project]
        default = self.policy.default_role
        if default:
            yield _Subject(default, "default role", None)
        yield _Subject("", "everyone", None)
        token_of = self.user.split(":")[1] if self.user.startswith("proj:") and self.user.count(":") == 2 else None
        is_token = project is not None and token_of is not None
        if is_token and token_of != project:
            return
        if default and lines:
            yield _Subject(default, "default role", lines)
        for name, kind in [(self.user, "user"), *((group, "group") for group in self.groups if not is_token)]:
            subject = _Subject(name, kind, lines)
            if not self.trusts_reserved and name.startswith(("role:", "proj:")):
                subject = subject._replace(skipped=_RESERVED)
            elif kind == "group" and not self._links(subject, name, to_grant=True):
                is_built_in = self._links(subject, name, to_grant=False)
                subject = subject._replace(skipped=_RESERVED if is_built_in else _NO_LINK)
            yield subject

    def _roles(self, subject: _Subject, to_grant: bool = False) -> dict[str, Link | None]:
        """The subject and the roles it inherits, each with the link that leads to it.

        Someone who is merely called `admin` is granted nothing by the built-in link, but is still denied by it.
        """
        roles: dict[str, Link | None] = {subject.name: None}
        frontier = [subject.name]
        for _ in range(MAX_ROLE_DEPTH):
            reached = {link.role: link for name in frontier for link in self._links(subject, name, to_grant)}
            frontier = [role for role in reached if role not in roles]
            roles.update((role, reached[role]) for role in frontier)
        return roles

    def _rules(self, lines: Lines, roles: Iterable[str], resource: str) -> Iterator[_RulesByEffect]:
        for role in roles:
            if role in lines.rules:
                key = (lines, role, resource)
                if key not in self._rules_by_effect:
                    self._rules_by_effect[key] = _split_by_effect(lines.rules[role], resource, self.policy.is_regex)
                yield self._rules_by_effect[key]

    def _build_test(self, resource: str, project: str | None) -> Test:
        subjects = [self._without_unused_project(subject) for subject in self._subjects(project)]
        if project is not None and not self.user.startswith("proj:") and not any(each.project for each in subjects):
            if (resource, None) not in self._tests:
                self._tests[resource, None] = self._build_test(resource, None)
            return self._tests[resource, None]
        candidates = [found for subject in subjects if any((found := self._patterns(subject, resource)).allows)]

        def either(pattern_sets: Iterable[frozenset[str]]) -> Test:
            tests = [any_of(patterns, self.policy.is_regex) for patterns in pattern_sets if patterns]
            return tests[0] if len(tests) == 1 else lambda name: any(test(name) for test in tests)

        # Most names match no deny. Then any subject's allow is enough, and subjects need not be tested one by one.
        allowed = either(frozenset().union(*same) for same in zip(*(each.allows for each in candidates), strict=True))
        denied = either(frozenset().union(*same) for same in zip(*(each.denies for each in candidates), strict=True))
        by_subject = cache(lambda: [(either(each.denies), either(each.allows)) for each in candidates])
        return lambda name: (
            allowed(name)
            and (not denied(name) or any(allows(name) and not denies(name) for denies, allows in by_subject()))
        )

    def _without_unused_project(self, subject: _Subject) -> _Subject:
        """Drops the project's lines if they do not mention the subject, so projects can share a result."""
        plain, lines = subject._replace(project=None), subject.project
        if plain not in self._inherited:
            self._inherited[plain] = list(self._roles(plain))
        is_named = lines and any(role in lines.rules or role in lines.links for role in self._inherited[plain])
        return subject if is_named else plain

    def _patterns(self, subject: _Subject, resource: str) -> _Patterns:
        if (subject, resource) not in self._patterns_of:
            roles, granting = {} if subject.skipped else self._roles(subject), self._roles(subject, to_grant=True)
            layers = [
                list(self._rules(lines, roles, resource)) for lines in (self.policy.lines, subject.project or _NONE)
            ]
            if any(part.unreadable for parts in layers for part in parts):
                granting = {}
            self._patterns_of[subject, resource] = _Patterns(
                [
                    frozenset(r.object for part in parts for r in part.allows if r.subject in granting)
                    for parts in layers
                ],
                [frozenset(r.object for part in parts for r in part.denies) for parts in layers],
            )
        return self._patterns_of[subject, resource]


def _inheritance_path(roles: dict[str, Link | None], role: str) -> list[Line]:
    link = roles[role]
    return [*_inheritance_path(roles, link.member), link.line] if link else []


def _split_by_effect(rules: Iterable[Rule], resource: str, is_regex: bool) -> _RulesByEffect:
    found = _RulesByEffect([], [], [], [])
    for rule in rules:
        for pattern, text in ((rule.resource, resource), (rule.action, ACTION), (rule.object, None)):
            if not is_readable(pattern, is_regex):
                # Argo CD fails the subject at an invalid regex. A glob we cannot read may deny, but never allows.
                if is_regex or rule.effect == "deny":
                    found.unreadable.append(rule)
                elif rule.effect == "allow":
                    found.ignored.append(rule)
                break
            if text is not None and not pattern_matches(pattern, text, is_regex):
                break
        else:
            if rule.effect in ("allow", "deny"):
                (found.allows if rule.effect == "allow" else found.denies).append(rule)
    return found
