"""Five weeks of daily reminders from a list that shifts each day, with one reminder left out by the approver."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta

from schedules import tick
from tests.support.http import Reply
from tests.support.workflows import work
from workflows.models import Run

START = datetime(2027, 3, 1, 8, tzinfo=UTC)
STAGES = (3, 10, 30)

REMINDERS = """
steps:
  - id: overdue
    http: {connection: billing, path: /overdue}
  - id: due
    for_each: steps.overdue.json.invoices | selectattr("days", "ge", 3) | list
    as: invoice
    set:
      number: "{{ invoice.number }}"
      email: "{{ invoice.email }}"
      stage: "{{ 30 if invoice.days >= 30 else 10 if invoice.days >= 10 else 3 }}"
  - id: remind
    for_each: steps.due.items
    as: invoice
    key: "{{ invoice.number }} after {{ invoice.stage }} days"
    deliver:
      connection: mail
      to: "{{ invoice.email }}"
      subject: "{{ invoice.number }}: {{ invoice.stage }} days overdue"
      body: Please pay.
"""


def day(number):
    return START.date() + timedelta(days=number)


def test_each_reminder_goes_once_on_its_day_but_the_one_left_out(
    transactional_db, api, clock, http_server, smtp_server
):
    due = {f"A{n}": day(-3) for n in range(40)} | {f"B{n}": day(n) for n in range(3)}
    paid = {f"A{n}": day(n) for n in range(1, 36)}  # One a day, so all behind it move up.

    def overdue(request):
        today = clock.now().date()
        unpaid = [number for number in due if due[number] < today < paid.get(number, date.max)]
        rows = [{"number": each, "email": f"{each}@example.com", "days": (today - due[each]).days} for each in unpaid]
        return Reply(json={"invoices": sorted(rows, key=lambda row: row["days"])})

    http_server.on("/overdue", overdue)
    clock.set(START)
    for route, body in [
        ("connections/", {"key": "mail", "kind": "email", "config": smtp_server.config}),
        ("connections/", {"key": "billing", "kind": "http", "config": {"url": http_server.url}}),
        ("workflows/", {"key": "reminders", "definition": REMINDERS}),
        ("workflows/reminders/publish/", {}),
        ("schedules/", {"name": "Reminders", "workflow": "reminders", "cron": "0 9 * * *", "enabled": True}),
    ]:
        assert (answer := api.post(f"/api/v1/{route}", body)).status_code < 300, answer.text

    received, asked = Counter(), Counter()
    for number in range(35):
        clock.set(START + timedelta(days=number, hours=1))
        tick.run()
        work()
        before = len(smtp_server.messages)
        for approval in api.get("/api/v1/approvals/?status=pending").json()["results"]:
            subjects = [each["content"]["subject"] for each in approval["content"]]
            asked.update(subjects)
            leave_out = [subjects.index("A38: 3 days overdue")] if number == 0 else []
            assert api.post(f"/api/v1/approvals/{approval['id']}/approve/", {"leave_out": leave_out}).status_code == 200
        work()
        received.update((message["Subject"], day(number)) for message in smtp_server.messages[before:])
        if number == 0:
            assert (asked.total(), received.total()) == (40, 39)

    owed = Counter(
        (f"{number}: {stage} days overdue", on)
        for number in due
        for stage in STAGES
        if (on := due[number] + timedelta(days=stage)) < paid.get(number, date.max)
    )
    del owed["A38: 3 days overdue", day(0)]
    assert received == owed
    assert (set(asked.values()), len(smtp_server.messages)) == ({1}, owed.total())
    assert Counter(Run.objects.values_list("status", flat=True)) == {"completed": 35}
