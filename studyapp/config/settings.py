from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import environ
from django.core.exceptions import ImproperlyConfigured

from studyapp.config.home import PACKAGES_FOLDER, home_path, home_secret

env = environ.Env()


def _url(name: str, *schemes: str) -> str:
    value = env.str(name, default="").strip()
    if value and not (value.partition("://")[0] in schemes and "://" in value):
        raise ImproperlyConfigured(f"{name} must start with {' or '.join(s + '://' for s in schemes)}")
    return value


HOME = home_path()
SECRET_KEY = home_secret(HOME)
DEBUG = False

# The address that people type. Personal links are built on it.
SITE_URL = _url("DERMSTUDY_URL", "https", "http").rstrip("/")
_site = urlsplit(SITE_URL)
if SITE_URL and (_site.path or not _site.hostname):
    raise ImproperlyConfigured("DERMSTUDY_URL must be a host with no path, such as https://study.example.org")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *filter(None, [_site.hostname])]
CSRF_TRUSTED_ORIGINS = [SITE_URL] if SITE_URL else []
if _site.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_REDIRECT_EXEMPT = [r"^health/$"]
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "django.contrib.auth",
    "studyapp.config",
    "studyapp.demo",
    "inference",
    "inference.explanations",
    "inference.counterfactuals",
    "inference.exaggeration",
    "inference.probes",
    "analysis",
    "annotation",
    "studyapp.reading",
    "studyapp.studies",
    "studyapp.cases",
    "studyapp.accounts",
    "studyapp.jobs",
    "studyapp.config.site.DermStudyAdminConfig",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "studyapp.config.urls"

# The wheel keeps templates and static files inside the package; a checkout keeps them beside it.
_package = PACKAGES_FOLDER / "studyapp"
_assets = _package if (_package / "templates").is_dir() else PACKAGES_FOLDER

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

FORM_RENDERER = "django.forms.renderers.TemplatesSetting"

STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 0  # File names carry no hash, so browsers must revalidate after an upgrade.
MEDIA_ROOT = HOME / "media"  # No URL serves this folder: every file goes through a view that checks access.

_sqlite = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": HOME / "dermstudy.sqlite3",
    "OPTIONS": {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    },
}
_postgres = _url("DATABASE_URL", "postgres", "postgresql")
DATABASES = {"default": env.db_url_config(_postgres) if _postgres else _sqlite}
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = 0.25  # hours
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # A whole hospital may share one address.
AXES_USERNAME_FORM_FIELD = "username"
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AXES_ENABLE_ADMIN = False

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "blob:", "data:"],
        "style-src": ["'self'", "'unsafe-inline'"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

DATA_UPLOAD_MAX_NUMBER_FIELDS = 50_000
DATA_UPLOAD_MAX_NUMBER_FILES = 50_000

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {"TITLE": "DermStudy reading API", "VERSION": "1", "SERVE_INCLUDE_SCHEMA": False}

CELERY_BROKER_URL = _url("CELERY_BROKER_URL", "redis", "rediss")
JOBS_SEND = "studyapp.config.celery.send_job"

# For example smtp+tls://user:password@mail.example.org:587. Without it, coordinators copy the links.
CAN_SEND_EMAIL = bool(_url("EMAIL_URL", "smtp", "smtp+tls", "smtp+ssl"))
if CAN_SEND_EMAIL:
    vars().update(env.email_url("EMAIL_URL"))
DEFAULT_FROM_EMAIL = env.str("EMAIL_FROM", default="") or f"dermstudy@{_site.hostname or 'localhost'}"
EMAIL_TIMEOUT = 30

LANGUAGE_CODE = "en-gb"
TIME_ZONE = env.str("DERMSTUDY_TIME_ZONE", default="") or "UTC"
try:
    ZoneInfo(TIME_ZONE)
except (KeyError, ValueError, OSError) as error:
    raise ImproperlyConfigured("DERMSTUDY_TIME_ZONE must be a name such as Europe/Vienna") from error
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"timed": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "timed"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    # Warnings about refused requests would write personal links into the log.
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
