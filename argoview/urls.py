"""The root URL configuration: the API, sign-in and the pages of both apps."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from inventory.api.urls import api_routes

urlpatterns = [
    path("api/v1/", include(api_routes())),
    path("api/v1/", include("decisions.api.urls")),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/v1/docs/", SpectacularSwaggerSplitView.as_view(template_name="api_docs.html"), name="api-docs"),
    path("", include("argoview.auth.views")),
    path("", include("inventory.pages.urls")),
    path("", include("decisions.pages.urls")),
]


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Renders the 404 reply, which is the same for a hidden object as for a missing one."""
    if request.path_info.startswith("/api/"):
        return JsonResponse({"detail": "Not found."}, status=404)
    return render(request, "404.html" if hasattr(request, "viewer") else "500.html", status=404)


handler404 = not_found
