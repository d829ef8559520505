import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from django.test.utils import CaptureQueriesContext
from rest_framework.test import APIClient

from synapse.accounts import changes
from synapse.accounts.models import Tenant
from synapse.web.api import idempotency
from synapse.web.models import IdempotencyRecord
from tests.support.processes import wait_until
from tests.support.races import someone_waits


def post(api, body, route="tenants", key="first"):
    return api.post(f"/api/v1/{route}/", body, headers={"Idempotency-Key": key})


def test_a_repeat_gets_the_first_answer(api):
    first, again = post(api, {"key": "a", "name": "A"}), post(api, {"name": "A", "key": "a"})

    assert (again.status_code, again.json()) == (201, first.json())
    assert again["Idempotent-Replayed"] == "true"


def test_a_key_costs_one_read_and_one_write(api):
    with CaptureQueriesContext(connection) as queries:
        post(api, {"key": "a"})

    assert [each["sql"].split()[0] for each in queries if "web_answer" in each["sql"]] == ["SELECT", "INSERT"]


def test_the_same_key_with_another_body_is_422(api):
    post(api, {"key": "a"})

    response = post(api, {"key": "b"})

    assert (response.status_code, response.json()["code"]) == (422, "idempotency_key_reused")
    assert Tenant.objects.count() == 1


def test_a_key_belongs_to_one_caller_and_route(api, api_as):
    post(api, {"key": "a"})

    assert post(api_as("admin"), {"key": "b"}).status_code == 201
    assert post(api, {"key": "c"}, route="cost-centers").status_code == 201


def test_a_refusal_leaves_the_key_unused(api):
    assert post(api, {"key": "a b"}).status_code == 400
    assert post(api, {"key": "a"}).status_code == 201


def test_a_key_is_forgotten_after_a_day(api, clock):
    post(api, {"key": "a"})
    clock.advance("24h")

    assert post(api, {"key": "b"}).status_code == 201
    clock.advance("24h")
    idempotency.forget_expired()
    assert not IdempotencyRecord.objects.exists()


def test_an_overlong_key_is_refused(api):
    assert post(api, {"key": "a"}, key="k" * 256).status_code == 400


def test_a_repeat_that_arrives_during_the_first_waits_for_its_answer(transactional_db, api, monkeypatch):
    save, saved, go_on = changes.save, threading.Event(), threading.Event()

    def save_and_stall(actor, row):
        save(actor, row)
        saved.set()
        go_on.wait(30)

    def send():
        try:
            return post(APIClient(headers={"Authorization": f"Bearer {api.token}"}), {"key": "a"})
        finally:
            connection.close()

    monkeypatch.setattr(changes, "save", save_and_stall)
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(send)
        assert saved.wait(30)
        second = pool.submit(send)
        wait_until(someone_waits)
        go_on.set()

    assert [first.result().status_code, second.result().status_code] == [201, 201]
    assert Tenant.objects.count() == 1
