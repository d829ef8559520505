from io import StringIO

from django.core.management import call_command


def test_every_model_change_has_its_migration(db):
    report = StringIO()

    call_command("makemigrations", dry_run=True, interactive=False, stdout=report)

    assert report.getvalue() == "No changes detected\n"
