from django.urls import path

from decisions.pages import decisions, preview

urlpatterns = [
    path("decisions/", decisions.chain_list, name="decisions"),
    path("decisions/clusters/", decisions.decided_list, name="decided"),
    path("placements/", decisions.placement_list, name="placements"),
    path("clustersets/", decisions.cluster_set_list, name="clustersets"),
    path("preview/", preview.preview_page, name="preview"),
    path("whatif/", preview.cluster_what_if, name="whatif"),
    path("explain/", preview.why_page, name="why"),
]
