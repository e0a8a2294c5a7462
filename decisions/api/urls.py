"""The API routes that are not lists. A list gets its route from `@question`."""

from django.urls import path

from decisions.api import views

urlpatterns = [
    path("preview/", views.PreviewView.as_view()),
    path("whatif/", views.WhatIfView.as_view()),
    path("explain/", views.ExplainView.as_view()),
]
