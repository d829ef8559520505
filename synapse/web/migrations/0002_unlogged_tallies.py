from django.db import migrations


class Migration(migrations.Migration):
    """Every API request writes a tally. Unlogged, it waits for no disk, and a crash only resets the counts."""

    dependencies = [("web", "0001_initial")]

    operations = [migrations.RunSQL("ALTER TABLE web_tally SET UNLOGGED", "ALTER TABLE web_tally SET LOGGED")]
