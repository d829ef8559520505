import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import synapse.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Bookmark",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("after", models.UUIDField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Pulse",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="AlertChannel",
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
                ("encrypted_secret", models.TextField(blank=True, editable=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("email", "Email"),
                            ("slack", "Slack"),
                            ("teams", "Microsoft Teams"),
                            ("webhook", "Webhook"),
                        ],
                        max_length=20,
                    ),
                ),
                ("config", models.JSONField(blank=True, default=dict)),
                (
                    "to",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), blank=True, default=list, size=None, verbose_name="send to"
                    ),
                ),
                (
                    "is_default",
                    models.BooleanField(
                        default=True,
                        help_text="Except those of a schedule that names its own channels.",
                        verbose_name="gets all alerts",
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
            name="Notice",
            fields=[
                ("id", models.UUIDField(default=synapse.ids.new, primary_key=True, serialize=False)),
                ("to", models.TextField()),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("run_failed", "Run failed"),
                            ("schedule_disabled", "Schedule disabled itself"),
                            ("schedule_set_aside", "Schedule set aside"),
                            ("runs_missing", "Fewer runs than expected"),
                            ("tenant_missed", "Tenant missed its run"),
                            ("clock_silent", "Clock silent"),
                            ("queue_stalled", "Queue not draining"),
                            ("deferred_too_long", "Deferred too long"),
                            ("empty_despite_activity", "Empty result despite activity"),
                            ("empty_in_a_row", "Empty results in a row"),
                            ("delivery_unknown", "Delivery unknown"),
                            ("approval_requested", "Approval requested"),
                            ("approval_waiting", "Approval waiting"),
                            ("budget_warning", "Budget at 80 %"),
                            ("budget_exhausted", "Budget used up"),
                        ]
                    ),
                ),
                ("news", models.TextField(choices=[("open", "Open"), ("resolved", "Resolved")])),
                ("alert_ids", django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), size=None)),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("pending", "Pending"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("dropped", "No longer needed"),
                        ],
                        default="pending",
                    ),
                ),
                ("attempts", models.SmallIntegerField(default=0)),
                ("due_at", models.DateTimeField()),
                ("attempted_at", models.DateTimeField(null=True)),
                ("error", models.TextField(default="")),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notices",
                        to="alerts.alertchannel",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.UUIDField(default=synapse.ids.new, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("run_failed", "Run failed"),
                            ("schedule_disabled", "Schedule disabled itself"),
                            ("schedule_set_aside", "Schedule set aside"),
                            ("runs_missing", "Fewer runs than expected"),
                            ("tenant_missed", "Tenant missed its run"),
                            ("clock_silent", "Clock silent"),
                            ("queue_stalled", "Queue not draining"),
                            ("deferred_too_long", "Deferred too long"),
                            ("empty_despite_activity", "Empty result despite activity"),
                            ("empty_in_a_row", "Empty results in a row"),
                            ("delivery_unknown", "Delivery unknown"),
                            ("approval_requested", "Approval requested"),
                            ("approval_waiting", "Approval waiting"),
                            ("budget_warning", "Budget at 80 %"),
                            ("budget_exhausted", "Budget used up"),
                        ]
                    ),
                ),
                ("cause", models.TextField()),
                ("status", models.TextField(choices=[("open", "Open"), ("resolved", "Resolved")], default="open")),
                ("summary", models.TextField(verbose_name="what happened")),
                ("path", models.TextField()),
                ("schedule_id", models.UUIDField(null=True)),
                ("run_id", models.UUIDField(null=True)),
                (
                    "channels",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("raised_at", models.DateTimeField()),
                ("resolved_at", models.DateTimeField(null=True)),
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
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="accounts.tenant"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["organization", "id"], name="alert_by_organization"),
                    models.Index(fields=["resolved_at"], name="alert_by_age"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("status", "open")),
                        fields=("kind", "organization", "cause"),
                        name="one_open_alert_per_cause",
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="alertchannel",
            constraint=models.UniqueConstraint(fields=("organization", "key"), name="alertchannel_key_is_unique"),
        ),
        migrations.AddIndex(
            model_name="notice",
            index=models.Index(condition=models.Q(("status", "pending")), fields=["due_at"], name="notice_pending"),
        ),
        migrations.AddIndex(
            model_name="notice",
            index=models.Index(fields=["channel", "attempted_at"], name="notice_by_channel"),
        ),
        migrations.AddIndex(
            model_name="notice",
            index=models.Index(fields=["attempted_at"], name="notice_by_age"),
        ),
    ]
