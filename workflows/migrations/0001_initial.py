from decimal import Decimal

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.core.validators
import django.db.models.deletion
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

import synapse.columns
import synapse.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=synapse.ids.new, primary_key=True, serialize=False)),
                ("root_id", models.UUIDField()),
                ("triggered_by", models.TextField()),
                ("schedule_id", models.UUIDField(null=True)),
                ("intended_at", models.DateTimeField(null=True)),
                ("window_start", models.DateTimeField(null=True)),
                ("window_end", models.DateTimeField(null=True)),
                ("local_date", models.DateField(null=True)),
                ("max_children", models.IntegerField(null=True)),
                ("rehearsal", models.BooleanField(db_default=False)),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("waiting", "Waiting"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_default="queued",
                    ),
                ),
                (
                    "waiting_for",
                    models.TextField(
                        choices=[
                            ("approval", "an approval"),
                            ("retry", "its next attempt"),
                            ("children", "its child runs"),
                            ("delivery", "a delivery whose fate is unknown"),
                            ("freeze", "the freeze to end"),
                            ("earlier_run", "the same tenant's earlier run"),
                            ("budget", "other requests under the same budget"),
                            ("connection", "a busy connection"),
                        ],
                        db_default="",
                    ),
                ),
                (
                    "outcome",
                    models.TextField(
                        choices=[
                            ("ok", "Done"),
                            ("empty", "Nothing to send"),
                            ("partial", "Some tenants failed"),
                            ("error", "Error"),
                            ("budget_denied", "Denied by a budget"),
                            ("approval_expired", "Approval expired"),
                            ("rejected", "Rejected"),
                            ("replaced", "Replaced"),
                            ("skipped", "Skipped"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_default="",
                    ),
                ),
                ("error_code", models.TextField(db_default="")),
                ("error", models.TextField(db_default="")),
                ("runnable_at", models.DateTimeField(null=True)),
                (
                    "stop_requested",
                    models.TextField(
                        choices=[
                            ("ok", "Done"),
                            ("empty", "Nothing to send"),
                            ("partial", "Some tenants failed"),
                            ("error", "Error"),
                            ("budget_denied", "Denied by a budget"),
                            ("approval_expired", "Approval expired"),
                            ("rejected", "Rejected"),
                            ("replaced", "Replaced"),
                            ("skipped", "Skipped"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_default="",
                    ),
                ),
                ("attempt", models.IntegerField(db_default=0)),
                ("crashes", models.SmallIntegerField(db_default=0)),
                ("lease_expires_at", models.DateTimeField(null=True)),
                ("calling", models.BigIntegerField(null=True)),
                ("worked_seconds", models.FloatField(db_default=0)),
                ("purged", models.BooleanField(db_default=False)),
                ("watched_attempt", models.IntegerField(db_default=-1)),
                ("created_at", models.DateTimeField()),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "acts_as",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.enduser",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="children",
                        to="workflows.run",
                    ),
                ),
                (
                    "started_by",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Connection",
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
                            ("http", "HTTP API"),
                            ("postgres", "PostgreSQL database"),
                            ("mcp", "MCP server"),
                            ("model", "Model provider"),
                            ("email", "Email"),
                            ("slack", "Slack"),
                            ("teams", "Microsoft Teams"),
                            ("webhook", "Webhook"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("internal", "The organization"),
                            ("tenant", "Each tenant"),
                            ("end_user", "Each end user"),
                        ],
                        default="internal",
                        max_length=20,
                        verbose_name="credentials belong to",
                    ),
                ),
                ("config", models.JSONField(blank=True, default=dict)),
                ("writes_need_approval", models.BooleanField(default=True)),
                (
                    "deduplicates_for",
                    models.DurationField(
                        blank=True,
                        help_text="How long the receiver ignores a repeat of the same idempotency key.",
                        null=True,
                    ),
                ),
                (
                    "allowed_recipients",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=320),
                        blank=True,
                        default=list,
                        help_text="Addresses, or whole domains as @example.com, that a model may choose without approval.",
                        size=None,
                    ),
                ),
                (
                    "allowed_workflows",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=200),
                        blank=True,
                        default=list,
                        help_text="The keys of the workflows that may use this connection. Empty allows all.",
                        size=None,
                    ),
                ),
                (
                    "max_concurrent_calls",
                    models.PositiveIntegerField(
                        blank=True, null=True, validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=1, editable=False)),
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
            name="Approval",
            fields=[
                ("id", models.UUIDField(default=synapse.ids.new, primary_key=True, serialize=False)),
                ("step", models.TextField()),
                ("connection_revision", models.PositiveIntegerField(null=True)),
                ("content", synapse.columns.VerbatimJSONField(null=True)),
                ("content_hash", models.CharField(max_length=64)),
                (
                    "approvers",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="pending",
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField()),
                ("decided_at", models.DateTimeField(null=True)),
                ("comment", models.TextField(default="")),
                (
                    "decided_by",
                    models.ForeignKey(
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
                    "connection",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="workflows.connection",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="approvals", to="workflows.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Credential",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("encrypted_secret", models.TextField(blank=True, editable=False)),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="credentials",
                        to="workflows.connection",
                    ),
                ),
                (
                    "end_user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="credentials",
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
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="credentials",
                        to="accounts.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Document",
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
                ("title", models.CharField(max_length=300)),
                ("content", models.TextField(validators=[django.core.validators.MaxLengthValidator(200000)])),
                ("public", models.BooleanField(default=False, verbose_name="open to every run")),
                (
                    "words",
                    models.GeneratedField(
                        db_persist=True,
                        expression=django.contrib.postgres.search.CombinedSearchVector(
                            django.contrib.postgres.search.SearchVector("title", config="english", weight="A"),
                            "||",
                            django.contrib.postgres.search.SearchVector("content", config="english", weight="B"),
                            django.contrib.postgres.search.SearchConfig("english"),
                        ),
                        output_field=django.contrib.postgres.search.SearchVectorField(),
                    ),
                ),
                ("end_users", models.ManyToManyField(blank=True, related_name="documents", to="accounts.enduser")),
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
                    "tenants",
                    models.ManyToManyField(
                        blank=True, help_text="Their end users may read it too.", related_name="+", to="accounts.tenant"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="LanguageModel",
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
                    "name",
                    models.CharField(
                        help_text="The provider's name for the model, or the Azure deployment.", max_length=200
                    ),
                ),
                (
                    "input_usd_per_million",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                        verbose_name="input, USD per million tokens",
                    ),
                ),
                (
                    "output_usd_per_million",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                        verbose_name="output, USD per million tokens",
                    ),
                ),
                (
                    "cache_read_usd_per_million",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                        verbose_name="cache reads, USD per million tokens",
                    ),
                ),
                (
                    "cache_write_usd_per_million",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                        verbose_name="cache writes, USD per million tokens",
                    ),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="language_models",
                        to="workflows.connection",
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
                "verbose_name": "model",
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="RunPayload",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="payload",
                        serialize=False,
                        to="workflows.run",
                    ),
                ),
                ("inputs", synapse.columns.VerbatimJSONField(default=dict)),
                ("task", models.TextField(default="")),
                ("output", synapse.columns.VerbatimJSONField(null=True)),
                ("fan_out", synapse.columns.VerbatimJSONField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.UUIDField(default=synapse.ids.new, primary_key=True, serialize=False)),
                ("key", models.CharField(db_collation="C", max_length=64, unique=True)),
                ("step", models.TextField()),
                ("to", models.TextField()),
                ("content", synapse.columns.VerbatimJSONField(null=True)),
                ("content_hash", models.CharField(max_length=64)),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("pending", "Pending"),
                            ("sending", "Sending"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("unknown", "Unknown"),
                        ],
                        default="pending",
                    ),
                ),
                ("sends", models.IntegerField(default=0)),
                ("failures", models.SmallIntegerField(default=0)),
                ("doubted_since", models.DateTimeField(null=True)),
                ("deadline", models.DateTimeField(null=True)),
                ("result", synapse.columns.VerbatimJSONField(null=True)),
                ("error", models.TextField(default="")),
                ("created_at", models.DateTimeField()),
                ("sent_at", models.DateTimeField(null=True)),
                (
                    "approval",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deliveries",
                        to="workflows.approval",
                    ),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="workflows.connection"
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
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="deliveries", to="workflows.run"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
            },
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("kind", models.TextField()),
                (
                    "status",
                    models.TextField(
                        choices=[("done", "Done"), ("skipped", "Skipped"), ("waiting", "Waiting"), ("failed", "Failed")]
                    ),
                ),
                ("input", synapse.columns.VerbatimJSONField(null=True)),
                ("output", synapse.columns.VerbatimJSONField(null=True)),
                ("details", synapse.columns.VerbatimJSONField(default=dict)),
                ("error", models.TextField(default="")),
                ("failures", models.SmallIntegerField(default=0)),
                ("started_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="checkpoints",
                        to="workflows.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tool",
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
                    "kind",
                    models.CharField(
                        choices=[
                            ("http", "HTTP call"),
                            ("sql", "SQL query"),
                            ("mcp", "MCP tool"),
                            ("workflow", "Another workflow"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "description",
                    models.TextField(blank=True, help_text="What the model is told about the tool.", max_length=4000),
                ),
                ("config", synapse.columns.VerbatimJSONField(blank=True, default=dict)),
                ("input_schema", synapse.columns.VerbatimJSONField(blank=True, default=dict)),
                (
                    "bound",
                    synapse.columns.VerbatimJSONField(
                        blank=True, default=dict, help_text="Arguments that templates fill in, not the model."
                    ),
                ),
                (
                    "read_only",
                    models.BooleanField(default=False, help_text="It changes nothing, so it needs no approval."),
                ),
                ("writes_need_approval", models.BooleanField(default=True)),
                (
                    "connection",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tools",
                        to="workflows.connection",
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
            name="Version",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("source", models.TextField()),
                ("definition", synapse.columns.VerbatimJSONField()),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("internal", "The organization"),
                            ("tenant", "Each tenant"),
                            ("end_user", "Each end user"),
                        ],
                        default="internal",
                        max_length=20,
                    ),
                ),
                ("fans_out", models.BooleanField(default=False)),
                ("footprint", models.JSONField(default=dict)),
                ("tools", synapse.columns.VerbatimJSONField(default=dict)),
                ("published_at", models.DateTimeField()),
                ("published_by", models.TextField()),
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
        ),
        migrations.AddField(
            model_name="run",
            name="version",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="workflows.version",
            ),
        ),
        migrations.CreateModel(
            name="Workflow",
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
                ("draft", models.TextField(blank=True)),
                (
                    "latest_version",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="workflows.version",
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
        migrations.AddField(
            model_name="version",
            name="workflow",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="versions", to="workflows.workflow"
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="workflow",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="workflows.workflow",
            ),
        ),
        migrations.CreateModel(
            name="Memory",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("value", models.TextField()),
                ("updated_at", models.DateTimeField()),
                (
                    "end_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memories",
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
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workflows.workflow",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "memories",
            },
        ),
        migrations.AddConstraint(
            model_name="connection",
            constraint=models.UniqueConstraint(fields=("organization", "key"), name="connection_key_is_unique"),
        ),
        migrations.AddConstraint(
            model_name="credential",
            constraint=models.CheckConstraint(
                condition=models.Q(("tenant", None), ("end_user", None), _connector="XOR"),
                name="credential_has_one_owner",
            ),
        ),
        migrations.AddConstraint(
            model_name="credential",
            constraint=models.UniqueConstraint(fields=("connection", "tenant"), name="one_credential_per_tenant"),
        ),
        migrations.AddConstraint(
            model_name="credential",
            constraint=models.UniqueConstraint(fields=("connection", "end_user"), name="one_credential_per_end_user"),
        ),
        migrations.AddIndex(
            model_name="document",
            index=django.contrib.postgres.indexes.GinIndex(fields=["words"], name="document_words"),
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=models.UniqueConstraint(fields=("organization", "key"), name="document_key_is_unique"),
        ),
        migrations.AddConstraint(
            model_name="languagemodel",
            constraint=models.UniqueConstraint(fields=("organization", "key"), name="languagemodel_key_is_unique"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["organization", "id"], name="delivery_by_organization"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("status__in", ["sending", "unknown"])),
                fields=["organization"],
                name="delivery_open",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("content__isnull", False)),
                fields=["organization", "created_at"],
                name="delivery_with_content",
            ),
        ),
        migrations.AddConstraint(
            model_name="checkpoint",
            constraint=models.UniqueConstraint(fields=("run", "name"), name="one_checkpoint_per_name"),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["organization", "id"], name="approval_by_organization"),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("status", "pending")), fields=["organization", "id"], name="approval_pending"
            ),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("content__isnull", False)),
                fields=["organization", "created_at"],
                name="approval_with_content",
            ),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "pending")), fields=("run", "step"), name="one_question_at_a_time"
            ),
        ),
        migrations.AddConstraint(
            model_name="tool",
            constraint=models.UniqueConstraint(fields=("organization", "key"), name="tool_key_is_unique"),
        ),
        migrations.AddConstraint(
            model_name="workflow",
            constraint=models.UniqueConstraint(fields=("organization", "key"), name="workflow_key_is_unique"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("workflow", "number"), name="version_number_is_unique"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="version",
            trigger=pgtrigger.compiler.Trigger(
                name="immutable",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="62ddfc84649d2b8c32cb274f951433370554dc08",
                    operation="UPDATE",
                    pgid="pgtrigger_immutable_89f09",
                    table="workflows_version",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("runnable_at__isnull", False)),
                fields=["organization", "runnable_at"],
                name="run_runnable",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("status", "running")), fields=["root_id"], name="run_running"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("parent", None), ("status__in", ["queued", "running", "waiting"])),
                fields=["schedule_id"],
                name="run_active_by_schedule",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["organization", "id"], name="run_by_organization"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["schedule_id", "id"], name="run_by_schedule"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=django.contrib.postgres.indexes.BrinIndex(
                autosummarize=True, fields=["created_at"], name="run_by_time"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status__in", ["waiting", "failed", "cancelled"])),
                fields=["organization", "status", "id"],
                name="run_by_rare_status",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("outcome__in", ["", "ok"]), _negated=True),
                fields=["organization", "outcome", "id"],
                name="run_by_rare_outcome",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("parent__isnull", False)),
                fields=["parent", "status", "runnable_at"],
                name="run_by_parent",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("runnable_at", None), ("status", "queued")),
                fields=["parent", "id"],
                name="run_held_back",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("parent__isnull", False), ("status__in", ["queued", "running", "waiting"])),
                fields=["schedule_id", "tenant"],
                name="run_active_by_tenant",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("tenant__isnull", False)), fields=["tenant", "id"], name="run_by_tenant"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("acts_as__isnull", False)), fields=["acts_as", "id"], name="run_by_end_user"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    models.Q(("status", "failed"), ("outcome__in", ["empty", "skipped"]), _connector="OR"),
                    ("watched_attempt__lt", models.F("attempt")),
                ),
                fields=["finished_at"],
                name="run_unwatched",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status", "failed")), fields=["organization", "finished_at"], name="run_failed"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("finished_at__isnull", False), ("purged", False)),
                fields=["organization", "finished_at"],
                name="run_with_content",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("local_date__isnull", False), ("rehearsal", False)),
                fields=("schedule_id", "local_date", "tenant"),
                name="one_child_per_tenant_and_day",
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.UniqueConstraint(
                fields=("end_user", "workflow", "tenant", "key"), name="one_memory_per_key", nulls_distinct=False
            ),
        ),
    ]
