"""An instance's state and its cause, as one viewer may know them, and the warnings that follow."""

import re
from collections.abc import Iterator

from django.conf import settings

from inventory.index.instances import InstanceView
from inventory.models import InstanceState
from inventory.query.access import policy_of
from inventory.query.fleet import Fleet
from inventory.warnings import INSTANCE_NOT_OK, Caveat, WarningCode

POLICY_NOT_UNDERSTOOD = WarningCode("policy-not-understood")

# An error's own text can name apps, servers and files. Whoever may not read it gets the first of these that fits.
_KINDS_OF_ERROR = {
    "^its first sync has not finished": "its first sync has not finished",
    "^an import is under way": "an import is under way or did not finish",
    "^left out as malformed": "some of its objects are malformed",
    "^changes cannot be stored": "argoview's database takes no writes",
    "does not accept the (credentials|token)": "it does not accept argoview's credentials",
    "has a certificate ": "its certificate is not trusted",
    "cannot be reached|did not answer in time": "it cannot be reached",
    "^the (kubeconfig|exec plugin|token file|CA file|proxy) |generate-token": "argoview cannot load its credentials",
    " is forbidden|the token may not get": "argoview lacks a right that it needs there",
    "has no Application CRD|^the namespace .* does not exist": "Argo CD is not where argoview was told to look",
    "does not answer (as|with)|answers with a web page|redirects again": "something else answers at its address",
}
_OPENINGS = {
    "partial": "Some data of instance {} is missing or old",
    "stale": "The data of instance {} is old",
    "failed": "The last sync of instance {} failed, so its data is missing or old",
}


def _policy_error(fleet: Fleet, view: InstanceView) -> str:
    """Why nobody who signs in sees anything of the instance. The operator is told too, where people sign in."""
    if fleet.viewer.identity is None:
        return "" if settings.ARGOVIEW_AUTH == "local" else policy_of(view).error
    return fleet.access[view.name].problem


def instance_state(fleet: Fleet, view: InstanceView) -> InstanceState:
    return "failed" if view.state in ("ok", "stale") and _policy_error(fleet, view) else view.state


def sync_error(fleet: Fleet, view: InstanceView) -> str:
    error = view.row.error
    if not error or fleet.sees_everything(view.name):
        return error
    kind = next((said for sign, said in _KINDS_OF_ERROR.items() if re.search(sign, error)), "it was not read in full")
    who = "`argoview instances` on the server" if fleet.access[view.name].problem else "an admin of this instance"
    return f"{kind}; {who} can tell more"


def instance_error(fleet: Fleet, view: InstanceView) -> str:
    """The cause of the state, a line for each part. A sync's error comes first, as it also leaves the policy unread."""
    policy = _policy_error(fleet, view)
    hidden = "nothing of this instance is shown" + ("" if fleet.viewer.identity else " to those who sign in")
    return "\n".join(filter(None, [sync_error(fleet, view), policy and f"{policy}, so {hidden}"]))


def state_caveats(fleet: Fleet, view: InstanceView) -> Iterator[Caveat]:
    access, row = fleet.access[view.name], view.row
    if doubt := access.policy_doubt:
        yield POLICY_NOT_UNDERSTOOD.warning(f"You may see too little of instance {view.name}: {doubt}.")
    if not access.problem and view.state == "ok":
        return
    cause = sync_error(fleet, view).partition("\n")[0].rstrip(".")
    if access.problem:
        message = f"Nothing of instance {view.name} is shown, since {access.problem}."
    else:
        verb = "imported" if row.imported else "synced"
        when = f"last {verb} on {view.current_at:%Y-%m-%d at %H:%M} UTC" if view.current_at else f"never {verb}"
        message = f"{_OPENINGS[view.state].format(view.name)}. It was {when}."
    yield INSTANCE_NOT_OK.warning(f"{message} Cause: {cause}." if cause else message)
