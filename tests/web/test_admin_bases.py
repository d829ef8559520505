import pytest

from audit.models import Event
from synapse.accounts.models import CostCenter, EndUser, Tenant

TENANTS = "/admin/accounts/tenant/"
END_USERS = "/admin/accounts/enduser/"


@pytest.fixture
def tenant(organization):
    return Tenant.objects.create(organization=organization, key="north", attributes={"email": "kim@example.com"})


@pytest.fixture
def foreign(other_organization):
    return Tenant.objects.create(organization=other_organization, key="foreign-tenant")


def errors(page):
    return {name: " ".join(found) for name, found in page.context["adminform"].form.errors.items()}


def test_a_row_is_added_to_ones_own_organization_with_its_event(admin_as, organization):
    admin_as("admin").post(f"{TENANTS}add/", {"key": "north", "timezone": "america/toronto", "attributes": ""})

    tenant = Tenant.objects.get()
    assert (tenant.organization, tenant.timezone, tenant.attributes) == (organization, "America/Toronto", {})
    assert Event.objects.get().action == "tenant.created"


@pytest.mark.parametrize(
    ("field", "value", "says"),
    [
        ("key", "north", "Another tenant has this key"),
        ("timezone", "EST", "America/"),
        ("attributes", r'{"a": "\u0000"}', "NUL"),
        ("attributes", r'{"a": "\ud800"}', "surrogate"),
        ("attributes", '{"a": NaN}', "number"),
        ("attributes", "[" * 5000, "nested"),
        ("attributes", "[1]", "names with values"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_input_is_shown_at_its_field(admin_as, tenant, field, value, says):
    page = admin_as("admin").post(f"{TENANTS}add/", {"key": "south", "timezone": "UTC", field: value})

    assert says in errors(page)[field]
    assert Tenant.objects.count() == 1


def test_another_organizations_rows_are_in_no_list_page_or_choice(admin_as, tenant, foreign):
    admin = admin_as("admin")
    choices = "/admin/autocomplete/?app_label=accounts&model_name=enduser&field_name=tenant"

    assert foreign.key not in admin.get(TENANTS).text
    assert admin.get(f"{TENANTS}{foreign.pk}/change/").status_code == 302
    assert [choice["text"] for choice in admin.get(choices).json()["results"]] == ["north"]
    assert "tenant" in errors(admin.post(f"{END_USERS}add/", {"key": "kim", "tenant": foreign.pk}))
    admin.post(f"{TENANTS}{foreign.pk}/delete/", {"post": "yes"})
    assert Tenant.objects.count() == 2


def test_a_filter_lists_ones_own_choices_and_applies_with_only_one(admin_as, organization, other_organization):
    sales = CostCenter.objects.create(organization=organization, key="sales")
    foreign = CostCenter.objects.create(organization=other_organization, key="foreign-center")
    EndUser.objects.create(organization=organization, key="kim", cost_center=sales)

    page = admin_as("admin").get(END_USERS, {"cost_center__id__exact": foreign.pk})

    assert list(page.context["cl"].result_list) == []
    assert foreign.key not in page.text


def test_a_viewer_sees_no_content_and_cannot_filter_on_it(admin_as, tenant):
    viewer = admin_as("viewer")

    assert "kim@example.com" in admin_as("auditor").get(f"{TENANTS}{tenant.pk}/change/").text
    assert "kim@example.com" not in viewer.get(f"{TENANTS}{tenant.pk}/change/").text
    assert viewer.get(f"{TENANTS}?attributes__icontains=kim").status_code == 400
    assert viewer.get(END_USERS).status_code == 403


@pytest.mark.parametrize("role", ["viewer", "auditor", "author", "operator", "approver"])
def test_a_change_needs_its_role(admin_as, tenant, role):
    for page in ("add/", f"{tenant.pk}/change/", f"{tenant.pk}/delete/"):
        assert admin_as(role).post(TENANTS + page, {"key": "a", "post": "yes"}).status_code == 403


def test_an_operation_acts_only_on_post_with_its_right(admin_as, organization, other_organization):
    freeze = f"/admin/accounts/organization/{organization.pk}/freeze/"

    assert "until someone ends the freeze" in admin_as("admin").get(freeze).text
    assert admin_as("operator").post(freeze).status_code == 403
    assert admin_as("admin", organization=other_organization).post(freeze).status_code == 404
    organization.refresh_from_db()
    assert not organization.frozen

    assert "End the freeze" in admin_as("admin").post(freeze, follow=True).text
    organization.refresh_from_db()
    assert organization.frozen


def test_a_domain_refusal_is_shown_on_the_form_and_on_deleting(admin_as):
    admin = admin_as("admin")
    page = f"/admin/accounts/member/{admin.member.pk}/"

    assert "last admin" in admin.post(f"{page}change/", {"roles": ["viewer"]}).text
    assert "last admin" in admin.post(f"{page}delete/", {"post": "yes"}, follow=True).text


def test_deleting_a_row_takes_its_dependants_with_it(admin_as, api, organization):
    kim = EndUser.objects.create(organization=organization, key="kim")
    api.post("/api/v1/end-users/kim/token/")

    admin_as("admin").post(f"{END_USERS}{kim.pk}/delete/", {"post": "yes"})

    assert not EndUser.objects.exists()


@pytest.mark.parametrize("name", ["organization", "member", "apikey", "tenant", "enduser", "costcenter"])
@pytest.mark.parametrize("role", ["admin", "auditor"])
def test_each_list_and_its_first_row_open(admin_as, api, name, role):
    for route in ("tenants", "end-users", "cost-centers"):
        api.post(f"/api/v1/{route}/", {"key": "a"})
    client = admin_as(role)

    page = client.get(f"/admin/accounts/{name}/", follow=True)
    if name != "organization":
        page = client.get(f"/admin/accounts/{name}/{page.context['cl'].result_list[0].pk}/change/")

    assert page.status_code == 200
