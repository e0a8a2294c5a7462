"""The list `instances/`."""

from typing import Literal, TypedDict

from inventory.models import InstanceState
from inventory.query.answer import Answer, question
from inventory.query.caveats import instance_caveats
from inventory.query.filters import Criteria, ListFilters, Match
from inventory.query.fleet import Fleet
from inventory.query.instance_states import instance_error, instance_state
from inventory.query.rows import timestamp


class InstanceRow(TypedDict):
    name: str
    state: InstanceState
    synced_at: str
    error: str
    source: Literal["import", "sync"]
    namespace: str
    url: str
    argocd_version: str  # empty if it is not known
    current_at: str  # `synced_at`, or later if healthy watches have brought every change since


class InstanceListFilters(ListFilters):
    name = Match("The instance's name.")
    instance = Match("The same as `name`.")
    state = Match("`ok`, `partial`, `stale` or `failed`.")


@question("instances/", InstanceListFilters, InstanceRow, command="instances")
def instances(fleet: Fleet, criteria: Criteria) -> Answer:
    """The Argo CD instances, and how fresh and complete their data is."""
    rows: list[InstanceRow] = [
        {
            "name": name,
            "state": instance_state(fleet, view),
            "synced_at": timestamp(view.row.synced_at),
            "error": instance_error(fleet, view),
            "source": "import" if view.row.imported else "sync",
            "namespace": view.namespace,
            "url": view.url,
            "argocd_version": view.contents.argo.version.text if view.contents.argo.version else "",
            "current_at": timestamp(view.current_at),
        }
        for name, view in fleet.instances.items()
    ]
    kept = [row for row in rows if criteria.keeps({**row, "instance": row["name"]})]
    return Answer.of_rows(kept, list(InstanceRow.__annotations__), criteria, instance_caveats(fleet, criteria))
