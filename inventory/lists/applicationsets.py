"""The list `applicationsets/`."""

from typing import TypedDict

from inventory.argocd.generators import generator_names
from inventory.kube.objects import Object, labels_of, list_at, object_name, text_at
from inventory.query.answer import Answer, question
from inventory.query.caveats import instance_caveats
from inventory.query.filters import Criteria, InstanceFilters, Match
from inventory.query.fleet import Fleet
from inventory.query.selection import select
from inventory.query.totals import Totals, TotalsKeys


class _ApplicationSetKeys(TypedDict):
    instance: str
    name: str
    namespace: str
    project: str
    labels: dict[str, str]
    generators: list[str]
    conditions: list[Object]


class ApplicationSetRow(_ApplicationSetKeys, TotalsKeys):
    pass


class ApplicationSetFilters(InstanceFilters):
    name = Match("The ApplicationSet's name.")
    appset = Match("The same as `name`.")
    namespace = Match("The ApplicationSet's namespace.")
    project = Match("The template's project, as written.")


@question("applicationsets/", ApplicationSetFilters, ApplicationSetRow, command="applicationsets")
def application_sets(fleet: Fleet, criteria: Criteria) -> Answer:
    """ApplicationSets, with what their Applications deploy."""
    totals = Totals(select(fleet), "instance", "app_namespace", "appset")

    def conditions(instance: str, appset: Object) -> list[Object]:
        """Returns the conditions. Their messages can name any app or cluster, so they may be blanked."""
        is_open = sees_everything[instance]
        return [each if is_open else {**each, "message": ""} for each in list_at(appset, "status", "conditions")]

    sees_everything = {name: fleet.sees_everything(name) for name in fleet.instances}
    rows: list[ApplicationSetRow] = [
        {
            "instance": instance,
            "name": appset["metadata"]["name"],
            "namespace": object_name(appset).namespace,
            "project": text_at(appset, "spec", "template", "spec", "project"),
            "labels": labels_of(appset),
            "generators": generator_names(appset),
            "conditions": conditions(instance, appset),
            **totals.of(instance, *object_name(appset)),
        }
        for instance, appset in fleet.appsets()
    ]
    found = [row for row in rows if criteria.keeps({**row, "appset": row["name"]})]
    found.sort(key=lambda row: (row["instance"], row["name"], row["namespace"]))
    return Answer.of_rows(found, list(ApplicationSetRow.__annotations__), criteria, instance_caveats(fleet, criteria))
