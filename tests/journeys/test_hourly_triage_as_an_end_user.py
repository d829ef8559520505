"""Two hours of an agent that reads a helpdesk as Ada, remembers what it saw, and labels tickets once she agrees."""

import json
from uuid import uuid4

from ledger import reconciliation
from schedules import tick
from tests.support.http import Reply
from tests.support.provider import Say
from tests.support.workflows import work

TRIAGE = """
scope: end_user
steps:
  - id: tickets
    http:
      connection: helpdesk
      path: /tickets
      paginate: {items: page.json.tickets, next: page.json.next_url}
  - id: triage
    agent:
      model: default
      instructions: "{{ task }}"
      prompt: "{{ steps.tickets.items }}"
      tools: [recall, remember, customer, label]
output: "{{ steps.triage.text }}"
"""


def triager(request):
    """Answers from what it is told alone: new tickets of gold customers are urgent."""
    messages = request.json["messages"]
    tickets = json.loads(next(each["content"] for each in messages if each["role"] == "user"))
    results = [json.loads(each["content"]) for each in messages if each["role"] == "tool"]
    if not results:
        return Say(calls=[("recall", {"query": "seen"})])
    seen = [number for note in results[0]["notes"] for number in json.loads(note["value"])]
    new = [ticket for ticket in tickets if ticket["id"] not in seen]
    if new and len(results) == 1:
        return Say(calls=[("customer", {"customer": ticket["from"]}) for ticket in new])
    if "remembered" in results[-1]:
        return Say(f"Labelled {len(new)} of {len(tickets)}.")
    urgent = [ticket for ticket, customer in zip(new, results[1:], strict=True) if customer["plan"] == "gold"]
    note = {"key": "seen", "value": json.dumps([ticket["id"] for ticket in tickets])}
    return Say(calls=[*(("label", {"id": each["id"], "label": "urgent"}) for each in urgent), ("remember", note)])


def test_new_tickets_are_labelled_after_approval(
    transactional_db, api, post, client, clock, provider, http_server, other_http_server, mcp_server
):
    tickets = []

    def helpdesk(request):
        if request.headers["Authorization"] != "Bearer adas-access-token":
            return Reply(401)
        if request.method == "PATCH":
            return Reply(json={"ok": True})
        start = int(request.query.get("from", 0))
        more = {"next_url": f"/tickets?from={start + 2}"} if tickets[start + 2 :] else {}
        return Reply(json={"tickets": tickets[start : start + 2], **more})

    def labelled():
        return [(each.path, each.json) for each in http_server.requests if each.method == "PATCH"]

    def an_hour_in_which(*numbers):
        tickets.extend({"id": number, "from": f"c{number}"} for number in numbers)
        clock.advance("1h")
        tick.run()
        work()

    def approve(number):
        [pending] = api.get("/api/v1/approvals/?status=pending").json()["results"]
        assert pending["content"][0]["content"]["arguments"] == {"id": number, "label": "urgent", "by": "ada"}
        assert f"/tickets/{number}" not in dict(labelled())
        post(f"approvals/{pending['id']}/approve/", {"content_hash": pending["content_hash"]})
        work()

    http_server.on("*", helpdesk)
    other_http_server.on("/token", Reply(json={"access_token": "adas-access-token", "expires_in": 3000}))
    provider.script(triager)
    oauth = {"auth": "oauth2", "token_url": f"{other_http_server.url}/token", "client_id": uuid4().hex}
    prices = {"input_usd_per_million": "1", "output_usd_per_million": "2"}
    post("end-users/", {"key": "ada"})
    post("budgets/", {"key": "ada", "scope": "end_user", "subject": "ada", "period": "day", "limit_usd": "1"})
    for key, kind, config, scope in [
        ("helpdesk", "http", {"url": http_server.url, **oauth}, "end_user"),
        ("crm", "mcp", {"url": mcp_server.url}, "internal"),
        ("ai", "model", {"provider": "openai", "url": f"{provider.url}/v1"}, "internal"),
    ]:
        post("connections/", {"key": key, "kind": kind, "config": config, "scope": scope})
    api.put("/api/v1/connections/helpdesk/credentials/end-user/ada/", {"secret": "adas-client-secret"})
    post("models/", {"key": "default", "connection": "ai", "name": "scripted", **prices})
    lookup = {"key": "customer", "kind": "mcp", "connection": "crm", "config": {"name": "lookup_customer"}}
    post("tools/", lookup | {"read_only": True})
    label = {
        "config": {"method": "PATCH", "path": "/tickets/{{ arguments.id }}"},
        "input_schema": {"properties": {"id": {"type": "integer"}, "label": {"enum": ["urgent", "normal"]}}},
        "bound": {"by": "{{ user.key }}"},
    }
    post("tools/", {"key": "label", "kind": "http", "connection": "helpdesk", **label})
    post("workflows/", {"key": "triage", "definition": TRIAGE})
    post("workflows/triage/publish/")
    settings = {"name": "Triage", "workflow": "triage", "cron": "@hourly", "acts_as": "ada", "task": "Sort my tickets."}
    post(f"schedules/{post('schedules/', settings)['id']}/enable/", {"revision": 1})

    an_hour_in_which(1)
    approve(1)
    an_hour_in_which(2, 3)
    approve(2)
    approve(3)

    assert labelled() == [(f"/tickets/{number}", {"label": "urgent", "by": "ada"}) for number in (1, 2, 3)]
    assert mcp_server.calls == [("lookup_customer", {"customer": f"c{number}"}) for number in (1, 2, 3)]
    assert [len(requests) for requests in (http_server.requests_to("/tickets"), other_http_server.requests)] == [3, 2]
    hers = {"Authorization": f"Bearer {post('end-users/ada/token/')['token']}"}
    conversations = client.get("/api/v1/me/conversations/", headers=hers).json()["results"]
    assert [[message["content"] for message in each["messages"]] for each in conversations] == [
        ["Sort my tickets.", "Labelled 2 of 3."],
        ["Sort my tickets.", "Labelled 1 of 1."],
    ]
    assert (len(provider.requests), api.get("/api/v1/budgets/ada/").json()["spent_usd"]) == (8, "0.00016")
    assert list(reconciliation.faults()) == []
