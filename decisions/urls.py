"""The pages, and the API routes that are not lists; a list gets its route by being declared a question."""

from django.urls import path

from decisions.chains import pages
from decisions.preview import api
from decisions.preview import pages as preview_pages

api_urlpatterns = [
    path("preview/", api.PreviewView.as_view()),
    path("whatif/", api.WhatIfView.as_view()),
    path("explain/", api.ExplainView.as_view()),
]

urlpatterns = [
    path("decisions/", pages.chain_list, name="decisions"),
    path("decisions/clusters/", pages.decided_list, name="decided"),
    path("placements/", pages.placement_list, name="placements"),
    path("clustersets/", pages.cluster_set_list, name="clustersets"),
    path("preview/", preview_pages.preview_page, name="preview"),
    path("whatif/", preview_pages.cluster_what_if, name="whatif"),
    path("explain/", preview_pages.why_page, name="why"),
]
