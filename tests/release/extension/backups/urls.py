from django.urls import include, path

from backups.schedules import schedules
from inventory.pages.listpage import list_page

urlpatterns = [
    path("schedules/", lambda request: list_page(request, schedules, "backups/list.html", owner="storage team")),
    path("blocks/", lambda request: list_page(request, schedules, "backups/blocks.html")),
    path("", include("argoview.urls")),
]
