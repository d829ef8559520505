"""Restore the database that a release stored, migrate it, and go on from there with today's code."""

import json
import re
from collections import Counter, defaultdict
from contextlib import suppress
from types import SimpleNamespace

import pytest

from tests.released import answers, losses, stored, story, surface
from tests.released.installation import Installation, new_database, with_ports
from tests.support.processes import CHECKOUT
from workflows.backtests.starting import MOST_ACTIVE

# Django's own, to which Synapse never writes.
UNUSED_TABLES = {"auth_group", "auth_group_permissions", "django_admin_log"}


@pytest.fixture(scope="module")
def migrated(release, postgres_server, tmp_path_factory):
    """The release's database, migrated once for the tests to copy, and what it held before."""
    with new_database(postgres_server) as url:
        synapse = Installation(CHECKOUT, url, tmp_path_factory.mktemp("migrated"))
        synapse.set_clock(release.read("installation")["clock"])
        synapse.sql(release.unpack("database.sql"))
        rows, [(head,)] = synapse.count_rows(), synapse.sql("SELECT max(position) FROM audit_seal")
        synapse.run("migrate")
        yield SimpleNamespace(synapse=synapse, rows=rows, head=head)


@pytest.fixture(scope="module")
def upgrade(release, migrated, postgres_server, tmp_path_factory):
    """What was seen during one upgrade, which takes too long to repeat for each test."""
    facts, seen = release.read("installation"), SimpleNamespace()
    folder = tmp_path_factory.mktemp("upgrade")
    with stored.restored(release, CHECKOUT, postgres_server, folder, copy_of=migrated.synapse) as (synapse, servers):
        with synapse.serving():
            routes = json.loads(release.unpack("answers.json"))
            asked = {route: answers.ask(synapse, route, facts["token"]) for route in routes}
            seen.answers = with_ports(asked, dict(zip(servers.ports, facts["ports"], strict=True)))
            seen.metrics = surface.metrics(synapse.scrape())
            seen.repeated_run = synapse.call("POST", **story.REPEATED)
            seen.old_session = synapse.client.get("/admin/", headers={"Cookie": f"sessionid={facts['session']}"})
            seen.signs_in = synapse.sign_in(story.EMAIL, facts["password"])
            seen.sequel = story.after(synapse, servers)
            seen.approvals = synapse.listed("approvals/")
            seen.backtested = backtested(synapse, routes["runs/"]["results"])
        seen.audit, seen.ledger = synapse.run("audit_verify"), synapse.run("ledger_reconcile")
        seen.reservations = synapse.count_rows()["ledger_reservation"]
    return seen


def backtested(synapse, runs):
    """The cases of playing each of the release's completed runs again, with the version that it ran."""
    by_version, cases = defaultdict(list), []
    for run in runs:
        if run["status"] == "completed" and not run["rehearsal"]:
            by_version[run["workflow"], run["version"]].append(run["id"])
    waiting = list(by_version.items())
    while waiting:
        started = []
        while waiting and len(started) < MOST_ACTIVE:
            (workflow, version), ids = waiting.pop()
            with suppress(AssertionError):  # All of them have been purged.
                started.append(synapse.post(f"workflows/{workflow}/backtests/", version=version, runs=ids))
        synapse.work()
        for shown in (synapse.get(f"backtests/{each['id']}/") for each in started):
            cases += [case | {"workflow": shown["workflow"]} for case in shown["cases"]]
    return cases


@pytest.fixture(scope="module")
def recorded(release):
    return json.loads(release.unpack("answers.json"))


def repeats(release, calls):
    """The calls that the release had already made and need not be made again, and any made twice since."""
    finished = set(release.read("installation")["calls"]) - story.UNFINISHED
    return sorted(call for call, times in Counter(calls).items() if call in finished or times > 1)


def test_the_dump_has_rows_in_every_table(migrated):
    assert {table for table, rows in migrated.rows.items() if not rows} == UNUSED_TABLES


def test_the_releases_runs_can_be_backtested(upgrade):
    assert {(case["result"], case["paid_usd"]) for case in upgrade.backtested} == {("same", "0.00")}
    assert {"report", "keyed", "fan-out"} <= {case["workflow"] for case in upgrade.backtested}


def test_the_dump_has_runs_in_flight_in_each_state(recorded):
    runs = {(run["workflow"], run["waiting_for"] or run["status"]) for run in recorded["runs/"]["results"]}
    deliveries = {delivery["status"] for delivery in recorded["deliveries/"]["results"]}

    assert runs >= {
        *((name, "approval") for name in ("awaiting-approval", "asking-first", "agent-awaiting-approval")),
        *((name, "retry") for name in ("mid-loop", "mid-sends", "mid-paging", "mid-nested", "fan-out")),
        *((name, "running") for name in ("mid-agent", "killed-mid-send")),
        *((name, "completed") for name in ("keyed", "finished", "fan-out")),
        ("awaiting-approval", "queued"),
        ("fan-out", "children"),
        ("failed", "failed"),
        ("unknown-delivery", "delivery"),
    }
    assert deliveries == {"pending", "sending", "sent", "failed", "unknown"}


def test_every_answer_of_the_api_keeps_its_values(upgrade, recorded):
    changed = [each for route, old in recorded.items() for each in answers.changes(old, upgrade.answers[route], route)]

    assert not changed, "\n".join(changed)


def test_an_answer_may_gain_a_field_and_change_in_no_other_way():
    old = {"rows": [{"a": 1}]}

    assert answers.changes(old, {"rows": [{"a": 1, "b": 2}], "more": 3}, "") == []
    for rows in ([{"a": 2}], [{"a": True}], [{"a": "1"}], [{}], [], [{"a": 1}, {"a": 1}]):
        assert len(answers.changes(old, {"rows": rows}, "")) == 1


def test_passwords_sessions_and_idempotency_keys_still_work(upgrade, recorded):
    assert upgrade.signs_in
    assert upgrade.old_session.status_code == 200
    assert f"runs/{upgrade.repeated_run['id']}/" in recorded


def test_metrics_keep_their_names_and_labels(release, upgrade):
    assert losses.of_names(release.read("installation")["metrics"], upgrade.metrics) == []


def test_no_paid_step_read_or_send_is_repeated(release, upgrade):
    assert repeats(release, upgrade.sequel["calls"]) == []
    assert set(upgrade.sequel["calls"]) >= story.UNFINISHED


def test_receivers_get_what_the_release_would_have_sent_and_nothing_before_its_approval(release, upgrade):
    released = release.read("sequel")

    assert upgrade.sequel["calls unattended"] == released["calls unattended"]
    assert upgrade.sequel["calls"] == released["calls"]


def test_every_run_ends_with_the_result_and_cost_that_the_release_would_have_given(release, upgrade):
    unfinished = [run for run in upgrade.sequel["runs"] if run["status"] != "completed"]

    assert sorted(run["outcome"] for run in unfinished) == ["budget_denied", "rejected"]
    assert upgrade.sequel["runs"] == release.read("sequel")["runs"]


def test_pending_approvals_are_decided_under_their_hashes_and_not_asked_again(upgrade, recorded):
    pending = [each for each in recorded["approvals/"]["results"] if each["status"] == "pending"]
    runs = {each["run"] for each in pending}

    decided = [(each["id"], each["content_hash"], each["status"]) for each in upgrade.approvals if each["run"] in runs]

    assert decided == [(each["id"], each["content_hash"], "approved") for each in pending]


def test_the_audit_chain_grows_and_verifies_and_the_ledger_reconciles(migrated, upgrade):
    [sealed] = re.findall(r"All (\d+) sealed events are intact", upgrade.audit)

    assert int(sealed) > migrated.head
    assert "The ledger reconciles." in upgrade.ledger
    assert upgrade.reservations == 0


def test_checkpoints_under_other_names_are_seen_as_repeats(release, migrated, postgres_server, tmp_path):
    """The control. Renaming what is stored does to a run what renaming it in the code would."""
    with stored.restored(release, CHECKOUT, postgres_server, tmp_path, copy_of=migrated.synapse) as (synapse, servers):
        synapse.sql("UPDATE workflows_checkpoint SET name = regexp_replace(name, '(item|page|turn)-', '\\1_')")
        synapse.set_clock("2025-01-06T10:00:00Z")
        synapse.work()

        repeated = set(repeats(release, servers.calls()))

    assert repeated >= {"model item-a, turn 1", "GET /api/pages", "model mid-agent, turn 1"}
