"""The WSGI application. `argoview serve` runs it, and so can any WSGI server once `argoview migrate` has run."""

import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "argoview.settings")

application = get_wsgi_application()
