from django.test import Client

from synapse.accounts.models import Member, Tenant


def test_it_is_not_saved_into_an_organization_chosen_since(member, other_organization):
    Member.objects.create(organization=other_organization, user=member.user, roles=["admin"])
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(member.user, backend="django.contrib.auth.backends.ModelBackend")
    token = {"csrfmiddlewaretoken": str(browser.get("/admin/accounts/tenant/add/").context["csrf_token"])}
    assert browser.post("/admin/switch-organization/", {"organization": "globex", **token}).status_code == 302

    answer = browser.post("/admin/accounts/tenant/add/", {"key": "north", "timezone": "UTC", **token})

    assert (answer.status_code, Tenant.objects.count()) == (403, 0)
