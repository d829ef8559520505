import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from synapse.accounts import api_keys
from synapse.accounts.models import ApiKey
from synapse.accounts.roles import Right


def bootstrap(key="acme", email="Ada@Example.com"):
    out = StringIO()
    call_command("bootstrap", "--organization", key, "--email", email, "--json", stdout=out)
    return json.loads(out.getvalue())


def test_the_printed_password_signs_in(db, client):
    made = bootstrap()

    page = client.post("/admin/login/", {"username": "ADA@example.com", "password": made["password"]}, follow=True)

    assert page.status_code == 200
    assert page.redirect_chain == [("/admin/", 302)]


def test_the_printed_key_has_every_right_and_is_stored_only_as_a_hash(db):
    made = bootstrap()

    assert api_keys.authenticate(made["api_key"]).rights == set(Right)
    assert made["api_key"] not in str(list(ApiKey.objects.values()))


def test_a_second_organization_leaves_the_password_alone(db, client):
    password = bootstrap()["password"]

    assert bootstrap("globex")["password"] is None
    assert client.post("/admin/login/", {"username": "ada@example.com", "password": password}).status_code == 302


def test_a_taken_key_is_refused(db):
    bootstrap()

    with pytest.raises(CommandError, match="already exists"):
        bootstrap()


def test_djangos_createsuperuser_points_to_bootstrap():
    with pytest.raises(CommandError, match="bootstrap --organization KEY"):
        call_command("createsuperuser")
