from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from synapse.accounts import members
from synapse.accounts.models import ApiKey, Member
from synapse.errors import Conflict
from tests.support.accounts import make_member
from tests.support.processes import wait_until
from tests.support.races import someone_waits

ME = "/api/v1/members/Admin@example.com/"


def test_the_last_admin_can_be_neither_removed_nor_demoted(api, organization):
    make_member(organization, "operator")

    for response in (api.delete(ME), api.patch(ME, {"roles": ["viewer"]})):
        assert (response.status_code, response.json()["code"]) == (409, "last_admin")


def test_an_admin_can_step_down_once_there_is_another(api, organization):
    make_member(organization, "admin")

    assert api.patch(ME, {"roles": ["viewer"]}).json()["roles"] == ["viewer"]


@pytest.mark.parametrize("roles", [[], ["owner"], "admin"])
def test_a_member_needs_real_roles(api, roles):
    assert api.patch(ME, {"roles": roles}).status_code == 400


def test_removing_a_member_revokes_their_keys(api, api_as):
    leaver = api_as("author")

    assert api.delete(f"/api/v1/members/{leaver.member.user.email}/").status_code == 204

    assert leaver.get("/api/v1/tenants/").status_code == 401
    assert ApiKey.objects.get(made_by=leaver.member.user).revoked_at


def test_only_auditors_and_admins_see_members(api_as):
    assert api_as("auditor").get("/api/v1/members/").status_code == 200
    assert api_as("operator").get("/api/v1/members/").status_code == 403


def test_two_admins_cannot_remove_each_other_at_once(transactional_db, actor, member, organization):
    other = make_member(organization, "admin")

    def remove_the_first():
        try:
            members.remove(actor, member)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        members.remove(actor, other)
        second = pool.submit(remove_the_first)
        wait_until(lambda: second.done() or someone_waits())

    assert isinstance(second.exception(), Conflict)
    assert Member.objects.count() == 1
