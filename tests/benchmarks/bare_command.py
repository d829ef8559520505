"""A Django command that makes one query, in a project with `startproject`'s apps and nothing else."""

import os

import django
import environ
from django.conf import settings
from django.core.management import BaseCommand
from django.db import connection

APPS = ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")


class Command(BaseCommand):
    requires_system_checks = []

    def handle(self, **options):
        connection.cursor().execute("SELECT 1")


if __name__ == "__main__":
    settings.configure(
        INSTALLED_APPS=[f"django.contrib.{app}" for app in APPS],
        DATABASES={"default": environ.Env.db_url_config(os.environ["DATABASE_URL"])},
    )
    django.setup()
    Command().run_from_argv(["manage.py", "bare"])
