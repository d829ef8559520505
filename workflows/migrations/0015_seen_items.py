"""The tables in which `unseen` steps remember."""

import django.db.models.deletion
from django.db import migrations, models

import synapse.columns


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_removals"),
        ("workflows", "0014_turns_and_leaving_out"),
    ]

    operations = [
        migrations.CreateModel(
            name="Offer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.TextField(db_collation="C")),
                ("digests", models.JSONField(default=list)),
                ("interrupted", models.BooleanField(default=False)),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="offers",
                        to="workflows.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SeenList",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("schedule_id", models.UUIDField(null=True)),
                ("first_run_id", models.UUIDField()),
                (
                    "end_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="seen_lists",
                        to="accounts.enduser",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="accounts.tenant"
                    ),
                ),
                (
                    "workflow",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="seen_lists",
                        to="workflows.workflow",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SeenItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key_hash", models.TextField(db_collation="C")),
                ("met_on", models.DateField()),
                ("seen_hash", models.TextField(null=True)),
                ("seen_value", synapse.columns.VerbatimJSONField(null=True)),
                ("work_id", models.UUIDField(null=True)),
                ("offered_hash", models.TextField(default="")),
                ("offered_value", synapse.columns.VerbatimJSONField(null=True)),
                ("failures", models.SmallIntegerField(default=0)),
                ("item_hash", models.TextField(default="")),
                ("turn_failed", models.BooleanField(default=False)),
                (
                    "offer",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="items",
                        to="workflows.offer",
                    ),
                ),
                (
                    "seen_list",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="workflows.seenlist",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="offer",
            name="seen_list",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="offers", to="workflows.seenlist"
            ),
        ),
        migrations.AddConstraint(
            model_name="seenlist",
            constraint=models.UniqueConstraint(
                fields=("workflow", "name", "schedule_id", "tenant", "end_user"),
                name="one_seen_list_per_owner",
                nulls_distinct=False,
            ),
        ),
        migrations.AddIndex(
            model_name="seenitem",
            index=models.Index(
                condition=models.Q(("offer__isnull", False)), fields=["offer"], name="seen_item_on_offer"
            ),
        ),
        migrations.AddIndex(
            model_name="seenitem",
            index=models.Index(fields=["met_on"], name="seen_item_by_age"),
        ),
        migrations.AddConstraint(
            model_name="seenitem",
            constraint=models.UniqueConstraint(fields=("seen_list", "key_hash"), name="one_seen_item_per_key"),
        ),
        migrations.AddConstraint(
            model_name="offer",
            constraint=models.UniqueConstraint(fields=("run", "step"), name="one_offer_per_step"),
        ),
    ]
