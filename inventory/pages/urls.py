"""The routes of the inventory's pages."""

from django.urls import path, register_converter

from inventory.pages import (
    access,
    applications,
    compare,
    deploys,
    details,
    history,
    lists,
    overview,
    questions,
    resources,
    search,
    versions,
)
from inventory.pages.addresses import NameConverter

register_converter(NameConverter, "name")

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("resources/", resources.resource_list, name="resources"),
    path("resources/facets/", resources.resource_facets, name="resource-facets"),
    path("applications/", applications.application_list, name="applications"),
    path("applications/<name:instance>/<name:namespace>/<name:name>/", details.application, name="application"),
    path("clusters/", lists.cluster_list, name="clusters"),
    path("clusters/<name:instance>/<name:name>/", details.cluster, name="cluster"),
    path("versions/", versions.version_matrix, name="versions"),
    path("compare/", compare.comparison, name="compare"),
    path("projects/", lists.project_list, name="projects"),
    path("projects/<name:instance>/<name:name>/", details.project, name="project"),
    path("projects/<name:instance>/<name:name>/suggestion/", details.project_suggestion, name="project-suggestion"),
    path("applicationsets/", lists.application_set_list, name="applicationsets"),
    path(
        "applicationsets/<name:instance>/<name:namespace>/<name:name>/", details.application_set, name="applicationset"
    ),
    path("findings/", lists.finding_list, name="findings"),
    path("stuck/", deploys.stuck_list, name="stuck"),
    path("deploys/", deploys.deploy_list, name="deploys"),
    path("history/", history.history, name="history"),
    path("timeline/", history.timeline, name="timeline"),
    path("questions/", questions.question_list, name="questions"),
    path("instances/", lists.instance_list, name="instances"),
    path("access/", access.access_page, name="access"),
    path("search/", search.search_results, name="search"),
    path("overview/findings/", overview.finding_summary, name="finding-summary"),
    path("freshness/", lists.freshness, name="freshness"),
]
