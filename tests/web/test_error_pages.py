from django.test import Client, RequestFactory

from synapse.web.api import problems

WAY_BACK = '<a href="/admin/">'


def test_a_refusal_names_the_roles_that_are_needed(admin_as):
    page = admin_as("viewer").get("/admin/schedules/schedule/add/")

    assert page.status_code == 403
    assert "one of these roles: operator, admin" in page.text
    assert WAY_BACK in page.text


def test_a_missing_page_and_an_expired_form_say_what_to_do(db):
    client = Client(enforce_csrf_checks=True)

    assert "another organization" in client.get("/nowhere/").text
    assert "reload the page" in client.post("/admin/login/").text


def test_the_page_for_a_failure_needs_no_database():
    assert WAY_BACK in problems.server_error(RequestFactory().get("/admin/")).text
