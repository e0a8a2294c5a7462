from django.urls import path

from decisions.pages import (
    cluster_whatif,
    decision_details,
    decision_lists,
    diffs,
    explain,
    plans,
    preview,
    rollout,
    setup,
)

_APP = "applications/<name:instance>/<name:namespace>/<name:name>"

urlpatterns = [
    path("decisions/", decision_lists.chain_list, name="decisions"),
    path("decisions/clusters/", decision_lists.decided_list, name="decided"),
    path("placements/", decision_lists.placement_list, name="placements"),
    path("placements/<name:instance>/<name:namespace>/<name:name>/", decision_details.placement_page, name="placement"),
    path("clustersets/", decision_lists.cluster_set_list, name="clustersets"),
    path("clustersets/<name:instance>/<name:name>/", decision_details.cluster_set_page, name="clusterset"),
    path("preview/", preview.preview_page, name="preview"),
    path("plans/", plans.plan_list, name="plans"),
    path("plans/<uuid:run_id>/", plans.plan_page, name="plan"),
    path("plans/<uuid:run_id>/outcome/", plans.plan_outcome, name="plan-outcome"),
    path("plans/<uuid:run_id>/movement/", plans.plan_movement, name="plan-movement"),
    path("plans/branches/", plans.branch_options, name="plan-branches"),
    path("drift/", diffs.drift_list, name="drift"),
    path(f"{_APP}/diff/", diffs.pending_sync_page, name="pending-sync"),
    path(f"{_APP}/deploys/<int:number>/", diffs.deploy_page, name="deploy"),
    path("rollout/", rollout.rollout_page, name="rollout"),
    path("setup/", setup.setup_page, name="setup"),
    path("whatif/", cluster_whatif.cluster_what_if, name="whatif"),
    path("explain/", explain.why_page, name="why"),
]
