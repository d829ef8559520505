"""What an autoscaler reads: how many runs a worker could claim now."""

from django.db import migrations

VIEW = """
    CREATE VIEW synapse_queue_depth AS SELECT (
        SELECT count(*) FROM workflows_run JOIN accounts_organization owner ON owner.id = organization_id
        WHERE runnable_at <= now() AND NOT (frozen AND waiting_for = 'freeze')
    ) + (SELECT count(*) FROM workflows_run WHERE status = 'running' AND lease_expires_at <= now()) AS runnable
"""


class Migration(migrations.Migration):
    dependencies = [("workflows", "0001_initial")]

    operations = [migrations.RunSQL(VIEW, "DROP VIEW synapse_queue_depth")]
