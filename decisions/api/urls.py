"""The API routes that are not lists. A list gets its route from `@question`."""

from django.urls import path

from decisions.api import diffs, plan_inputs, plans, views

urlpatterns = [
    path("preview/", views.PreviewView.as_view()),
    path("whatif/", views.WhatIfView.as_view()),
    path("explain/", views.ExplainView.as_view()),
    path("diff/", diffs.DiffView.as_view(), name="api-diff"),
    path("plans/<uuid:run_id>/", plans.PlanRunView.as_view(), name="api-plan"),
    path("plan/state/", plan_inputs.InstanceStateView.as_view()),
    path("plan/resources/", plan_inputs.ManagedResourcesView.as_view()),
    path("plan/live/", plan_inputs.LiveFactsView.as_view()),
    path("plan/statuses/", plan_inputs.ReportedAppsView.as_view()),
    path("plan/manifests/", plan_inputs.ManifestsView.as_view()),
]
