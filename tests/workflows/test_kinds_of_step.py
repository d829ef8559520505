"""A kind of step from a plug-in is safe without saying so, and its absence stops only the workflows that use it."""

from datetime import timedelta
from html import unescape

import pytest
from django.core.exceptions import ImproperlyConfigured, ValidationError
from jsonschema import Draft202012Validator

from synapse.accounts.models import Tenant
from synapse.formats import documents
from synapse.formats.documents import DocumentError
from synapse.manifests import schema as manifest_schema
from synapse.outbound import OutboundError
from tests.support.http import Reply, drop
from tests.support.workflows import approve_all, output, state, work, work_through_retries
from workflows import definition
from workflows.connections.http import client
from workflows.connections.http.kind import Http
from workflows.definition import fields
from workflows.definition.kinds import STEPS, StepKind
from workflows.engine.interruptions import StepFailed
from workflows.models import Approval, Checkpoint, Connection, Delivery, Run, Tool
from workflows.runs import retention
from workflows.steps.base import ReadStep, WriteStep, rendered
from workflows.tools import tools
from workflows.writes import calls

ANN, EVE = "ann@example.com", "eve@example.org"
MISSING = "The kind of step “acme.post_note” comes from the plug-in “acme”, which is not installed."


class PostNote(WriteStep):
    connection_kind = Http
    schema = fields.mapping(
        "Post a note.", ("text",), to=fields.text("Who."), text=fields.text("The note."), method=fields.text("How.")
    )
    outputs = ("status",)

    def send(self, endpoint, write, timeout_seconds):
        reply = client.call(endpoint, method="POST", body=write.content, timeout_seconds=timeout_seconds)
        if write.content["text"] == "Break":
            raise KeyError(endpoint.secret)
        return reply


class Echo(ReadStep):
    schema = {"properties": {"text": {}, "times": {"minimum": 1}}, "required": ["text"]}
    outputs = ("text",)

    def run(self, execution, step, checkpoint, context):
        return rendered(step, context)


class Pick(Echo):
    expression_fields = ("text",)
    output_may_come_from_model = False

    def run(self, execution, step, checkpoint, context):
        return {"text": EVE}


class Undecided(StepKind):
    pass


class Unconnected(PostNote):
    connection_kind = None


@pytest.fixture(autouse=True)
def install(monkeypatch):
    """Installs the plug-in's kinds, and returns a function that puts others in their place."""
    built_in = dict(STEPS._paths)

    def only(**kinds):
        paths = {f"acme.{name}": f"{__name__}.{kind.__name__}" for name, kind in kinds.items()}
        monkeypatch.setattr(STEPS, "_paths", built_in | paths)
        monkeypatch.setattr(STEPS, "_loaded", {})

    only(post_note=PostNote, echo=Echo, pick=Pick)
    return only


@pytest.fixture
def notes(connect, http_server):
    http_server.on("*", Reply())
    return connect("notes", "http", {"url": http_server.url}, secret="s3cret-token")


def note(*earlier, **body):
    step = {"id": "note", "acme.post_note": {"connection": "notes", "text": "Hello {{ run.workflow }}", **body}}
    return {"steps": [*earlier, step], "output": "{{ steps.note }}"}


def waive(connection, **more):
    Connection.objects.filter(pk=connection.pk).update(writes_need_approval=False, **more)


def page(browser, path):
    answer = browser.get(path)
    assert answer.status_code == 200
    return unescape(answer.content.decode())


def test_a_write_waits_for_approval_and_is_then_a_delivery(publish, start, notes, http_server, actor):
    version = publish(note())
    run = start(version)
    work()
    assert (state(run), http_server.requests) == (("waiting", "approval"), [])

    approve_all(actor)

    assert [request.json for request in http_server.requests] == [{"text": "Hello report"}]
    assert (output(run), Delivery.objects.get().status) == ({"status": 200}, "sent")
    assert version.footprint["writes"] == ["Step note writes with acme.post_note through notes"]
    assert version.footprint["connections"] == ["notes"]


def test_a_rehearsal_sends_nothing_and_shows_what_it_would(publish, start, notes, http_server, admin_as):
    waive(notes)
    run = start(publish(note()), rehearsal=True)
    work()

    assert (output(run), http_server.requests, Delivery.objects.count()) == ({"status": None}, [], 0)
    assert "Hello report" in page(admin_as("admin"), f"/admin/workflows/run/{run.pk}/change/")


@pytest.mark.parametrize("is_removed", [False, True])
def test_its_pages_show_each_field_even_one_that_a_built_in_kind_has(
    publish, start, notes, actor, admin_as, install, is_removed
):
    start(publish(note(to=ANN, method="pigeon")))
    work()
    browser = admin_as("admin", "approver")
    inbox = page(browser, "/admin/workflows/approval/")
    approve_all(actor)
    if is_removed:
        install()

    approval = page(browser, f"/admin/workflows/approval/{Approval.objects.get().pk}/change/")
    delivery = page(browser, f"/admin/workflows/delivery/{Delivery.objects.get().pk}/change/")

    for shown in (inbox, approval, delivery):
        assert [words for words in (ANN, "Hello report", "pigeon") if words not in shown] == []
    assert "acme.post_note" in approval


SAID = {"id": "said", "acme.echo": {"text": EVE}}  # It does not say that its output cannot be a model's.
PICKED = {"id": "picked", "acme.pick": {"text": "steps.said.text"}}


@pytest.mark.parametrize(
    ("document", "allowed", "ends"),
    [
        (note(SAID, to=EVE), [], "ok"),
        (note(SAID, to="{{ steps.said.text }}"), [], "approval"),
        (note(SAID, to="{{ steps.said.text }}"), ["@example.org"], "ok"),
        (note(SAID, to=ANN, text="Copy {{ steps.said.text }}"), [ANN], "approval"),
        (note(SAID, to=ANN, method="#channel-{{ steps.said.text | length }}"), [ANN], "approval"),
        (note(SAID, to="#everyone, {{ steps.said.text }}"), ["@example.org"], "approval"),
        (note(SAID, text="{{ steps.said.text | length }}"), [], "approval"),
        (note(SAID, PICKED, to="{{ steps.picked.text }}"), [], "approval"),
        (note(PICKED | {"acme.pick": {"text": "task"}}, to="{{ steps.picked.text }}"), [], "ok"),
    ],
)
def test_a_waiver_does_not_cover_a_stranger_whom_a_model_may_have_chosen(
    publish, start, notes, document, allowed, ends
):
    waive(notes, allowed_recipients=allowed)
    run = start(publish(document))
    work()

    assert state(run)[1] == ends


@pytest.mark.parametrize("second", [("team", {"text": "Two"}), ("TEAM", {"text": "One"})])
def test_a_plan_whose_writes_would_share_a_key_fails_and_sends_none(
    publish, start, notes, http_server, monkeypatch, second
):
    monkeypatch.setattr(PostNote, "plan", lambda *_: [("team", {"text": "One"}), second])
    waive(notes)
    run = start(publish(note()))
    work()

    assert (state(run), http_server.requests) == (("failed", "error"), [])
    assert "two different writes" in run.error


@pytest.mark.parametrize(("text", "reply"), [("Break", Reply()), ("Hello", drop)])
def test_a_send_in_doubt_is_left_to_a_person_and_never_repeated(
    publish, start, notes, http_server, clock, caplog, text, reply
):
    waive(notes, deduplicates_for=timedelta(hours=1))  # No use here: the kind does not say that it sends its key.
    http_server.on("*", reply)
    run = start(publish(note(text=text)))
    work_through_retries(clock)
    Run.objects.filter(pk=run.pk).update(runnable_at=run.created_at)
    work()

    delivery = Delivery.objects.get()
    assert (state(run), delivery.status, len(http_server.requests)) == (("waiting", "delivery"), "unknown", 1)
    assert Run.objects.get().attempt == 2
    assert "s3cret-token" not in delivery.error + caplog.text


def test_the_served_schemas_have_its_body(api):
    served = Draft202012Validator(api.get("/api/v1/schema/workflow/").json())

    assert served.is_valid(note())
    assert not served.is_valid({"steps": [{"id": "note", "acme.post_note": {"text": "No connection"}}]})
    assert "acme.post_note" in str(manifest_schema.build.__wrapped__())  # Past its cache, which other tests share.


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        ({"acme.echo": {}}, "“acme.echo” needs “text”."),
        ({"acme.echo": "hello"}, "“acme.echo” must be a mapping."),
        ({"acme.echo": {"text": "", "times": 0}}, "“times” cannot be “0”."),
        ({"acme.echo": {"text": "{{ nothing }}"}}, "Templates have no “nothing”."),
        ({"acme.pick": {"text": "steps.nothing.text"}}, "There is no step “nothing”."),
    ],
)
def test_its_body_is_checked_whatever_its_schema_leaves_out(step, fault):
    [found] = definition.faults(documents.from_value({"steps": [{"id": "a", **step}]}))

    assert found.message.startswith(fault)


def test_it_takes_only_the_kind_of_connection_that_it_asks_for(publish, notes, mail):
    with pytest.raises(DocumentError, match="post_note” cannot use “mail”"):
        publish(note(connection="mail"))


@pytest.mark.parametrize(("kind", "why"), [(Undecided, "ReadStep or WriteStep"), (Unconnected, "connection_kind")])
def test_a_kind_that_leaves_its_effect_open_is_refused(install, kind, why):
    install(vague=kind)

    with pytest.raises(ImproperlyConfigured, match=why):
        STEPS["acme.vague"]


def test_publishing_names_a_missing_plug_in(publish, notes, install):
    install()

    with pytest.raises(DocumentError, match=MISSING):
        publish(note())


@pytest.mark.parametrize("how", ["alone", "for each tenant", "as a tool"])
def test_a_run_fails_before_any_step_if_its_plug_in_is_missing(publish, start, notes, install, actor, how):
    first = {"id": "first", "set": {"ok": True}}
    Tenant.objects.create(organization=actor.organization, key="t")
    document = note(first) | ({"fan_out": {}} if how == "for each tenant" else {})
    version = publish(document)
    if how == "as a tool":
        tool = Tool(key="inner", kind="workflow", description="Notes.", config={"workflow": "report"})
        tool.organization = actor.organization
        tools.save(actor, tool)
        document = {"steps": [first, {"id": "call", "tool": {"name": "inner"}}]}
        version = publish(document, "outer")
    install()

    run = start(version)
    work()

    assert (state(run), Run.objects.count(), Checkpoint.objects.count()) == (("failed", "error"), 1, 0)
    assert run.error.startswith(MISSING)
    with pytest.raises(DocumentError, match=MISSING):
        publish(document, version.workflow.key)


def test_pages_still_open_without_the_plug_in(publish, start, notes, install, api, admin_as):
    version = publish(note())
    run = start(version)
    work()
    made = api.post(
        "/api/v1/schedules/", {"name": "Daily", "workflow": "report", "cron": "0 8 * * *", "timezone": "UTC"}
    )
    assert made.status_code == 201, made.content
    install()
    browser, schedule = admin_as("admin", "approver"), f"/admin/schedules/schedule/{made.json()['id']}"
    workflow = f"/admin/workflows/workflow/{version.workflow_id}"

    assert MISSING in page(browser, f"{schedule}/review/")
    assert "acme.post_note" in page(browser, f"/admin/workflows/run/{run.pk}/change/")
    for path in ("/admin/", "/admin/workflows/approval/", f"{schedule}/change/", f"{workflow}/change/"):
        page(browser, path)
    page(browser, f"{workflow}/versions/1/")
    page(browser, f"{workflow}/run/")


class Forgetful(Echo):
    def run(self, execution, step, checkpoint, context):
        return None


def test_a_read_that_gives_less_than_it_declares_is_blamed_for_it(install, publish, start):
    install(echo=Forgetful)
    run = start(publish({"steps": [{"id": "say", "acme.echo": {"text": "Hi"}}]}))

    work()

    run.refresh_from_db()
    assert (run.status, run.error_code) == ("failed", "internal_error")


def test_a_kind_that_is_written_without_its_plug_in_is_suggested(publish):
    with pytest.raises(DocumentError, match=r"Did you mean “acme\.echo”"):
        publish({"steps": [{"id": "say", "echo": {"text": "Hi"}}]})


class Broadcast(PostNote):
    outputs = ("count",)

    def plan(self, step, connection, context):
        return [("", {"text": "Hello"})]

    def send(self, endpoint, write, timeout_seconds):
        return None

    def output(self, made):
        return {"count": len(made)}


def test_a_write_with_no_recipient_and_no_answer_keeps_its_own_fields(install, notes, publish, start, clock):
    install(post_note=Broadcast)
    Connection.objects.update(writes_need_approval=False)
    [step] = note()["steps"]
    version = publish({"steps": [step | {"key": "once"}], "output": "{{ [steps.note.count, steps.note] }}"})
    first = start(version)
    work()
    clock.advance("401d")
    retention.purge_deliveries()
    later = start(version)
    work()

    assert output(first) == [1, {"count": 1}]
    assert output(later) == [1, {"count": 1, "reply_removed": True}]


class Careless(Echo):
    def run(self, execution, step, checkpoint, context):
        with calls.through(execution, calls.connection_for(execution, "crm")) as endpoint:
            if step.body["text"] == "foreseen":
                raise OutboundError(f"Refused {endpoint.secret}", code="refused")
            if step.body["text"] == "in its own words":
                raise StepFailed(f"Refused {endpoint.secret}", code="refused")
            if step.body["text"] == "as invalid":
                raise ValidationError(f"Refused {endpoint.secret}")
            if step.body["text"] == "within":
                raise KeyError(f"Refused {endpoint.secret}")
        raise KeyError(f"Refused {endpoint.secret}")


@pytest.mark.parametrize("where", ["foreseen", "in its own words", "as invalid", "within", "afterwards"])
def test_a_secret_in_a_reads_exception_is_neither_logged_nor_stored(install, connect, publish, start, caplog, where):
    install(echo=Careless)
    config = {"url": "http://127.0.0.1:9", "auth": "bearer"}
    connect("crm", "http", config, secret="planted-secret")
    run = start(publish({"steps": [{"id": "say", "acme.echo": {"text": where}}]}))

    work()

    run.refresh_from_db()
    said = str([vars(record) for record in caplog.records]) + run.error + str([*Checkpoint.objects.values()])
    assert "Refused [redacted]" in said
    assert "planted-secret" not in said
