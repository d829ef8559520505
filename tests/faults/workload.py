"""Two organizations' connections, budgets, workflows and schedules, made through the product's own calls."""

from datetime import timedelta
from itertools import cycle
from types import SimpleNamespace

from schedules import lifecycle
from synapse.accounts.actors import Actor
from synapse.accounts.models import Organization, Tenant
from tests.faults.site import FOLLOWED, ITEMS, TURNS, WAITS_FOR
from tests.support.accounts import make_member
from tests.support.agents import takes
from tests.support.ledger import make_budget
from tests.support.provider import make_model
from workflows.authoring import publishing
from workflows.models import Connection, Run, Tool, Workflow

ASK = {"id": "ask", "model": {"model": "default", "prompt": "{{ run.id }}", "max_tokens": 100}}
NOTE = {"id": "note", "set": {"ok": True}}


def _send(connection, text="Hello", part="", **more):
    """A run that may send several messages names the part that sends each."""
    body = "{{ run.id }}" + (part and f"/{part}") + f" {text}"
    return {"id": "send", "deliver": {"connection": connection, "body": body, **more}}


def _get(name):
    return {"id": name, "http": {"connection": "desk", "path": f"/{name}", "query": {"run": "{{ run.id }}"}}}


ANSWER = "{{ steps.ask.text }}"
ASK_FOR_ITEM = {"id": "ask", "model": ASK["model"] | {"prompt": "{{ run.id }}/{{ item }}"}}
TO_THE_TEAM = {"to": "team@example.com", "subject": "Brief"}
GROUP = [
    ASK,
    {"id": "odd", "if": "steps.ask.text[-1] in '13579'", "steps": [_send("keyed", ANSWER, "odd")]},
    {
        "id": "even",
        "if": "steps.ask.text[-1] in '02468'",
        "on_error": "continue",
        "steps": [_get("missing"), _send("keyed", ANSWER, "never") | {"id": "never"}],
    },
    _send("keyed", ANSWER + " {{ steps.even.error.step }}", "warning") | {"id": "warn", "if": "steps.even.error"},
]
LOOP = {
    "id": "each",
    "for_each": str(TURNS),
    "max_concurrent": len(TURNS),
    "steps": [ASK_FOR_ITEM, _send("plain", ANSWER, "{{ item }}")],
}
FILE = [_get("export"), _send("mail", attachments=[{"file": "{{ steps.export.file }}"}], **TO_THE_TEAM)]
WORKFLOWS = {
    "small": {"steps": [NOTE]},
    "ask": {"steps": [ASK, NOTE]},
    "mail": {"steps": [ASK, _send("mail", ANSWER, **TO_THE_TEAM)]},
    "hasty": {"steps": [ASK]},
    "agent": {"steps": [{"id": "work", "agent": ASK["model"] | {"tools": ["lookup", "comment"]}}]},
    "hook": {"steps": [_send("plain")]},
    "keyed": {"steps": [_send("keyed")]},
    "fan-out": {"scope": "tenant", "fan_out": {"max_concurrent": 2}, "steps": [_send("keyed")]},
    "capped": {"steps": [ASK]},
    "failing": {"steps": [{"id": "fail", "set": {"value": "{{ 'soon' | int + none }}"}}]},
    "group": {"steps": GROUP},
    "loop": {"steps": [LOOP]},
    "file": {"steps": FILE},
}
# A request costs up to $0.10. Under faults, each turn of a loop may pay for three attempts and for lost workers too.
MAX_COST_USD = "5"
POLICIES = [
    {"catch_up": "backfill", "overlap": "allow", "max_concurrent_runs": 5},
    {"catch_up": "coalesce", "overlap": "allow", "max_concurrent_runs": 3},
    {"catch_up": "coalesce", "overlap": "forbid"},
    {"catch_up": "backfill", "overlap": "allow", "max_concurrent_runs": 5},
    {"catch_up": "skip", "overlap": "skip"},
    {"catch_up": "coalesce", "overlap": "replace"},
]

# Notes when each reservation was really made. Under the tight budget it also lingers, which widens any race.
_WITNESS = """
CREATE TABLE witnessed_reservation (id uuid, run_id uuid, at timestamptz);
CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO witnessed_reservation VALUES (NEW.id, NEW.run_id, clock_timestamp());
    PERFORM pg_sleep(0.25) FROM workflows_workflow WHERE id::text = NEW.scopes ->> 'workflow' AND key = 'capped';
    RETURN NULL;
END $$;
CREATE TRIGGER witness AFTER INSERT ON ledger_reservation FOR EACH ROW EXECUTE FUNCTION witness();
"""


def create(site, schedules, model_url, web_url, smtp_config):
    """`schedules` is how many each organization has of each workflow. All fire every minute."""
    documents = WORKFLOWS | {"batched": _batched(site)}
    for key in ("acme", "globex"):
        organization = Organization.objects.create(key=key, name=key)
        actor = Actor.of(make_member(organization, "admin", email=f"admin@{key}.example.com"))
        make_model(organization, SimpleNamespace(url=f"{model_url}/{key}"), prices=(0, 1000))
        _connect(organization, f"{web_url}/{key}", smtp_config)
        _register_tools(organization, f"{web_url}/{key}/desk")
        Tenant.objects.bulk_create(Tenant(organization=organization, key=f"t{n}") for n in range(3))
        make_budget(organization, period="total", usd=1000)
        for name, count in schedules.items():
            waiting = {"retry_for": f"{site.retry_for}s"} if name in WAITS_FOR else {}
            workflow = _publish(actor, name, documents[name] | {"limits": {"max_cost_usd": MAX_COST_USD} | waiting})
            if name in FOLLOWED:
                _follow(actor, workflow)
            for _, policy in zip(range(count), cycle(POLICIES)):
                values = {"name": name, "workflow": workflow, "cron": "* * * * *", "max_failures": 1000}
                lifecycle.create(actor, values | policy | {"enabled": True})
            if name == "capped":  # Room for one request, which all of its schedules want in the same minute.
                make_budget(organization, "workflow", name, period="total", usd="0.15")
    lifecycle.create(actor, values | {"name": "broken", "enabled": True})
    site.sql("UPDATE schedules_schedule SET timezone = 'Nowhere/Land' WHERE name = 'broken'")
    site.sql(_WITNESS)
    if site.without == "occurrence-key":
        site.sql("ALTER TABLE schedules_occurrence DROP CONSTRAINT schedules_occurrence_pkey")


def _batched(site):
    model = ASK_FOR_ITEM["model"] | {"batch": {"within": f"{site.batch_within}s"}}
    answers = "{{ steps.ask.items | map(attribute='text') | join(' ') }}"
    return {"steps": [{"id": "ask", "for_each": str(ITEMS), "model": model}, _send("keyed", answers)]}


def _publish(actor, key, document):
    workflow = Workflow(key=key)
    publishing.save_draft(actor, workflow, document)
    publishing.publish(actor, workflow)
    return workflow


def _follow(actor, workflow):
    """However a run of this workflow ends, a trigger starts another, whose task is the first one's id."""
    key = f"after-{workflow.key}"
    values = {"key": key, "workflow": _publish(actor, key, {"steps": [NOTE]}), "task": "{{ event.id }}"}
    values |= {"after_workflow": workflow, "after_outcomes": Run.Outcome.values}
    lifecycle.create_trigger(actor, values | {"enabled": True, "max_failures": 1000, "max_daily_runs": 100_000})


def _connect(organization, url, smtp_config):
    own = {"organization": organization}
    sender = {"from": f"{organization.key}@example.com"}
    Connection.objects.create(key="mail", kind="email", config=smtp_config | sender, **own)
    for key, window in (("plain", None), ("keyed", timedelta(days=7))):
        config = {"url": f"{url}/{key}"}
        Connection.objects.create(
            key=key, kind="webhook", config=config, writes_need_approval=False, deduplicates_for=window, **own
        )


def _register_tools(organization, url):
    desk = Connection.objects.create(organization=organization, key="desk", kind="http", config={"url": url})
    shared = {"organization": organization, "kind": "http", "connection": desk}
    read = {"method": "GET", "path": "/tickets", "query": {"id": "{{ arguments.id }}", "run": "{{ run.id }}"}}
    Tool.objects.create(key="lookup", config=read, input_schema=takes(id="integer"), read_only=True, **shared)
    write = {"method": "POST", "path": "/comments"}
    Tool.objects.create(key="comment", config=write, input_schema=takes(text="string"), **shared)
