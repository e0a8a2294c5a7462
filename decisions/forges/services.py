"""The services that one plan may ask: those under `generatorServices` in the instances file."""

from collections.abc import Iterable
from typing import TypeVar

from decisions.base.errors import Unknown
from decisions.base.memo import memoized
from decisions.forges.answers import PlanAnswers, RecentAnswers
from decisions.forges.client import Allowance, Remedies, ServiceClient
from decisions.forges.service import ServiceApi
from inventory.argocd.repositories import longest_prefix, without_credentials
from inventory.secrets.credentials import UrlCredential

SECONDS_PER_PLAN = 300
_REMEDIES = Remedies(
    {
        401: "give a valid token under `generatorServices`",
        403: "give the token under `generatorServices` the right to read that",
        404: "check the name, and that the token under `generatorServices` may see it",
    },
    "give `caFile` with its address",
)

Kind = TypeVar("Kind", bound=ServiceApi)


class Services:
    """Make one for each plan, since it keeps every answer. With no arguments, it asks nothing."""

    def __init__(
        self,
        listed: Iterable[UrlCredential] = (),
        allowance: Allowance | None = None,
        recent: RecentAnswers | None = None,
        refusal: str = "",
    ) -> None:
        """`refusal` says why none may be asked, if that is so."""
        self._listed, self._refusal = {each.url: each for each in listed}, refusal
        self._allowance, self._answers = allowance or Allowance(SECONDS_PER_PLAN), PlanAnswers(recent)

    def require_allowed(self) -> None:
        if self._refusal:
            raise Unknown(self._refusal)

    @memoized
    def at(self, kind: type[Kind], address: str) -> Kind:
        """Gives the service at the address that a manifest has. Raises Unknown if it is not listed."""
        self.require_allowed()
        base = without_credentials(kind.base_of(address)).removesuffix("/")
        is_plain = base.startswith(("https://", "http://")) and base.isprintable() and not set(base) & set("?# ")
        listing = longest_prefix(base, self._listed) if is_plain else None
        if listing is None or not (kind.takes_paths_below or longest_prefix(listing, [base])):
            raise Unknown(
                f"it asks {base.partition('?')[0][:200]}, which argoview may not call; list that address with a token "
                "under `generatorServices` in the instances file"
            )
        return kind(ServiceClient(base, self._listed[listing], kind.sign_in, self._allowance, _REMEDIES), self._answers)
