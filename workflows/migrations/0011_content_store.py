import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

import workflows.models.packed


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_removals"),
        ("workflows", "0010_suspects"),
    ]

    operations = [
        migrations.CreateModel(
            name="Blob",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.TextField(db_collation="C")),
                ("data", models.BinaryField()),
                (
                    "parts",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("size", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("holder", models.UUIDField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="delivery",
            name="position",
            field=models.IntegerField(db_default=0, default=0),
        ),
        migrations.AlterField(
            model_name="approval",
            name="content",
            field=workflows.models.packed.PackedJSONField(null=True),
        ),
        migrations.AlterField(
            model_name="delivery",
            name="content",
            field=workflows.models.packed.PackedJSONField(null=True),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("status", "pending")), fields=["run", "step", "position"], name="delivery_to_send"
            ),
        ),
        migrations.AddField(
            model_name="blob",
            name="organization",
            field=models.ForeignKey(
                editable=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="accounts.organization",
            ),
        ),
        migrations.AddField(
            model_name="hold",
            name="blob",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="holds",
                to="workflows.blob",
            ),
        ),
        migrations.AddConstraint(
            model_name="blob",
            constraint=models.UniqueConstraint(fields=("organization", "digest"), name="blob_stored_once"),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(fields=["blob", "holder"], name="hold_by_blob"),
        ),
        migrations.AddConstraint(
            model_name="hold",
            constraint=models.UniqueConstraint(fields=("holder", "blob"), name="held_once_per_holder"),
        ),
    ]
