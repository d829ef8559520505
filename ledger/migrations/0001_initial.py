from decimal import Decimal

import django.core.validators
import django.db.models.deletion
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Refusal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("subject_id", models.TextField()),
                ("day", models.DateField()),
            ],
        ),
        migrations.CreateModel(
            name="Reservation",
            fields=[
                ("organization_id", models.BigIntegerField()),
                ("run_id", models.UUIDField(db_index=True)),
                ("root_id", models.UUIDField(db_index=True)),
                ("scopes", models.JSONField()),
                ("day", models.DateField()),
                ("model", models.TextField()),
                ("prices", models.JSONField()),
                ("at", models.DateTimeField()),
                ("input_tokens", models.BigIntegerField()),
                ("output_tokens", models.BigIntegerField()),
                ("nano_usd", models.BigIntegerField()),
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Balance",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("organization_id", models.BigIntegerField()),
                (
                    "scope",
                    models.TextField(
                        choices=[
                            ("organization", "The whole organization"),
                            ("cost_center", "Cost center"),
                            ("tenant", "Tenant"),
                            ("end_user", "End user"),
                            ("workflow", "Workflow"),
                            ("schedule", "Schedule"),
                        ]
                    ),
                ),
                ("subject_id", models.TextField()),
                ("day", models.DateField()),
                ("nano_usd", models.BigIntegerField()),
                ("tokens", models.BigIntegerField()),
            ],
            options={
                "indexes": [models.Index(fields=["organization_id", "scope", "day"], name="balance_by_day")],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("organization_id", "scope", "subject_id", "day"), name="one_balance_a_day"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Budget",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "key",
                    models.CharField(
                        help_text="The name that workflows and the API use.",
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][A-Za-z0-9._@:+-]*\\Z",
                                "A key starts with a letter or digit, and holds only letters, digits and . _ - @ : +",
                            )
                        ],
                    ),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("organization", "The whole organization"),
                            ("cost_center", "Cost center"),
                            ("tenant", "Tenant"),
                            ("end_user", "End user"),
                            ("workflow", "Workflow"),
                            ("schedule", "Schedule"),
                        ],
                        max_length=20,
                        verbose_name="applies to",
                    ),
                ),
                ("subject_id", models.CharField(editable=False, max_length=40)),
                (
                    "period",
                    models.CharField(
                        choices=[("day", "Each day"), ("month", "Each month"), ("total", "In total")], max_length=10
                    ),
                ),
                (
                    "limit_usd",
                    models.DecimalField(
                        blank=True,
                        decimal_places=9,
                        max_digits=18,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                        verbose_name="limit in USD",
                    ),
                ),
                ("limit_tokens", models.PositiveBigIntegerField(blank=True, null=True, verbose_name="limit in tokens")),
                (
                    "organization",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("organization_id", models.BigIntegerField()),
                ("run_id", models.UUIDField(db_index=True)),
                ("root_id", models.UUIDField(db_index=True)),
                ("scopes", models.JSONField()),
                ("day", models.DateField()),
                ("model", models.TextField()),
                ("prices", models.JSONField()),
                ("at", models.DateTimeField()),
                ("input_tokens", models.BigIntegerField()),
                ("output_tokens", models.BigIntegerField()),
                ("nano_usd", models.BigIntegerField()),
                ("reservation_id", models.UUIDField()),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("settled", "Settled"),
                            ("released", "Released"),
                            ("estimated", "Estimated"),
                            ("reversed", "Reversed"),
                        ]
                    ),
                ),
                ("cache_read_tokens", models.BigIntegerField()),
                ("cache_write_tokens", models.BigIntegerField()),
                ("reserved_nano_usd", models.BigIntegerField()),
            ],
            options={
                "verbose_name_plural": "spend",
                "indexes": [models.Index(fields=["organization_id", "day"], name="entry_by_day")],
                "constraints": [models.UniqueConstraint(fields=("reservation_id", "kind"), name="one_entry_of_a_kind")],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="entry",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="bd80cdea55986d8dc4a873a0796f1dd071e72f1d",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_af900",
                    table="ledger_entry",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="entry",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate the % table', TG_TABLE_NAME;",
                    hash="a195834f424ed616e39def2b9180868e459bbc13",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_43bbd",
                    table="ledger_entry",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddField(
            model_name="refusal",
            name="budget",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="refusals",
                to="ledger.budget",
            ),
        ),
        migrations.AddIndex(
            model_name="reservation",
            index=models.Index(fields=["organization_id"], name="reservation_by_organization"),
        ),
        migrations.AddConstraint(
            model_name="budget",
            constraint=models.UniqueConstraint(fields=("organization", "key"), name="budget_key_is_unique"),
        ),
        migrations.AddConstraint(
            model_name="refusal",
            constraint=models.UniqueConstraint(fields=("budget", "subject_id", "day"), name="one_refusal_a_day"),
        ),
    ]
