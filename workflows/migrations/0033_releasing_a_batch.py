from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0032_one_index_of_delivery_keys"),
    ]

    operations = [
        migrations.AlterField(
            model_name="batch",
            name="status",
            field=models.TextField(
                choices=[
                    ("gathered", "Gathered"),
                    ("submitting", "Submitting"),
                    ("in_doubt", "In Doubt"),
                    ("submitted", "Submitted"),
                    ("releasing", "Releasing"),
                    ("ended", "Ended"),
                ],
                default="gathered",
            ),
        ),
    ]
