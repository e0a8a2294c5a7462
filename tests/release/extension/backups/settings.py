from argoview.settings import *  # noqa: F403

INSTALLED_APPS = [*INSTALLED_APPS, "backups"]  # noqa: F405
ROOT_URLCONF = "backups.urls"
