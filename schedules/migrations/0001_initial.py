import datetime
from decimal import Decimal

import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import synapse.columns
import synapse.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("workflows", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="RequestedTime",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "schedule_id", "intended_at", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("schedule_id", models.UUIDField()),
                ("intended_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Calendar",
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
                ("name", models.CharField(blank=True, max_length=200)),
                (
                    "weekend",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.SmallIntegerField(
                            choices=[
                                (0, "Monday"),
                                (1, "Tuesday"),
                                (2, "Wednesday"),
                                (3, "Thursday"),
                                (4, "Friday"),
                                (5, "Saturday"),
                                (6, "Sunday"),
                            ]
                        ),
                        blank=True,
                        default=list,
                        size=None,
                    ),
                ),
                (
                    "country",
                    models.CharField(
                        blank=True,
                        help_text="A country, such as US, or a region, such as CA-ON.",
                        max_length=40,
                        verbose_name="public holidays of",
                    ),
                ),
                (
                    "dates",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.DateField(),
                        blank=True,
                        default=list,
                        size=None,
                        verbose_name="other days off",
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
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Occurrence",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "schedule_id", "intended_at", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("schedule_id", models.UUIDField()),
                ("intended_at", models.DateTimeField()),
                ("run_id", models.UUIDField()),
                ("backfills", models.BooleanField(db_default=False)),
                ("replaces", models.BooleanField(db_default=False)),
                ("reviewed", models.BooleanField(db_default=False)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("reviewed", False)), fields=["schedule_id"], name="occurrence_unreviewed"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                ("id", models.UUIDField(default=synapse.ids.new, editable=False, primary_key=True, serialize=False)),
                (
                    "key",
                    models.CharField(
                        blank=True,
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][A-Za-z0-9._@:+-]*\\Z",
                                "A key starts with a letter or digit, and holds only letters, digits and . _ - @ : +",
                            )
                        ],
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("description", models.TextField(blank=True)),
                ("alerts", models.JSONField(blank=True, default=dict)),
                ("inputs", synapse.columns.VerbatimJSONField(blank=True, default=dict)),
                ("task", models.TextField(blank=True)),
                ("cron", models.CharField(max_length=1000)),
                ("timezone", synapse.columns.ZoneField(default="UTC", max_length=64, verbose_name="time zone")),
                ("starts_at", models.DateTimeField(blank=True, null=True)),
                ("ends_at", models.DateTimeField(blank=True, null=True)),
                (
                    "on_day_off",
                    models.CharField(
                        choices=[
                            ("skip", "Skip it"),
                            ("previous", "Run on the working day before"),
                            ("next", "Run on the working day after"),
                        ],
                        default="skip",
                        max_length=10,
                    ),
                ),
                ("jitter", models.DurationField(default=datetime.timedelta(0))),
                (
                    "catch_up",
                    models.CharField(
                        choices=[
                            ("coalesce", "Run once, covering all that was missed"),
                            ("skip", "Skip it"),
                            ("backfill", "Run each missed time, oldest first"),
                        ],
                        default="coalesce",
                        max_length=10,
                    ),
                ),
                ("max_window", models.DurationField(default=datetime.timedelta(days=7))),
                ("max_backfill", models.PositiveIntegerField(default=10)),
                ("grace", models.DurationField(default=datetime.timedelta(seconds=300))),
                ("stale_after", models.DurationField(blank=True, null=True)),
                (
                    "overlap",
                    models.CharField(
                        choices=[
                            ("forbid", "Wait for it to finish"),
                            ("skip", "Skip the new run"),
                            ("allow", "Run both"),
                            ("replace", "Cancel it, unless it has begun to send"),
                        ],
                        default="forbid",
                        max_length=10,
                    ),
                ),
                ("max_concurrent_runs", models.PositiveIntegerField(default=1)),
                ("max_failures", models.PositiveIntegerField(default=5)),
                ("max_daily_runs", models.PositiveIntegerField()),
                ("reserve_tokens", models.PositiveBigIntegerField(default=0)),
                ("daily_tokens", models.PositiveBigIntegerField(default=0)),
                ("reserve_usd", models.DecimalField(decimal_places=9, default=Decimal("0"), max_digits=21)),
                ("daily_usd", models.DecimalField(decimal_places=9, default=Decimal("0"), max_digits=21)),
                ("revision", models.PositiveIntegerField(default=1, editable=False)),
                ("request_id", models.UUIDField(editable=False, null=True)),
                ("created_at", models.DateTimeField(editable=False)),
                ("edited_at", models.DateTimeField(editable=False, null=True)),
                ("enabled_configuration", synapse.columns.VerbatimJSONField(editable=False, null=True)),
                ("deleted_at", models.DateTimeField(editable=False, null=True)),
                ("enabled", models.BooleanField(default=False, editable=False)),
                ("enabled_at", models.DateTimeField(editable=False, null=True)),
                ("enabled_by", models.TextField(default="", editable=False)),
                ("disabled_at", models.DateTimeField(editable=False, null=True)),
                ("disabled_by", models.TextField(default="", editable=False)),
                ("disabled_reason", models.TextField(default="", editable=False)),
                ("next_run_at", models.DateTimeField(editable=False, null=True)),
                ("tzdata_version", models.TextField(db_collation="C", default="", editable=False)),
                ("window_from", models.DateTimeField(editable=False, null=True)),
                ("replaced_from", models.DateTimeField(editable=False, null=True)),
                ("found_on_time", models.DateTimeField(editable=False, null=True)),
                ("backlog_admitted", models.PositiveIntegerField(default=0, editable=False)),
                ("quota_day", models.DateField(editable=False, null=True)),
                ("quota_runs", models.PositiveIntegerField(default=0, editable=False)),
                ("quota_tokens", models.PositiveBigIntegerField(default=0, editable=False)),
                (
                    "quota_usd",
                    models.DecimalField(decimal_places=9, default=Decimal("0"), editable=False, max_digits=21),
                ),
                ("consecutive_failures", models.PositiveIntegerField(default=0, editable=False)),
                ("paused_until", models.DateTimeField(editable=False, null=True)),
                ("deferred_for", models.DateTimeField(editable=False, null=True)),
                ("deferred_since", models.DateTimeField(editable=False, null=True)),
                ("deferred_reason", models.TextField(default="", editable=False)),
                ("deferrals_recorded", models.TextField(default="", editable=False)),
                ("set_aside_at", models.DateTimeField(editable=False, null=True)),
                ("set_aside_error", models.TextField(default="", editable=False)),
                (
                    "acts_as",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="schedules",
                        to="accounts.enduser",
                    ),
                ),
                (
                    "calendar",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="schedules",
                        to="schedules.calendar",
                    ),
                ),
                (
                    "edited_by",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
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
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="schedules",
                        to="accounts.tenant",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="workflows.version",
                    ),
                ),
                (
                    "workflow",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="schedules",
                        to="workflows.workflow",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="calendar",
            constraint=models.UniqueConstraint(fields=("organization", "key"), name="calendar_key_is_unique"),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("enabled", True)), fields=["tzdata_version", "next_run_at"], name="schedule_due"
            ),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("deleted_at", None)), fields=["organization", "name"], name="schedule_by_name"
            ),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("acts_as__isnull", False)), fields=["acts_as"], name="schedule_by_end_user"
            ),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("enabled", True), ("set_aside_at__isnull", False)),
                fields=["organization", "id"],
                name="schedule_set_aside",
            ),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("disabled_by", "system:breaker"), ("enabled", False)),
                fields=["organization", "id"],
                name="schedule_self_disabled",
            ),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("enabled", True), models.Q(("deferred_reason", ""), _negated=True)),
                fields=["organization", "id"],
                name="schedule_deferred",
            ),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("enabled", False), ("enabled_at", None)),
                fields=["organization", "id"],
                name="schedule_unreviewed",
            ),
        ),
        migrations.AddConstraint(
            model_name="schedule",
            constraint=models.UniqueConstraint(
                condition=models.Q(models.Q(("key", ""), _negated=True), ("deleted_at", None)),
                fields=("organization", "key"),
                name="schedule_key_is_unique",
            ),
        ),
        migrations.AddConstraint(
            model_name="schedule",
            constraint=models.UniqueConstraint(
                condition=models.Q(("request_id__isnull", False)),
                fields=("organization", "request_id"),
                name="one_schedule_per_request",
            ),
        ),
    ]
