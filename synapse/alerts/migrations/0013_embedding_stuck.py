from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0012_event_hooks"),
    ]

    operations = [
        migrations.AlterField(
            model_name="alert",
            name="kind",
            field=models.TextField(
                choices=[
                    ("run_failed", "Run failed"),
                    ("steps_failed", "Steps failed, and the run went on"),
                    ("schedule_disabled", "Schedule disabled itself"),
                    ("schedule_set_aside", "Schedule set aside"),
                    ("schedule_stopped", "Schedule stopped for review"),
                    ("trigger_event_failed", "Event could not start a run"),
                    ("trigger_stopped", "Trigger stopped"),
                    ("trigger_held_back", "Events held back"),
                    ("runs_missing", "Fewer runs than expected"),
                    ("preflight_failed", "Fault found before a run"),
                    ("tenant_missed", "Tenant missed its run"),
                    ("clock_silent", "Clock silent"),
                    ("queue_stalled", "Queue not draining"),
                    ("connection_paused", "Connection paused"),
                    ("grant_lapsed", "Sign-in lapsed"),
                    ("event_hook_failing", "Event hook failing"),
                    ("embedding_stuck", "Search by meaning stuck"),
                    ("deferred_too_long", "Deferred too long"),
                    ("empty_despite_activity", "Empty result despite activity"),
                    ("empty_in_a_row", "Empty results in a row"),
                    ("delivery_unknown", "Delivery unknown"),
                    ("approval_requested", "Approval requested"),
                    ("approval_waiting", "Approval waiting"),
                    ("budget_warning", "Budget at 80 %"),
                    ("budget_exhausted", "Budget used up, or denied a request"),
                ]
            ),
        ),
        migrations.AlterField(
            model_name="notice",
            name="kind",
            field=models.TextField(
                choices=[
                    ("run_failed", "Run failed"),
                    ("steps_failed", "Steps failed, and the run went on"),
                    ("schedule_disabled", "Schedule disabled itself"),
                    ("schedule_set_aside", "Schedule set aside"),
                    ("schedule_stopped", "Schedule stopped for review"),
                    ("trigger_event_failed", "Event could not start a run"),
                    ("trigger_stopped", "Trigger stopped"),
                    ("trigger_held_back", "Events held back"),
                    ("runs_missing", "Fewer runs than expected"),
                    ("preflight_failed", "Fault found before a run"),
                    ("tenant_missed", "Tenant missed its run"),
                    ("clock_silent", "Clock silent"),
                    ("queue_stalled", "Queue not draining"),
                    ("connection_paused", "Connection paused"),
                    ("grant_lapsed", "Sign-in lapsed"),
                    ("event_hook_failing", "Event hook failing"),
                    ("embedding_stuck", "Search by meaning stuck"),
                    ("deferred_too_long", "Deferred too long"),
                    ("empty_despite_activity", "Empty result despite activity"),
                    ("empty_in_a_row", "Empty results in a row"),
                    ("delivery_unknown", "Delivery unknown"),
                    ("approval_requested", "Approval requested"),
                    ("approval_waiting", "Approval waiting"),
                    ("budget_warning", "Budget at 80 %"),
                    ("budget_exhausted", "Budget used up, or denied a request"),
                ]
            ),
        ),
    ]
