"""Content is stored once, reads as if each row held all of it, and goes with its last holder."""

import hashlib
import json
import random
import re
from unittest.mock import Mock

import pytest
from django.core.exceptions import ValidationError
from django.db import connection as database
from django.db import transaction
from django.test.utils import CaptureQueriesContext

from synapse.accounts.models import EndUser
from synapse.errors import Conflict
from synapse.formats import exact
from tests.support.http import Reply
from tests.support.workflows import approve_all, state, work
from workflows.admin.runs import stored_data
from workflows.api import stored_content
from workflows.content import packing, store, streaming
from workflows.engine.interruptions import Suspend
from workflows.models import Approval, Blob, Checkpoint, Delivery, Hold, Run
from workflows.models.packed import Reader
from workflows.runs import erasure, retention
from workflows.steps import planning
from workflows.writes import approvals, preparing

TO_ALL = """
steps:
  - id: send
    deliver:
      connection: mail
      to: "{{ inputs.to }}"
      subject: Prices
      body: See the file.
      attachments: [{name: prices.txt, content: "{{ inputs.file }}"}]
"""
TO_EACH = TO_ALL.replace("    deliver:", "    for_each: inputs.to\n    deliver:").replace(
    "{{ inputs.to }}", "{{ item }}"
)
TO_EACH = TO_EACH.replace("See the file.", "Dear {{ item }}")
NOTHING = "steps: [{id: one, set: {ok: true}}]"
FILE = random.Random(1).randbytes(10_000).hex()  # PostgreSQL cannot compress it.
MESSAGE = {
    "subject": "Prices",
    "body": "See the file.",
    "html": "",
    "attachments": [{"name": "prices.txt", "content": FILE}],
}


def people(count):
    return [f"person{number}@example.com" for number in range(count)]


def stored_bytes():
    tables = [model._meta.db_table for model in (Blob, Hold, Checkpoint, Approval, Delivery)]
    with database.cursor() as cursor:
        return sum(cursor.execute(f"SELECT sum(length(t::text)) FROM {each} t").fetchone()[0] or 0 for each in tables)


def chores():
    for chore in (retention.purge_runs, retention.purge_deliveries, retention.purge_approvals, store.remove_unheld):
        chore()


def body_of(response):
    return json.loads(response.getvalue())


@pytest.fixture
def ask(publish, start, mail):
    def ask(count=3, document=TO_ALL, file=FILE, **options):
        run = start(publish(document), inputs={"to": people(count), "file": file}, **options)
        work()
        return run

    return ask


@pytest.fixture
def ask_with_a_megabyte(ask, helpdesk, http_server):
    http_server.on("/prices", Reply(json={"file": random.Random(1).randbytes(500_000).hex()}))
    fetch = "steps:\n  - {id: get, http: {connection: helpdesk, path: /prices}}"
    return lambda count: ask(count, TO_ALL.replace("steps:", fetch).replace("inputs.file", "steps.get.json.file"))


def test_a_megabyte_to_500_recipients_is_stored_once(ask_with_a_megabyte, actor, monkeypatch):
    monkeypatch.setattr("workflows.writes.sending.send_all", Mock(side_effect=Suspend(Run.Wait.CONNECTION)))
    ask_with_a_megabyte(500)
    approve_all(actor)

    assert Delivery.objects.count() == 500
    assert stored_bytes() < 6_000_000  # With the reply that fetched it, and as text, in which bytes take double.


def test_different_messages_share_their_attachment_with_each_other_and_with_a_rehearsal(ask, actor, smtp_server):
    ask(8, TO_EACH, rehearsal=True)
    run = ask(8, TO_EACH)
    approve_all(actor)

    assert state(run) == ("completed", "ok")
    assert sum(FILE.encode() in bytes(blob.data) for blob in Blob.objects.all()) == 1
    assert stored_bytes() < 5 * len(FILE)
    for to, message in zip(people(8), smtp_server.messages, strict=True):
        assert message.get_body().get_content().strip() == f"Dear {to}"
        assert next(message.iter_attachments()).get_content().strip() == FILE


def test_a_tool_call_is_stored_once(publish, start, helpdesk, api, actor, http_server):
    tool = {"key": "note", "kind": "http", "connection": "helpdesk", "description": "Add a note."}
    tool |= {"config": {"method": "POST", "path": "/notes"}}
    tool |= {"input_schema": {"type": "object", "properties": {"text": {"type": "string"}}}}
    assert api.post("/api/v1/tools/", tool).status_code == 201
    version = publish("steps: [{id: call, tool: {name: note, arguments: {text: '{{ inputs.text }}'}}}]")
    start(version, inputs={"text": FILE})
    work()
    approve_all(actor)

    assert [request.json for request in http_server.requests] == [{"text": FILE}]
    assert stored_bytes() < 3 * len(FILE)


def test_hashes_are_those_of_the_whole_content(ask, actor):
    ask()
    approve_all(actor)

    whole = [{"to": to, "content": MESSAGE} for to in people(3)]
    assert (Approval.objects.get().content, Approval.objects.get().content_hash) == (whole, approvals.hash_of(whole))
    hashes = Delivery.objects.order_by("position").values_list("content_hash", flat=True)
    assert list(hashes) == [approvals.hash_of(each) for each in whole]


def test_any_value_comes_back_as_it_was_and_hashes_the_same(publish, start):
    run, chance = start(publish(NOTHING)), random.Random(2)
    texts = ["", 'a"\\\r"json-0"', "é\ud83d\0\t", "json-" + "0" * 64, exact.ExactNumber("19.90"), "19.90"]

    def value(depth):
        kind = chance.randrange(5 if depth else 3)
        if kind < 3:
            return chance.choice([texts, [text * 2000 for text in texts], [None, True, 1.5, 10**30]][kind])
        parts = [value(depth - 1) for _ in range(chance.randrange(4))]
        return parts if kind == 3 else {f"{chance.choice(texts)}{place}": part for place, part in enumerate(parts)}

    for whole in (value(3) for _ in range(60)):
        packed = exact.loads(exact.dumps(packing.pack(run, whole)))
        assert exact.dumps(Reader(run.organization_id).whole(packed)) == exact.dumps(whole)
        assert streaming.Encoder(run.organization_id).hash_of(packed) == approvals.hash_of(whole)


def test_an_approval_whose_row_holds_all_its_content_still_covers_it(ask, actor, smtp_server):
    """As version 0.1.0 stored a waiting step."""
    run = ask()
    checkpoint, before = run.checkpoints.get(), Approval.objects.get()
    Checkpoint.objects.update(input=Reader(run.organization_id).whole(checkpoint.input))
    Approval.objects.update(content=before.content)
    Hold.objects.all().delete()
    Blob.objects.all().delete()

    assert (approve_all(actor), state(run), smtp_server.recipients) == (1, ("completed", "ok"), people(3))
    assert Approval.objects.get().content_hash == before.content_hash


@pytest.mark.parametrize("streamed", [False, True])
def test_the_api_gives_the_whole_content(ask, api, api_as, monkeypatch, streamed):
    if streamed:
        monkeypatch.setattr(stored_content, "STREAMED_ABOVE", 100)
    rehearsal, run = ask(rehearsal=True), ask()
    whole, path = [{"to": to, "content": MESSAGE} for to in people(3)], f"/api/v1/approvals/{run.approvals.get().pk}/"

    answer = api.get(path)
    assert (answer.streaming, answer["Content-Type"]) == (streamed, "application/json")
    assert body_of(answer)["content"] == body_of(api.get("/api/v1/approvals/"))["results"][0]["content"] == whole
    assert "content" not in api_as("viewer").get(path).json()
    first, again = (api.post(f"{path}approve/", headers={"Idempotency-Key": "one"}) for _ in range(2))
    assert (body_of(first)["content"], body_of(again)["content"], again["Idempotent-Replayed"]) == (
        whole,
        whole,
        "true",
    )
    work()
    assert [each["content"] for each in body_of(api.get("/api/v1/deliveries/"))["results"]] == [MESSAGE] * 3
    [step] = body_of(api.get(f"/api/v1/runs/{run.pk}/trace/"))["steps"]
    assert [each["content"] for each in step["input"]] == [MESSAGE] * 3
    assert body_of(api.get(f"/api/v1/runs/{rehearsal.pk}/trace/"))["steps"][0]["details"]["rehearsed"] == whole


@pytest.mark.parametrize("too_long_to_hold", [False, True])
def test_the_pages_show_the_content_and_never_its_digest(ask, admin_as, actor, monkeypatch, too_long_to_hold):
    if too_long_to_hold:
        monkeypatch.setattr(stored_data, "MAX_INDENTED", 1000)
    rehearsal, run, admin = ask(rehearsal=True), ask(), admin_as("admin", "approver")
    inbox = admin.get("/admin/workflows/approval/").text
    approve_all(actor)
    approval, delivery = f"approval/{run.approvals.get().pk}", f"delivery/{run.deliveries.first().pk}"

    assert "See the file." in inbox
    pages = [
        f"{approval}/change/",
        f"{delivery}/change/",
        f"run/{rehearsal.pk}/change/",
        f"run/{run.pk}/step/?step=send",
    ]
    for path in pages:
        text = admin.get(f"/admin/workflows/{path}").text
        assert FILE in text and not re.search("json-[0-9a-f]{64}", text), path
    for path in (f"{approval}/attachment/?write=2", f"{delivery}/attachment/"):
        assert admin.get(f"/admin/workflows/{path}").text == FILE
    downloaded = body_of(admin.get(f"/admin/workflows/run/{run.pk}/data/?step=send"))
    assert [each["content"] for each in downloaded["input"]] == [MESSAGE] * 3


def test_the_inbox_names_a_long_message_without_reading_it(ask_with_a_megabyte, admin_as, monkeypatch):
    ask_with_a_megabyte(3)
    read, loads = [], exact.loads
    monkeypatch.setattr(exact, "loads", lambda text, **more: read.append(len(text)) or loads(text, **more))

    inbox = admin_as("approver").get("/admin/workflows/approval/").text

    assert "Prices" in inbox and "person0@example.com" in inbox
    assert sum(read) < len(FILE)


def test_content_goes_with_its_last_holder(ask, actor, clock):
    run = ask()
    approve_all(actor)
    clock.advance("91d")
    chores()
    assert (run.checkpoints.count(), Delivery.objects.first().content) == (0, MESSAGE)

    later = ask()
    clock.advance("310d")
    chores()
    assert (run.approvals.get().content, later.approvals.get().content[0]["content"]) == (None, MESSAGE)

    work()  # Its approval has expired.
    clock.advance("401d")
    chores()
    assert (Blob.objects.count(), Hold.objects.count()) == (0, 0)


def test_an_erasure_removes_what_nobody_else_holds(ask, actor):
    ada, bob = (EndUser.objects.create(organization=actor.organization, key=key) for key in ("ada", "bob"))
    document = "scope: end_user\n" + TO_ALL
    ask(document=document, acts_as=ada)
    ask(document=document, acts_as=ada, file=FILE[::-1])
    his = ask(document=document, acts_as=bob)
    approve_all(actor)

    erasure.erase(actor, ada)
    assert not any(FILE[::-1].encode() in bytes(blob.data) for blob in Blob.objects.all())
    assert his.deliveries.first().content == MESSAGE
    erasure.erase(actor, bob)
    assert not Blob.objects.exists()


def test_a_file_is_stored_once_and_opens_only_for_its_holders(publish, start, other_organization):
    version, data = publish(NOTHING), bytes(range(256))
    first, second, other = (start(version) for _ in range(3))
    sha256 = store.keep(first, data)

    assert sha256 == store.keep(second, data) == hashlib.sha256(data).hexdigest()
    assert (Blob.objects.count(), store.read(first, sha256), store.read(other, sha256)) == (1, data, None)
    assert store.read(first, packing.pack(first, FILE)) is None

    with transaction.atomic():
        retention.purge([first.pk])
    store.remove_unheld()
    assert (store.read(first, sha256), store.read(second, sha256), Blob.objects.count()) == (None, data, 1)
    with pytest.raises(Conflict, match="has been removed"):
        store.keep(first, data)
    with pytest.raises(ValidationError, match="the limit is 25,000,000"):
        store.keep(second, bytes(store.MAX_FILE_BYTES + 1))

    Run.objects.filter(pk=other.pk).update(organization=other_organization)
    store.keep(Run.objects.get(pk=other.pk), data)
    assert Blob.objects.count() == 2


@pytest.mark.parametrize(
    ("limit", "most", "words"),
    [
        ("MAX_WRITES", 2, "more than 2 deliveries"),
        ("MAX_SENT_BYTES", 2.5 * len(FILE), "once for each recipient"),
        ("MAX_STORED_BYTES", len(FILE) + 400, "of different content"),
    ],
)
def test_a_step_past_its_total_is_refused_at_that_item_and_before_approval(ask, monkeypatch, limit, most, words):
    monkeypatch.setattr(planning, limit, most)
    run = ask(50, TO_EACH)

    assert (state(run), run.error_code, Approval.objects.count()) == (("failed", "error"), "step_too_large", 0)
    assert "Item 3 of 50" in run.error and words in run.error


def test_preparing_takes_the_same_queries_for_many_as_for_few(ask, actor, monkeypatch):
    counts, prepare = [], preparing.prepare

    def counted(*arguments):
        with CaptureQueriesContext(database) as queries:
            prepare(*arguments)
        counts.append(len(queries))

    monkeypatch.setattr(preparing, "prepare", counted)
    for count in (2, 12):
        ask(count)
        approve_all(actor)

    assert len(counts) == 2 and counts[0] == counts[1]
