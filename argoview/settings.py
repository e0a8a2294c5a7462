"""Django's settings. Those that an operator can change come from environment variables."""

from pathlib import Path
from urllib.parse import urlsplit

from argoview import environment
from argoview.environment import variable

ARGOVIEW_HOME = environment.home()
ARGOVIEW_CONFIG = variable("ARGOVIEW_CONFIG")
ARGOVIEW_AUTH = variable("ARGOVIEW_AUTH", "local")
ARGOVIEW_URL = environment.public_url()
ARGOVIEW_TRUSTED_PROXIES = variable("ARGOVIEW_TRUSTED_PROXIES")
ARGOVIEW_OIDC_ISSUER = variable("ARGOVIEW_OIDC_ISSUER")
ARGOVIEW_OIDC_CLIENT_ID = variable("ARGOVIEW_OIDC_CLIENT_ID")
ARGOVIEW_OIDC_CLIENT_SECRET = variable("ARGOVIEW_OIDC_CLIENT_SECRET")
ARGOVIEW_OIDC_SCOPES = variable("ARGOVIEW_OIDC_SCOPES")
ARGOVIEW_OIDC_USERINFO = variable("ARGOVIEW_OIDC_USERINFO", "auto").lower()
ARGOVIEW_SIGN_IN_HOURS = environment.whole_number("ARGOVIEW_SIGN_IN_HOURS", 12, 720)
ARGOVIEW_TRUST_RESERVED_NAMES = environment.flag("ARGOVIEW_TRUST_RESERVED_NAMES")
ARGOVIEW_METRICS_TOKEN = variable("ARGOVIEW_METRICS_TOKEN")
ARGOVIEW_RENDER_UNCONFINED = environment.flag("ARGOVIEW_RENDER_UNCONFINED")
ARGOVIEW_HISTORY_DAYS = environment.whole_number("ARGOVIEW_HISTORY_DAYS", 90, 36500)
ARGOVIEW_WORKERS = environment.whole_number("ARGOVIEW_WORKERS", 1, 64) if variable("ARGOVIEW_WORKERS") else None
ARGOVIEW_STALL_SECONDS = environment.whole_number("ARGOVIEW_STALL_SECONDS", 60, 3600)
ARGOVIEW_SYNCS = environment.whole_number("ARGOVIEW_SYNCS", 5, 256)
REDIS_URL = variable("REDIS_URL")

DEBUG = False
SECRET_KEY = environment.secret_key(ARGOVIEW_HOME)
ALLOWED_HOSTS = ["localhost", ".localhost", "127.0.0.1", "[::1]"]
if (_public := urlsplit(ARGOVIEW_URL)).hostname:
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
CSRF_FAILURE_VIEW = "argoview.auth.views.form_refused"
CSRF_COOKIE_NAME = "argoview_csrf"
CSRF_COOKIE_HTTPONLY = True
CSRF_COOKIE_SECURE = True  # `public_address` lifts it for a request that came without TLS
CSRF_COOKIE_PATH = f"{_public.path}/"
FORCE_SCRIPT_NAME = _public.path or None
SILENCED_SYSTEM_CHECKS = ["security.W004", "security.W008"]  # HSTS and the redirect to HTTPS are the proxy's
SECURE_REFERRER_POLICY = "same-origin"
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 1024 * 1024

DATABASES = {"default": environment.database(ARGOVIEW_HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "django.contrib.staticfiles",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "inventory",
    "decisions",
    "argoview.auth",
]
MIDDLEWARE = [
    "argoview.auth.address.public_address",
    "argoview.middleware.probes",
    "argoview.middleware.security_headers",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "argoview.middleware.DatabaseOutage",
    "argoview.auth.middleware.identify",
]
ROOT_URLCONF = "argoview.urls"
WSGI_APPLICATION = "argoview.wsgi.application"

# A wheel has templates/ and static/ inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": ["django.template.context_processors.request"],
            "builtins": [
                "django.templatetags.static",
                "inventory.templatetags.links",
                "inventory.templatetags.display",
                "inventory.templatetags.notices",
                "inventory.templatetags.questions",
            ],
        },
    }
]
STATIC_URL = f"{_public.path}/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

REST_FRAMEWORK = {
    # The viewer comes from a middleware, for pages and API alike.
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": [],
    "UNAUTHENTICATED_USER": None,
    "DEFAULT_RENDERER_CLASSES": ["inventory.api.rendering.JsonRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "argoview API",
    "DESCRIPTION": "What Argo CD deploys across a fleet, why it lands there, and what a change would do.",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    # Its deep links are inside buttons, where a screen reader cannot reach them.
    "SWAGGER_UI_SETTINGS": {"deepLinking": False, "validatorUrl": None},
    "POSTPROCESSING_HOOKS": ["drf_spectacular.hooks.postprocess_schema_enums", "decisions.api.examples.add_examples"],
    "APPEND_COMPONENTS": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    "SECURITY": [{"token": []}],
}

LOGGING_CONFIG = "argoview.logs.configure"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"()": "argoview.logs.SafeFormatter", "format": "%(asctime)s %(levelname)s %(message)s"}},
    "filters": {"skip_unavailable": {"()": "argoview.logs.SkipUnavailable"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "argoview": {"level": "INFO"},
        "inventory": {"level": "INFO"},
        "django": {"handlers": [], "level": "ERROR"},
        "django.request": {"filters": ["skip_unavailable"]},
        "django.security": {"level": "CRITICAL"},
        "uvicorn": {"level": "ERROR"},
    },
}
