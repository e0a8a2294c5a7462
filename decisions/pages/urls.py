from django.urls import path

from decisions.pages import decision_lists, preview

urlpatterns = [
    path("decisions/", decision_lists.chain_list, name="decisions"),
    path("decisions/clusters/", decision_lists.decided_list, name="decided"),
    path("placements/", decision_lists.placement_list, name="placements"),
    path("clustersets/", decision_lists.cluster_set_list, name="clustersets"),
    path("preview/", preview.preview_page, name="preview"),
    path("whatif/", preview.cluster_what_if, name="whatif"),
    path("explain/", preview.why_page, name="why"),
]
