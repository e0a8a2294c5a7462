"""The list `projects/`."""

from typing import TypedDict

from inventory.kube.objects import Object, list_at, text_at
from inventory.query.answer import Answer, question
from inventory.query.caveats import instance_caveats
from inventory.query.filters import Criteria, InstanceFilters, Match
from inventory.query.fleet import Fleet
from inventory.query.selection import select
from inventory.query.totals import Totals, TotalsKeys


class _ProjectKeys(TypedDict):
    instance: str
    name: str
    description: str
    source_repos: list[str]
    destinations: list[Object]


class ProjectRow(_ProjectKeys, TotalsKeys):
    pass


class ProjectFilters(InstanceFilters):
    name = Match("The project's name.")
    project = Match("The same as `name`.")


@question("projects/", ProjectFilters, ProjectRow, command="projects")
def projects(fleet: Fleet, criteria: Criteria) -> Answer:
    """AppProjects, with what they deploy."""
    totals = Totals(select(fleet), "instance", "project")
    rows: list[ProjectRow] = [
        {
            "instance": instance,
            "name": project["metadata"]["name"],
            "description": text_at(project, "spec", "description"),
            "source_repos": list_at(project, "spec", "sourceRepos"),
            "destinations": list_at(project, "spec", "destinations"),
            **totals.of(instance, project["metadata"]["name"]),
        }
        for instance, project in fleet.projects()
    ]
    found = [row for row in rows if criteria.keeps({**row, "project": row["name"]})]
    found.sort(key=lambda row: (row["instance"], row["name"]))
    return Answer.of_rows(found, list(ProjectRow.__annotations__), criteria, instance_caveats(fleet, criteria))
