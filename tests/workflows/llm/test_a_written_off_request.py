from decimal import Decimal

from ledger import write_offs
from ledger.models import Entry
from tests.support.http import Reply
from tests.support.provider import Say
from tests.support.workflows import work_through_retries


def test_a_runs_cost_and_its_page_leave_out_what_was_written_off(asking, provider, api, admin_as, actor, clock):
    provider.script(Reply(502), Say("At last."))
    run = asking()
    work_through_retries(clock)

    write_offs.write_off(actor, write_offs.Selection.of(actor), reason="Not billed")

    settled = Decimal(Entry.objects.get(kind="settled").nano_usd) / 10**9
    assert Decimal(api.get(f"/api/v1/runs/{run.pk}/").json()["cost_usd"]) == settled
    assert f"${settled} after a write-off" in admin_as("admin").get(f"/admin/workflows/run/{run.pk}/change/").text
