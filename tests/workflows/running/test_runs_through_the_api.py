import pytest

from synapse.accounts.models import EndUser, Tenant
from tests.support.http import Reply
from tests.support.workflows import work
from workflows.models import Run

RUN = "/api/v1/workflows/report/run/"
LETTER = """
inputs: {type: object, properties: {tone: {type: string, enum: [plain], default: plain}}}
steps:
  - {id: send, deliver: {connection: mail, to: ann@example.com, subject: Hi, body: "Private {{ task }}"}}
output: "Private {{ window.start }}"
"""


@pytest.fixture
def letter(publish, mail, organization):
    Tenant.objects.create(organization=organization, key="north")
    EndUser.objects.create(organization=organization, key="private-user")
    return publish(LETTER)


def test_one_call_says_what_a_tenant_was_sent_and_who_approved_it(api, letter, clock):
    window = {"start": "2027-01-01T00:00:00-05:00", "end": "2027-01-02T00:00:00-05:00"}
    run = api.post(RUN, {"task": "news", "tenant": "north", "window": window}).json()
    work()
    [approval] = api.get(f"/api/v1/approvals/?status=pending&run={run['id']}").json()["results"]
    assert approval["content"][0]["content"]["body"] == "Private news"

    decided = api.post(f"/api/v1/approvals/{approval['id']}/approve/", {"content_hash": approval["content_hash"]})
    work()

    [delivery] = api.get("/api/v1/deliveries/?tenant=north&since=2027-01-04T00:00:00Z").json()["results"]
    assert decided.json()["decided_by"] == delivery["approved_by"] == "admin@example.com"
    assert (delivery["status"], delivery["to"], delivery["content"]["body"]) == (
        "sent",
        "ann@example.com",
        "Private news",
    )
    run = api.get(f"/api/v1/runs/{run['id']}/").json()
    assert (run["outcome"], run["error"], run["cost_usd"], run["output"]) == (
        "ok",
        None,
        "0.00",
        "Private 2027-01-01T05:00:00Z",
    )
    assert api.get(f"/api/v1/runs/{run['id']}/trace/").json()["steps"][0]["details"]["deliveries"] == [delivery["id"]]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"inputs": {"tone": "rude"}}, "inputs"),
        ({"version": 9}, "version"),
        ({"acts_as": "anonymous"}, "acts_as"),
        ({"wait": "1h"}, "wait"),
        ({"window": {"start": "2027-01-02T00:00:00Z", "end": "2027-01-01T00:00:00Z"}}, "window"),
        ({"input": {}}, "input"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(api, letter, body, field):
    answer = api.post(RUN, body)

    assert (answer.status_code, list(answer.json()["errors"]), Run.objects.count()) == (400, [field], 0)


def test_a_viewer_sees_no_content(api, api_as, letter):
    run = api.post(RUN, {"task": "Private", "acts_as": "private-user"}).json()
    work()
    api.post(
        "/api/v1/approvals/approve/",
        {"ids": [api.get("/api/v1/approvals/").json()["results"][0]["id"]], "comment": "Private"},
    )
    work()
    viewer = api_as("viewer")

    for route in ("runs", "approvals", "deliveries"):
        page = viewer.get(f"/api/v1/{route}/")
        assert len(page.json()["results"]) == 1
        assert "private" not in page.text.lower()
    assert viewer.get(f"/api/v1/runs/{run['id']}/trace/").status_code == 403
    assert viewer.get("/api/v1/runs/?acts_as=private-user").status_code == 403


def test_an_author_may_rehearse_but_not_run_or_act_as_someone(api_as, letter):
    author, rehearse = api_as("author"), RUN.replace("run/", "rehearse/")

    assert author.post(rehearse, {}).status_code == 201
    assert author.post(rehearse, {"acts_as": "private-user"}).status_code == 403
    assert author.post(RUN, {}).status_code == 403
    assert api_as("auditor").post(rehearse, {}).status_code == 403


def test_bulk_approval_names_those_it_could_not_decide(api, letter, smtp_server):
    first, _ = (api.post(RUN, {}).json() for _ in range(2))
    work()
    ids = [each["id"] for each in api.get("/api/v1/approvals/").json()["results"]]
    api.post(f"/api/v1/runs/{first['id']}/cancel/")

    answer = api.post("/api/v1/approvals/approve/", {"ids": ids}).json()
    work()

    assert (answer, len(smtp_server.messages)) == (
        {"decided": ids[:1], "refused": {ids[1]: "This is already cancelled."}},
        1,
    )


def test_retry_resumes_at_the_failed_step(api, publish, helpdesk, http_server):
    publish("steps: [{id: a, http: {connection: helpdesk, path: /a}}, {id: b, http: {connection: helpdesk, path: /b}}]")
    http_server.on("/b", Reply(403), Reply())
    address = f"/api/v1/runs/{api.post(RUN, {}).json()['id']}/"
    work()

    assert api.post(f"{address}retry/").json()["status"] == "queued"
    work()

    assert [request.path for request in http_server.requests] == ["/a", "/b", "/b"]
    assert [api.post(f"{address}{verb}/").status_code for verb in ("retry", "cancel")] == [409, 409]
