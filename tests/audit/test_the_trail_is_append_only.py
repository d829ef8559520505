import pytest
from django.db import DatabaseError, connection, transaction

from audit.models import Event


@pytest.mark.parametrize(
    "statement", ["UPDATE audit_event SET actor = 'x'", "DELETE FROM audit_event", "TRUNCATE audit_event CASCADE"]
)
def test_the_table_refuses_changes(actor, statement):
    actor.record("tenant.created", 7, note="a\tb\\n")

    with pytest.raises(DatabaseError, match="pgtrigger"), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement)

    assert Event.objects.get(subject_kind="tenant").data == {"note": "a\tb\\n"}


def test_an_event_rolls_back_with_its_change(actor):
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        actor.record("tenant.created", 7)
        raise ZeroDivisionError

    assert not Event.objects.filter(subject_kind="tenant").exists()
