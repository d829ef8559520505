"""One tenant's run reads a confidential file. Other runs learn its reference, and try to open it."""

import json

import pytest

from schedules import lifecycle, tick
from synapse.accounts.models import Tenant
from tests.support.http import Reply
from tests.support.provider import Say, make_model
from tests.support.workflows import output, state, work
from workflows.content import files
from workflows.models import Blob, Run

SALARIES = "name,salary\nAda,confidential-90000\n"
DOWNLOAD = {"id": "download", "http": {"connection": "helpdesk", "path": "/{{ tenant.key }}.csv"}}


def opening(template):
    return {"id": "open", "extract": {"from": template, "format": "text"}}


@pytest.fixture
def ran(organization, publish, start, helpdesk, http_server):
    tenants = {key: Tenant.objects.create(organization=organization, key=key) for key in ("north", "south")}
    http_server.on("/north.csv", Reply(body=SALARIES))

    def run(*steps, tenant="south", key="other", result="{{ steps.open.text }}", **options):
        version = publish({"scope": "tenant", "steps": list(steps), "output": result}, key)
        started = start(version, tenant=tenants[tenant], **options)
        work()
        return started

    return run


@pytest.fixture
def theirs(ran):
    result = ["{{ steps.download.file }}", "{{ steps.open.text }}"]
    run = ran(DOWNLOAD, opening("{{ steps.download.file }}"), tenant="north", key="payroll", result=result)
    reference, text = output(run)
    assert "confidential" in text
    return reference


def opened_nothing(run):
    assert (state(run), run.error_code) == (("failed", "error"), "unknown_file"), run.error
    assert "This run did not make that file" in run.error
    return "confidential" not in str(list(run.checkpoints.values("output", "error", "details")))


@pytest.mark.parametrize("tenant", ["north", "south"])
def test_another_runs_file_in_an_input(ran, theirs, tenant):
    assert opened_nothing(ran(opening("{{ inputs.file }}"), tenant=tenant, inputs={"file": theirs}))


def test_a_model_that_swaps_the_digest_of_the_runs_own_file(ran, theirs, organization, provider):
    make_model(organization, provider)
    provider.script(Say(json.dumps({"sha256": theirs["sha256"]})))
    ask = {"id": "ask", "model": {"model": "default", "prompt": "Which?", "max_tokens": 100}}
    forged = "{{ dict(steps.download.file, sha256=(steps.ask.text | fromjson).sha256) }}"

    assert opened_nothing(ran(DOWNLOAD, ask, opening(forged)))


def test_the_previous_runs_file(actor, publish, helpdesk, http_server, clock):
    http_server.on("*", Reply(body=SALARIES), Reply(body="nothing today"))
    steps = [
        {"id": "download", "http": {"connection": "helpdesk"}},
        opening("{{ previous.output if previous and previous.output else steps.download.file }}"),
    ]
    workflow = publish({"steps": steps, "output": "{{ steps.download.file }}"}).workflow
    clock.set("08:59")
    lifecycle.create(actor, {"name": "Hourly", "workflow": workflow, "cron": "0 * * * *", "enabled": True})
    for time in ("09:00", "10:00"):
        clock.set(time)
        tick.run()
        work()

    first, second = Run.objects.order_by("intended_at")
    assert files.is_reference(output(first))
    assert opened_nothing(second)


def test_other_content_that_the_run_itself_holds(ran, theirs, connect, http_server):
    connect("hook", "webhook", {"url": http_server.url}, writes_need_approval=False)
    send = {"id": "send", "deliver": {"connection": "hook", "body": "{{ 'confidential ' * 400 }}"}}
    ran(send, result=None)
    parts = Blob.objects.exclude(digest=theirs["sha256"]).values_list("digest", flat=True)
    digests = {spelling for digest in parts for spelling in (digest, digest.removeprefix("json-"))}
    assert any(digest.startswith("json-") for digest in digests)
    forged = [theirs | {"sha256": digest} for digest in (*digests, "", "%", None, [theirs["sha256"]])]

    each = opening("{{ item }}") | {"for_each": "inputs.files", "on_error": "continue"}
    run = ran(send, each, result="{{ steps.open.items }}", inputs={"files": forged})

    assert [(turn["text"], turn["error"]["code"]) for turn in output(run)] == [(None, "unknown_file")] * len(forged)
