import django.db.models.deletion
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_removals"),
        ("ledger", "0003_size_of_a_denied_request"),
    ]

    operations = [
        migrations.AddField(
            model_name="entry",
            name="write_off_id",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AlterField(
            model_name="entry",
            name="kind",
            field=models.TextField(
                choices=[
                    ("settled", "Settled"),
                    ("released", "Released"),
                    ("estimated", "Estimated"),
                    ("reversed", "Reversed"),
                    ("written_off", "Written Off"),
                    ("reinstated", "Reinstated"),
                ]
            ),
        ),
        migrations.CreateModel(
            name="WriteOff",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField()),
                ("by", models.TextField(help_text="As the audit trail names them.")),
                ("reason", models.TextField()),
                ("requests", models.BigIntegerField()),
                ("tokens", models.BigIntegerField()),
                ("nano_usd", models.BigIntegerField()),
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
                "verbose_name": "write-off",
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="writeoff",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="dd7b425cef98bcc566deb6a500dd611ce2a50b56",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_07297",
                    table="ledger_writeoff",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="writeoff",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot truncate the % table', TG_TABLE_NAME;",
                    hash="1a03c41a796170eb266064c0d82243b3568b3464",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_eac5e",
                    table="ledger_writeoff",
                    when="BEFORE",
                ),
            ),
        ),
    ]
