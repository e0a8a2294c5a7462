"""The registry of checks. What a check reads decides how it is registered, and so when it runs again."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from inventory.argocd.finding import Finding
from inventory.index.instances import InstanceView
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection

# The findings of so many viewers are kept. Those of another are worked out from what all viewers share.
VIEWERS_KEPT = 16


class FleetFinding(NamedTuple):
    instance: str
    finding: Finding
    removed_in: str = ""  # the Kubernetes release, for `deprecated-api`
    also_about: tuple[str, ...] = ()  # further objects of this instance


AppCheck = Callable[[Selection], Iterable[tuple[int, FleetFinding]]]
InstanceCheck = Callable[[Fleet, InstanceView], Iterable[FleetFinding]]
FleetCheck = Callable[[Fleet], Iterable[FleetFinding]]

APP_CHECKS: list[AppCheck] = []
INSTANCE_CHECKS: list[InstanceCheck] = []
FLEET_CHECKS: list[FleetCheck] = []


def app_check(check: AppCheck) -> AppCheck:
    """Registers a check that judges each selected app alone, and yields each finding with its app's slot.

    It is given only the apps that changed. Beside an app it may read the viewer's rights and the instance's settings,
    AppProjects and clusters, but neither other apps nor the clock.
    """
    APP_CHECKS.append(check)
    return check


def instance_check(check: InstanceCheck) -> InstanceCheck:
    """Registers a check on what one viewer may see of one instance. It runs when that instance has changed."""
    INSTANCE_CHECKS.append(check)
    return check


def fleet_check(check: FleetCheck) -> FleetCheck:
    """Registers a check on the apps that one viewer may see. Its findings must name nothing else.

    It runs after any change, and in each new minute.
    """
    FLEET_CHECKS.append(check)
    return check
