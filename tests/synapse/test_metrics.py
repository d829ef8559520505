import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.ledger import spend
from tests.support.ticking import finish


@pytest.mark.parametrize(
    ("configured", "sent"),
    [("", ""), ("", "Bearer "), ("s3cret", ""), ("s3cret", "Bearer s3cre"), ("s3cret", "Bearer é")],
)
def test_metrics_need_the_token(client, settings, configured, sent):
    settings.SYNAPSE_METRICS_TOKEN = configured
    assert client.get("/metrics", headers={"Authorization": sent}).status_code == 401


def test_metrics_tell_lateness_depth_outcomes_and_spend(client, settings, enabled, tick_at, clock, organization):
    settings.SYNAPSE_METRICS_TOKEN = "s3cret"
    failing, _, _ = enabled(), enabled(), enabled("5 9 * * *")
    tick_at("09:00")
    finish(failing, "error")
    spend(organization, 1.5)
    clock.set("09:07")

    page = client.get("/metrics", headers={"Authorization": "Bearer s3cret", "Host": "pod-7:8000"})

    samples = (sample for family in text_string_to_metric_families(page.text) for sample in family.samples)
    found = {" ".join([each.name.removeprefix("synapse_"), *each.labels.values()]): each.value for each in samples}
    expected = {
        "tick_lateness_seconds": 120,
        "schedules_due": 1,
        "queue_depth": 1,
        "oldest_queued_run_seconds": 420,
        "runs_ended_last_hour error": 1,
        "runs_ended_last_hour ok": 0,
        "spent_usd acme": 1.5,
        "pulse_age_seconds clock": 420,
        "pulse_age_seconds worker": float("inf"),
    }
    assert {name: found[name] for name in expected} == expected
