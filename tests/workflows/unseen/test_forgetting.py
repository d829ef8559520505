import pytest

from audit.models import Event
from synapse.accounts.models import Tenant
from synapse.errors import Conflict
from workflows.workers import retries

EACH = "- {id: tell, for_each: steps.new.items, TELL<item.id>}\n"


def test_the_api_counts_and_forgets_on_record(monitor, api, organization, actor):
    monitor.has(EACH)
    north = Tenant.objects.create(organization=organization, key="north")
    monitor.run([1, 2], tenant=north)
    monitor.run([1])
    monitor.refused = [3]
    failed = monitor.run([3], tenant=north)
    names = api.get("/api/v1/workflows/report/seen/").json()["names"]
    assert names == [{"name": "new", "memories": 2, "seen": 3, "unfinished": 1}]

    assert api.post("/api/v1/workflows/report/forget/", {"tenant": "north"}).json() == {"items": 3}
    assert Event.objects.get(action="workflow.seen_forgotten").data == {"memories": 1, "items": 3}
    assert (monitor.offers([1], tenant=north), monitor.offers([1]), monitor.told) == ([1], [], [1, 2, 1, 1])
    with pytest.raises(Conflict, match="forgotten"):
        retries.retry(actor, failed)


def test_items_that_a_run_is_working_on_cannot_be_forgotten(monitor, api):
    monitor.has("- {id: ask, approval: true, set: {}}")
    monitor.run([1])
    answer = api.post("/api/v1/workflows/report/forget/")
    assert (answer.status_code, monitor.offers([1])) == (409, [])


def test_the_admin_shows_the_memory_and_forgets_it(monitor, admin_as):
    monitor.has()
    monitor.run([1, 2])
    browser, page = admin_as("admin"), f"/admin/workflows/workflow/{monitor.version.workflow_id}/"
    assert f"{page}seen/" in browser.get(f"{page}change/").text
    assert "new</td><td>1</td><td>2</td><td>0</td>" in browser.get(f"{page}seen/").text
    assert "Check the spelling" in browser.post(f"{page}forget/", {"name": "nwe"}).text
    assert "Forgot 2 items." in browser.post(f"{page}forget/", {"name": "new"}, follow=True).text
    assert monitor.offers([1, 2]) == [1, 2]
