"""The pages, and the API routes that are not lists; a list gets its route by being declared a question."""

from django.urls import URLPattern

api_urlpatterns: list[URLPattern] = []

urlpatterns: list[URLPattern] = []
