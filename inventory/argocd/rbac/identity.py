"""A user and their groups, as RBAC sees them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from inventory.kube.objects import text_at

# Among an identity's claims: the prefix of those that only UserInfo gave, and a mark that sign-in adds.
FROM_USERINFO = "userinfo:"
GROUPS_LEFT_OUT = "argoview:groups-left-out"


@dataclass(frozen=True)
class Identity:
    user: str
    groups: tuple[str, ...] = ()  # count on every instance: from a proxy or a token
    claims: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each instance's `scopes` picks its groups from these

    @classmethod
    def from_claims(cls, claims: Mapping[str, Any]) -> "Identity":
        texts = {name: [value] if isinstance(value, str) else value for name, value in claims.items()}
        return cls(
            user=text_at(dict(claims), "federated_claims", "user_id") or text_at(dict(claims), "sub"),
            claims=tuple(
                (name, tuple(each for each in values if isinstance(each, str)))
                for name, values in sorted(texts.items())
                if isinstance(values, list)
            ),
        )

    @property
    def by_subject(self) -> "Identity":
        """The same person as Argo CD 2 names them: by the claim `sub`, if they signed in with one."""
        return replace(self, user=next(iter(dict(self.claims).get("sub", ())), self.user))

    def with_userinfo(self, is_used: bool | None) -> "Identity":
        """The same person for an instance that takes its groups from UserInfo, does not, or is not known to."""
        claims = dict(self.claims)
        more = {name.removeprefix(FROM_USERINFO): each for name, each in self.claims if name.startswith(FROM_USERINFO)}
        if more and is_used:
            claims["groups"] = more.get("groups", ())
        elif is_used is None and "groups" not in claims:
            claims = more | claims
        return replace(self, claims=tuple(claims.items()))

    @property
    def lacks_groups(self) -> bool:
        """Whether the provider left the groups out of the token for being too many."""
        return GROUPS_LEFT_OUT in dict(self.claims)

    def groups_under(self, scopes: Iterable[str]) -> tuple[str, ...]:
        """Returns the user's groups in an instance whose RBAC `scopes` are these claims."""
        claims = dict(self.claims)
        return tuple(dict.fromkeys([*self.groups, *(group for scope in scopes for group in claims.get(scope, ()))]))
