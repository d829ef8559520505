"""Verifies that a run outlasts each outage shorter than its `retry_for`. The services' logs say when those were."""

from collections import Counter, defaultdict

from tests.faults.site import WAITS_FOR

RULE = "a run failed though its service came back in time"
# A run may already be waiting when an outage begins, in the pause that follows one refused call or lost reply.
EARLIER_PAUSE_SECONDS = 60
# After a failed call of its own, its next attempt may also be put off by the loss of a worker.
EARLIER_FAILURE_SECONDS = 240
BILLABLE_ATTEMPTS = 3
_IN_DOUBT = ("502", "lost reply", "cut short")

# A fan-out's children make its calls. A run that a person, a newer run or lost workers ended says nothing of waiting.
_RUNS = """
SELECT run.id::text, workflow.key, outcome, error,
    extract(epoch FROM run.started_at)::float, extract(epoch FROM run.finished_at)::float
FROM workflows_run run JOIN workflows_workflow workflow ON workflow.id = run.workflow_id
WHERE workflow.key = ANY (%s) AND (workflow.key <> 'fan-out' OR parent_id IS NOT NULL) AND finished_at IS NOT NULL
    AND outcome NOT IN ('rejected', 'replaced') AND error_code <> 'worker_lost' AND run.started_at IS NOT NULL
"""


def check(site):
    """Returns the runs that break the rule, and how many runs had each fate."""
    outages, failures = site.read("outages"), site.read("failed")
    broken, fates = [], Counter()
    for run, workflow, outcome, error, began, ended in site.sql(_RUNS, [list(WAITS_FOR)]):
        its_own = [each for each in outages if each["service"] in WAITS_FOR[workflow]]
        met = [each for each in its_own if each["since"] < ended and began < each["until"]]
        failed = [each for each in failures if each["run"] == run]
        if outcome in ("ok", "partial"):
            fates["met an outage and completed"] += bool(met)
        elif any(_seconds_away(outage, began, ended, failed) >= site.retry_for for outage in met):
            fates["failed in an outage longer than retry_for"] += 1
        elif _used_its_attempts(failed, met):
            fates["failed after three attempts in doubt"] += 1
        else:
            broken.append((run, workflow, error))
    return broken, {f"waiting runs that {fate}": number for fate, number in fates.items()}


def _seconds_away(outage, began, ended, failed):
    own = [each["when"] for each in failed if each["service"] == outage["service"]]
    just_before = [at for at in own if at >= outage["since"] - EARLIER_FAILURE_SECONDS]
    since = min([outage["since"] - EARLIER_PAUSE_SECONDS, *just_before])
    return min(outage["until"], ended) - max(since, began)


def _used_its_attempts(failures, outages):
    """Three calls to one service may have been billed. That is no excuse if one short outage got them all."""
    in_doubt = defaultdict(list)
    for each in failures:
        if each["how"] in _IN_DOUBT:
            in_doubt[each["service"], each["part"]].append(each["when"])
    for times in in_doubt.values():
        in_one = any(all(outage["since"] <= at <= outage["until"] for at in times) for outage in outages)
        if len(times) >= BILLABLE_ATTEMPTS and not in_one:
            return True
    return False
