"""The shell: settings, URLs, the Celery app, the CLI, sign-in and tokens."""
