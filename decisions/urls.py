"""The pages, and the API routes that are not lists; a list gets its route by being declared a question."""

from django.urls import URLPattern, path

from decisions.chains import pages

api_urlpatterns: list[URLPattern] = []

urlpatterns = [
    path("decisions/", pages.chain_list, name="decisions"),
    path("decisions/clusters/", pages.decided_list, name="decided"),
    path("placements/", pages.placement_list, name="placements"),
    path("clustersets/", pages.cluster_set_list, name="clustersets"),
]
