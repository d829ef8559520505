from contextlib import nullcontext
from functools import partial

import jsonschema
import pytest
import yaml
from django.core.management import CommandError
from django.db import OperationalError

from audit.models import Event
from schedules import lifecycle, manifests
from schedules.lifecycle import review, trigger_edits
from schedules.models import Trigger
from synapse.manifests import schema
from tests.support.races import overtaken
from tests.support.triggers import fate, send, take_in
from workflows.models import Version
from workflows.runs import runs

WORKFLOWS = """\
[{kind: workflow, key: triage, definition: {steps: [{id: one, set: {ok: true}}]}},
 {kind: workflow, key: import, definition: {steps: [{id: one, set: {ok: true}}]}}]
---
"""
TICKET = """\
kind: trigger
key: new-ticket
workflow: triage
webhook: {verify: hmac_sha256, header: X-Signature}
secret: {env: HELPDESK_SECRET}
if: event.body.priority == "high"
once_per: "{{ event.body.id }}"
inputs: {ticket: "{{ event.body.id }}"}
acts_as: "{{ event.body.requester }}"
max_daily_runs: 500
"""
AFTER = "{kind: trigger, key: next, workflow: triage, after: {workflow: import, outcomes: [ok, empty]}}\n"
LIVE = TICKET + "enabled: true\n"


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("HELPDESK_SECRET", "planted-secret")


def test_neither_a_second_apply_nor_applying_the_export_changes_anything(apply, export):
    text = f"{LIVE}---\n{WORKFLOWS}{AFTER}"
    printed, events = apply(text), Event.objects.count()
    exported = export()

    assert apply(text) == "0 created, 0 changed, 0 deleted, 4 unchanged.\n"
    assert "0 created, 0 changed, 0 deleted" in apply(exported)
    assert (Event.objects.count(), "planted-secret" in printed + exported) == (events, False)
    assert Trigger.objects.get(enabled=True).secret == "planted-secret"
    for document in [*yaml.safe_load_all(text), *yaml.safe_load_all(exported)]:
        jsonschema.validate(document, schema.build())


def test_an_export_makes_the_same_triggers_in_another_organization(apply, export, other_organization, monkeypatch):
    apply(f"{WORKFLOWS}{LIVE}---\n{AFTER}")
    monkeypatch.setenv("TRIGGER_NEW_TICKET_SECRET", "another")

    apply(export(), organization=other_organization.key)

    assert export("--kind=trigger", organization=other_organization.key) == export("--kind=trigger")


def test_what_is_left_out_returns_to_its_default_and_the_secret_stays(apply):
    apply(WORKFLOWS + TICKET.replace("X-Signature", "X-Hub") + "name: Tickets\n")

    apply("{kind: trigger, key: new-ticket, workflow: triage, webhook: {verify: hmac_sha256}}")

    kept = Trigger.objects.values_list("name", "header", "condition", "once_per", "acts_as_template", "inputs").get()
    assert kept == ("new-ticket", "X-Signature", "", "", "", {})
    assert (Trigger.objects.get().secret, Trigger.objects.get().max_daily_runs) == ("planted-secret", 1000)


def test_a_new_secret_is_a_change_that_needs_no_review(apply, monkeypatch):
    apply(WORKFLOWS + LIVE)
    monkeypatch.setenv("HELPDESK_SECRET", "rotated")

    assert "secret: (hidden) → (new)" in apply(TICKET)
    assert Trigger.objects.get(enabled=True).secret == "rotated"


@pytest.mark.parametrize(("text", "flags"), [(TICKET.replace("500", "400"), []), (AFTER, ["--prune"])])
def test_a_live_trigger_is_not_stopped_without_leave(apply, text, flags):
    apply(WORKFLOWS + LIVE)

    with pytest.raises(CommandError, match="would disable a live schedule or trigger"):
        apply(text, *flags)
    assert Trigger.objects.get().enabled

    assert "trigger new-ticket" in apply(text, *flags, "--allow-disable")
    assert not Trigger.objects.filter(enabled=True).exists()


def test_a_change_of_source_says_that_waiting_events_are_lost(apply):
    apply(WORKFLOWS + LIVE)
    send(Trigger.objects.get(), {})

    printed = apply(AFTER.replace("next", "new-ticket"), "--allow-disable", "--dry-run")

    assert "1 event that is waiting is skipped for good" in printed


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("HELPDESK_SECRET", "ABSENT", ":8: .*The environment variable ABSENT is not set"),
        ("{env: HELPDESK_SECRET}", "hunter2", ":8: .*Keep secrets out of files"),
        ("event.body.priority", "body.priority", ":9: .*if: .*only “event”"),
        ("X-Signature", "X Signature", ":7: .*webhook.header: "),
        ("verify:", "verfiy:", ':7: .*Did you mean "verify"'),
    ],
)
def test_a_fault_is_given_with_its_line(apply, old, new, said):
    with pytest.raises(CommandError, match=said):
        apply(WORKFLOWS + TICKET.replace(old, new))


FOLLOWER = AFTER.replace("[ok, empty]}", "[cancelled]}, version: null, enabled: true")
HOOK = "---\n{kind: connection, key: crm, type: http, config: {url: 'http://127.0.0.1:9'}}\n"


@pytest.mark.parametrize("edit", ["", "task: New, "], ids=["enabled again", "edited too"])
def test_a_run_that_ends_while_an_apply_has_the_trigger_off_is_followed(apply, start, actor, monkeypatch, edit):
    apply(WORKFLOWS + FOLLOWER + HOOK)
    run, reopen = start(Version.objects.get(workflow__key="import")), review.reopen
    monkeypatch.setattr(review, "reopen", lambda *a, **k: (reopen(*a, **k), runs.cancel(actor, run)))

    apply(WORKFLOWS.replace("set: {ok: true}", "http: {connection: crm}", 1) + FOLLOWER.replace("key:", f"{edit}key:"))
    take_in()

    assert fate(Trigger.objects.get().events.get()) == "started"


@pytest.mark.parametrize("locked", [True, False], ids=["with its locks", "control without them"])
def test_an_apply_of_two_triggers_does_not_deadlock_with_an_edit(transactional_db, apply, actor, monkeypatch, locked):
    text = f"{WORKFLOWS}{AFTER}---\n{AFTER.replace('next', 'other')}"
    apply(text)
    if not locked:
        monkeypatch.setattr(manifests.TriggerKind, "lock", lambda *a: None)
    applying = partial(apply, text.replace("workflow: triage", "task: New, workflow: triage"))
    editing = partial(lifecycle.edit, actor, Trigger.objects.get(key="other"), {"max_daily_runs": 5})

    with nullcontext() if locked else pytest.raises(OperationalError, match="deadlock"):
        overtaken(monkeypatch, applying, at=(trigger_edits, "after_revision"), by=editing).result()
