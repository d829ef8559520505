"""Real runs, against real servers, and tests of the same workflows must agree."""

import json
from io import StringIO
from textwrap import dedent

import pytest
from django.core.management import call_command

from audit.models import Event
from synapse.accounts.models import EndUser, Tenant
from synapse.formats import documents
from tests.support.http import Reply
from tests.support.provider import Say, make_model
from tests.support.workflows import approve_all, output, state, work
from workflows.messages import editing
from workflows.models import Approval, Connection, Run
from workflows.runs import retention
from workflows.writes import approvals

ORDERS = """
  - id: orders
    sql:
      connection: shop
      query: >-
        select id, total::numeric(9, 2), rate::float8, code from
        (values (1, 19.90, 0.10, '007'), (2, 0.10, 2.50, '1.10')) given (id, total, rate, code)
"""

# Each has MARK in a message or a request.
WORKFLOWS = {
    "blocks and exact numbers": f"""
        steps:{ORDERS.replace(chr(10), chr(10) + " " * 8)}
          - id: sum
            code:
              with: {{rows: "{{{{ steps.orders.rows }}}}"}}
              python: |
                import datetime, random
                [sum(row["total"] for row in rows), random.random(), str(datetime.datetime.now())]
          - id: send
            deliver:
              connection: mail
              to: [a@example.com, b@example.com]
              subject: "{{{{ steps.sum.result }}}} in {{{{ run.id }}}} up to {{{{ window.end }}}}"
              blocks:
                - markdown: "MARK {{{{ steps.orders.rows | sum(attribute='total') }}}}, {{{{ inputs.who }}}}"
                - table: {{rows: "{{{{ steps.orders.rows }}}}"}}
              attachments: [{{name: a.csv, content: "{{{{ steps.orders.rows | csv }}}}"}}]
        output: {{rows: "{{{{ steps.orders.rows }}}}", sent: "{{{{ steps.send.deliveries }}}}"}}
    """,
    "groups, loops and failures": """
        steps:
          - id: each
            for_each: [1, 2, 3, 4]
            as: n
            max_concurrent: 3
            on_error: continue
            steps:
              - id: look
                if: n != 4
                http: {connection: helpdesk, path: "/tickets/{{ n }}"}
              - id: sure
                check: {that: n != 3, message: Not three.}
              - id: note
                http: {connection: helpdesk, method: POST, path: /notes, body: {n: "{{ n }}", said: MARK}}
          - id: tell
            for_each: [1, 2]
            on_error: continue
            http: {connection: helpdesk, method: POST, path: "/tickets/{{ item }}"}
          - id: once
            for_each: [1, 2]
            key: the same
            deliver: {connection: mail, to: a@example.com, body: "{{ steps.each.items | tojson }}"}
        output: "{{ [steps.each, steps.tell] }}"
    """,
    "files, pages and polls": """
        steps:
          - id: download
            http: {connection: helpdesk, path: /prices.csv}
          - id: prices
            extract: {from: "{{ steps.download.file }}", format: rows}
          - id: pages
            http: {connection: helpdesk, path: /list, paginate: {items: page.json, next: "none"}}
          - id: ready
            poll: {until: result.json.id == 1}
            http: {connection: helpdesk, path: /tickets/1}
          - id: new
            unseen: {items: steps.pages.items}
          - id: pause
            wait: {for: 0s}
          - id: send
            deliver:
              connection: mail
              to: a@example.com
              html: "<p>MARK {{ steps.prices.rows }} {{ steps.new.items }} {{ steps.pause.until }}</p>"
              attachments: [{file: "{{ steps.download.file }}"}]
        output: "{{ [steps.send.files, previous.output] }}"
    """,
    "models, agents and tools": """
        steps:
          - id: ask
            model: {model: default, prompt: Hello, output_schema: {type: object}}
          - id: work
            agent: {model: default, prompt: "{{ task }}", tools: [look]}
          - id: looked
            tool: {name: look}
          - id: noted
            tool: {name: note, arguments: {said: "MARK {{ steps.work.text }}"}}
          - id: inner
            tool: {name: inner}
        output: "{{ [steps.ask.data, steps.looked.result, steps.noted.result, steps.inner.result, user.key] }}"
    """,
    "a run that fails": """
        steps:
          - id: send
            deliver: {connection: mail, to: a@example.com, body: MARK}
          - id: each
            for_each: [1, 2, 3]
            http: {connection: helpdesk, method: POST, path: "/tickets/{{ item }}"}
          - id: never
            http: {connection: helpdesk, path: /list}
    """,
}
OUTCOMES = {"groups, loops and failures": "partial", "a run that fails": "error"}

INNER = """
    steps:
      - {id: look, http: {connection: helpdesk, path: /tickets/1}}
      - {id: send, deliver: {connection: mail, to: a@example.com, body: "{{ steps.look.json.id }}"}}
    output: "{{ steps.look.json }}"
"""


@pytest.fixture
def world(organization, mail, helpdesk, shop, http_server, provider, publish, register):
    Connection.objects.update(writes_need_approval=False)
    make_model(organization, provider)
    provider.script(Say('{"a": 1.5}'), Say(calls=[("look", {})]), Say("Done."))
    http_server.on("/tickets/2", Reply(400, json={"why": "no"}))
    for path, answer in {"/tickets/1": {"id": 1}, "/tickets/3": {"id": 3}, "/notes": {"ok": 1}, "/list": [7]}.items():
        http_server.on(path, Reply(json=answer))
    http_server.on("/prices.csv", Reply(body=b"name;price\nTh\xe9;1,50\n", headers={"Content-Type": CSV}))
    publish(INNER, key="inner")
    waived = {"writes_need_approval": False}
    register("look", "http", "helpdesk", {"path": "/tickets/1"}, read_only=True)
    register("note", "http", "helpdesk", {"path": "/notes", "method": "POST"}, SAYS, **waived)
    register("inner", "workflow", None, {"workflow": "inner"}, **waived)


CSV = "text/csv; charset=windows-1252"
SAYS = {"type": "object", "properties": {"said": {"type": "string"}}}


def exported():
    call_command("export", "--organization", "acme", stdout=(out := StringIO()))
    return out.getvalue()


def downloaded(api, run):
    answer = api.get(f"/api/v1/runs/{run.pk}/test/")
    assert answer.status_code == 200, answer.text
    return answer.content.decode()


@pytest.mark.django_db(transaction=True)  # A parallel loop has threads.
@pytest.mark.parametrize("name", WORKFLOWS)
def test_a_downloaded_run_passes_as_it_is_and_fails_when_a_message_changes(
    name, world, organization, publish, start, api, offline, http_server, smtp_server, provider
):
    ada = EndUser.objects.create(organization=organization, key="ada")
    run = start(publish(WORKFLOWS[name]), inputs={"who": "{{ Zoë }}"}, task="Go.", acts_as=ada)
    work()
    assert state(run)[1] == OUTCOMES.get(name, "ok"), run.error
    test, manifests = downloaded(api, run), exported()
    calls = len(http_server.requests), len(smtp_server.messages), len(provider.requests)

    passed, said = offline("test_workflows", shop=manifests, test=test)
    assert passed, said + test

    passed, said = offline("test_workflows", shop=manifests.replace("MARK", "OTHER"), test=test)
    assert not passed
    assert "OTHER" in said.partition("left:")[2].partition("right:")[0]
    assert "MARK" in said.partition("right:")[2]
    assert (len(http_server.requests), len(smtp_server.messages), len(provider.requests)) == calls
    arrived = len(smtp_server.messages) + sum(
        r.method == "POST" and r.path != "/tickets/2" for r in http_server.requests
    )
    assert len(documents.load(test).value["expected"]["writes"]) == arrived


def test_rows_and_memories_written_by_hand_give_what_real_runs_give(world, publish, start, offline, smtp_server):
    document = f"""
        steps:{ORDERS.replace(chr(10), chr(10) + " " * 8)}
          - id: new
            unseen:
              items: steps.orders.rows[:inputs.rows]
              key: "{{{{ item.id }}}}"
              value: "{{{{ inputs.state }}}}"
              first_run: skip
          - id: send
            if: steps.new.count
            deliver:
              connection: mail
              to: a@example.com
              blocks:
                - markdown: "{{{{ steps.new.items | sum(attribute='total') }}}} {{{{ steps.new.before }}}}"
                - table: {{rows: "{{{{ steps.new.items }}}}"}}
        output: "{{{{ steps.new.count }}}}"
    """
    version, tests = publish(document), []
    rows = "[{id: 1, total: 19.90, rate: {$float: 0.1}, code: '007'}, "
    rows += "{id: 2, total: 0.10, rate: {$float: 2.5}, code: '1.10'}]"
    for count, now, seen, new in [(1, "a", "{}", 0), (2, "a", "{new: {1: a}}", 1), (2, "b", "{new: {1: a, 2: a}}", 2)]:
        run = start(version, inputs=(inputs := {"rows": count, "state": now}))
        work()
        assert output(run) == new
        texts = [smtp_server.messages[-1].get_body("plain").get_content().replace("\r\n", "\n").strip()] if new else []
        tests.append(f"""
            - kind: test
              key: run-{new}
              workflow: report
              inputs: {json.dumps(inputs)}
              seen: {seen}
              given: {{orders: {{rows: {rows}}}}}
              expected: {json.dumps(texts)}
              expect:
                - output == {new} and outcome == "{run.outcome}"
                - writes | map(attribute="body") | map("trim") | list == expected
        """)

    passed, said = offline("test_workflows", shop=exported(), tests="".join(map(dedent, tests)))

    assert passed, said


def test_a_tenants_run_is_a_test_and_the_run_for_all_of_them_is_not(world, publish, start, api, offline, organization):
    Tenant.objects.create(organization=organization, key="north", timezone="Europe/Oslo", attributes={"plan": "pro"})
    document = """
        fan_out: {from: {sql: {connection: shop, query: "select 'north' as key, 0.50 as share"}}}
        steps: [{id: send, deliver: {connection: mail, to: a@example.com, body: "{{ tenant }}"}}]
        output: "{{ tenant.attributes.share * 3 }}"
    """
    parent = start(publish(document))
    work()

    passed, said = offline("test_workflows", shop=exported(), test=downloaded(api, Run.objects.get(parent=parent)))

    assert passed, said
    assert "Download one of those" in api.get(f"/api/v1/runs/{parent.pk}/test/").json()["detail"]


def test_what_approvers_edit_and_reject_does_not_keep_a_download_from_passing(
    world, publish, start, api, offline, actor
):
    document = """
        steps:
          - id: each
            for_each: [1, 2]
            steps:
              - id: send
                approval: {editable: true}
                deliver: {connection: mail, to: a@example.com, subject: Draft, body: "Number {{ item }}"}
        output: "{{ steps.each.items | map(attribute='error') | list }}"
    """
    run = start(publish(document))
    work()
    first = Approval.objects.get(status="pending")
    editing.edit(actor, first, content_hash=first.content_hash, subject="Edited")
    approve_all(actor)
    assert approvals.decide_many(actor, list(Approval.objects.filter(status="pending")), approved=False) == {}
    work()

    passed, said = offline("test_workflows", shop=exported(), test=(test := downloaded(api, run)))

    assert passed, said + test
    assert [each["subject"] for each in documents.load(test).value["expected"]["writes"]] == ["Draft"]


def test_a_message_that_an_approver_left_out_is_neither_a_write_nor_as_sent(world, publish, offline):
    publish("""
        steps:
          - id: send
            for_each: [1, 2]
            deliver: {connection: mail, to: a@example.com, subject: "{{ item }}", body: Hi}
        output: "{{ [steps.send.items[0].subject, steps.send.items[1].subject] }}"
    """)
    test = """
        kind: test
        key: left-out
        workflow: report
        given: {send: [{left_out: [a@example.com]}, {}]}
        expect: ['output == [none, "2"]', writes | length == 1]
    """

    passed, said = offline("test_workflows", shop=exported(), test=test)

    assert passed, said


def test_a_download_is_audited_and_refused_before_the_end_and_after_a_purge(publish, start, api, api_as, admin_as):
    run = start(publish("steps: [{id: a, set: {n: 1}}]"))
    route, page, admin = f"/api/v1/runs/{run.pk}/test/", f"/admin/workflows/run/{run.pk}/", admin_as("auditor")
    assert api.get(route).json()["code"] == "not_ended"
    work()

    assert api_as("viewer").get(route).status_code == 403
    assert f'href="{page}test/"' in admin.get(f"{page}change/").text
    assert ".test.yaml" in admin.get(f"{page}test/")["Content-Disposition"]
    assert Event.objects.filter(action="run.downloaded_as_test", subject_id=str(run.pk)).count() == 1

    Run.objects.update(purged=True)
    assert (api.get(route).status_code, api.get(route).json()["code"]) == (409, "run_purged")
    assert "has been removed, by retention or an erasure" in admin.get(f"{page}test/", follow=True).text
    assert "Download as a test" not in admin.get(f"{page}change/").text
    assert Event.objects.filter(action="run.downloaded_as_test").count() == 1


def test_a_download_knows_that_a_tools_reply_was_gone(
    clock, publish, start, connect, register, http_server, api, offline
):
    connect("desk", "http", {"url": http_server.url}, writes_need_approval=False)
    register("open", "http", "desk", {"method": "POST", "path": "/tickets"}, writes_need_approval=False)
    http_server.on("/tickets", Reply(201, json={"status": "open"}))
    read = "{{ steps.t.result.status | default('gone') }}"
    version = publish({"steps": [{"id": "t", "key": "once", "tool": {"name": "open"}}], "output": read})
    start(version)
    work()
    clock.advance("401d")
    retention.purge_deliveries()
    later = start(version)
    work()

    passed, said = offline("test_workflows", shop=exported(), test=downloaded(api, later))

    assert output(later) == "gone"
    assert passed, said
