"""Describes what a generator reads, so that a change is matched to ApplicationSets without running them."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from inventory.argocd.repositories import repository_key
from inventory.kube.objects import CONFIG_MAP, SECRET, GroupKind, Object

ANY = "*"  # stands for a name that a matrix fills in, and that can therefore be any

# Tells whether the generator reads any of these objects. It may say yes too often, never too seldom.
Selects = Callable[[list[Object]], bool]


class TokenView(NamedTuple):
    """A list whose content depends on who asks, so that argoview's token may see another than Argo CD's."""

    subject: str  # what is listed
    credential: str  # how the manifest refers to Argo CD's token


@dataclass(frozen=True)
class GeneratorInputs:
    objects: Mapping[GroupKind, Selects] = field(default_factory=dict)
    config_maps: tuple[str, ...] = ()  # by name, or ANY
    # Decision objects are of whichever kind the ConfigMap names, and are matched to cluster secrets by name.
    decisions: Selects | None = None
    repositories: tuple[str, ...] = ()  # by URL, or ANY
    asks_service: bool = False
    views: tuple[TokenView, ...] = ()
    tested_paths: tuple[str, ...] = ()  # whether they exist counts, in any repository that a forge lists

    @property
    def kinds(self) -> set[GroupKind]:
        """The kinds that it reads, apart from that of its decision objects."""
        kinds = set(self.objects)
        if self.config_maps:
            kinds.add(CONFIG_MAP)
        if self.decisions:
            kinds.add(SECRET)
        return kinds

    def reads_config_map(self, names: Collection[str]) -> bool:
        return bool(names) and any(each == ANY or each in names for each in self.config_maps)

    def reads_repository(self, keys: Collection[str]) -> bool:
        """Tells whether it reads one of the repositories with these `repository_key`s."""
        return any(each == ANY or repository_key(each) in keys for each in self.repositories)


def or_any(name: str) -> str:
    """Gives ANY for a name that holds a template tag, and else the name."""
    return ANY if "{{" in name else name
