"""A site with django-cas-server: cas_site.py PORT PASSWORD. Under /old/ it has only CAS 2."""

import json
import sys
from pathlib import Path

import django
from django.conf import settings

PORT, PASSWORD = int(sys.argv[1]), sys.argv[2]
settings.configure(
    SECRET_KEY="for the tests",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=[
        *(f"django.contrib.{app}" for app in ("sessions", "messages", "staticfiles")),
        "cas_server",
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": "cas.sqlite",
            "OPTIONS": {"init_command": "PRAGMA synchronous = OFF"},
        }
    },
    MIGRATION_MODULES={"cas_server": None, "sessions": None},
    STATIC_URL="/static/",
    CAS_AUTH_CLASS=f"{__name__}.User",
    # By default it asks the Internet for its latest version, and its pages for their styles.
    CAS_NEW_VERSION_HTML_WARNING=False,
    CAS_NEW_VERSION_EMAIL_WARNING=False,
    CAS_COMPONENT_URLS=dict.fromkeys(
        (
            "bootstrap3_css",
            "bootstrap3_js",
            "html5shiv",
            "respond",
            "bootstrap4_css",
            "bootstrap4_js",
            "jquery",
        ),
        "",
    ),
)


class User:
    def __init__(self, username):
        self.username = username

    def attributs(self):
        return json.loads(Path("users.json").read_text()).get(self.username)

    def test_password(self, password):
        return password == PASSWORD and self.attributs() is not None


def main():
    django.setup()
    from cas_server.models import ReplaceAttributName, ServicePattern
    from django.core.management import call_command
    from django.core.servers.basehttp import run
    from django.core.wsgi import get_wsgi_application
    from django.http import HttpResponseNotFound
    from django.urls import include, path

    globals()["urlpatterns"] = [
        path("old/p3/serviceValidate", lambda request: HttpResponseNotFound()),
        path("old/", include("cas_server.urls", "old")),
        path("cas/", include("cas_server.urls", "cas_server")),
    ]
    call_command("migrate", run_syncdb=True, verbosity=0)
    ReplaceAttributName.objects.create(
        name="*", service_pattern=ServicePattern.objects.create(pattern="^http")
    )
    run("127.0.0.1", PORT, get_wsgi_application(), threading=True)


if __name__ == "__main__":
    main()
