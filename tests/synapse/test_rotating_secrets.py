import pytest
from cryptography.fernet import Fernet
from django.core.management import CommandError, call_command

from synapse.accounts.models import Tenant
from tests.support.alerts import make_channel
from workflows.models import Credential

NEW, LOST = Fernet.generate_key().decode(), Fernet.generate_key().decode()


def test_after_rotation_the_old_key_can_be_dropped(organization, connect, settings):
    crm = connect("crm", "http", {}, "first")
    credential = Credential(
        organization=organization, connection=crm, tenant=Tenant.objects.create(organization=organization, key="elm")
    )
    credential.secret = "second"
    credential.save()
    rows = [crm, credential, make_channel(organization, "slack", secret="https://example.com/third")]

    settings.SYNAPSE_ENCRYPTION_KEYS = [NEW, *settings.SYNAPSE_ENCRYPTION_KEYS]
    call_command("rotate_secrets")
    settings.SYNAPSE_ENCRYPTION_KEYS = [NEW]

    for row in rows:
        row.refresh_from_db()
    assert [row.secret for row in rows] == ["first", "second", "https://example.com/third"]
    assert crm.revision == 1  # Pending approvals stay good.


def test_an_unreadable_secret_is_named_and_kept_and_stops_no_other(connect, settings):
    [old] = settings.SYNAPSE_ENCRYPTION_KEYS
    settings.SYNAPSE_ENCRYPTION_KEYS = [LOST]
    orphan = connect("orphan", "http", {}, "first")
    settings.SYNAPSE_ENCRYPTION_KEYS = [old]
    sound = connect("sound", "http", {}, "second")

    settings.SYNAPSE_ENCRYPTION_KEYS = [NEW, old]
    with pytest.raises(CommandError, match="connection orphan"):
        call_command("rotate_secrets")

    settings.SYNAPSE_ENCRYPTION_KEYS = [NEW, LOST]
    orphan.refresh_from_db()
    sound.refresh_from_db()
    assert (orphan.secret, sound.secret) == ("first", "second")
