import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection, transaction

from audit import seals, trail
from audit.chain import Head
from audit.models import Event, Frontier, Seal
from tests.support.alerts import watch

AT = datetime(2027, 1, 4, 9, tzinfo=UTC)


@transaction.atomic
def record(organization_id=1, **data):
    trail.record_many([trail.NewEvent(organization_id, AT, "thing.done", "user:1", "thing", 1, None, data)])


def command(*arguments):
    call_command(*map(str, arguments), stdout=(printed := StringIO()))
    return printed.getvalue()


def as_the_owner(sql):
    with connection.cursor() as cursor:
        cursor.execute(f"SET LOCAL session_replication_role = replica; {sql}")


@pytest.fixture
def ids(db):
    """Five sealed events of organization 1, among others of organization 2."""
    for number in range(5):
        record(1, number=number, text="naïve\u2028🦉", share=0.1, big=10**30)
        record(2)
    watch()
    return list(Event.objects.filter(organization_id=1).order_by("pk").values_list("pk", flat=True))


@pytest.fixture
def verify_lines(tmp_path):
    def verify(lines, *options, ending="\n", start=""):
        (tmp_path / "trail").write_bytes((start + ending.join(lines) + ending).encode())
        return command("audit_verify", tmp_path / "trail", *options)

    return verify


def test_the_text_that_is_hashed_never_changes():
    """Or every chain already sealed would stop verifying."""
    assert (
        Head(1).extend({"id": 7, "data": {"b": "é", "a": 1}}).hash
        == "39b83a9a404ca9cbd0ac4dfca4b6faac1f52ca14c342e87b00a734dd5466b909"
    )


def test_the_watchdog_seals_a_chain_for_each_organization_in_batches(db, monkeypatch):
    monkeypatch.setattr(seals, "BATCH", 2)
    for owner in (1, 2, 1, 1, 2):
        record(owner)
    assert "5 newer events wait" in command("audit_verify")
    watch()
    assert [head[:2] for head in seals.verify()] == [(1, 3), (2, 2)]


def test_a_seal_cannot_be_changed(ids):
    with pytest.raises(DatabaseError, match="Cannot update or delete"), transaction.atomic():
        Seal.objects.update(position=0)


def test_an_event_that_commits_after_later_ones_were_sealed_is_not_missed(transactional_db):
    written, commit = threading.Event(), threading.Event()

    def slowly():
        with transaction.atomic():
            record(late=True)
            written.set()
            commit.wait(30)
        connection.close()

    with ThreadPoolExecutor() as pool:
        pool.submit(slowly)
        written.wait(30)
        for _ in range(3):
            record()
            seals.seal_all()
        commit.set()
    seals.seal_all()

    assert [link.event["data"] for link in seals.links(1)] == [{}, {}, {}, {"late": True}]
    assert Frontier.objects.get().sealed_through == Event.objects.latest("pk").pk
    assert seals.verify()[0].position == 4


def test_sealers_at_once_make_one_chain(transactional_db, monkeypatch):
    monkeypatch.setattr(seals, "BATCH", 3)
    for _ in range(30):
        record()

    def seal():
        seals.seal_all()
        connection.close()

    with ThreadPoolExecutor() as pool:
        for sealer in [pool.submit(seal) for _ in range(3)]:
            sealer.result()
    assert seals.verify()[0].position == 30


@pytest.mark.parametrize(
    ("sql", "fault"),
    [
        ("UPDATE audit_event SET actor = 'user:2' WHERE id IN ({2}, {3})", "event {2}, at position 3, was changed"),
        ("UPDATE audit_event SET at = at + '1 us' WHERE id = {4}", "event {4}, at position 5, was changed"),
        ("UPDATE audit_event SET organization_id = 2 WHERE id = {0}", "event {0}, at position 1, was changed"),
        ("DELETE FROM audit_event WHERE id = {1}", "event {1}, at position 2, was removed"),
        (
            "DELETE FROM audit_event WHERE id = {1}; DELETE FROM audit_seal WHERE event_id = {1}",
            "event at position 2, before event {2}, was removed",
        ),
        ("DELETE FROM audit_seal WHERE event_id = {4}", "event {4} was inserted, or its seal was removed"),
        (
            "UPDATE audit_seal SET position = -position WHERE event_id IN ({1}, {2});"
            "UPDATE audit_seal SET position = 5 + position WHERE position < 0",
            "event {2}, at position 2, was changed or reordered",
        ),
    ],
)
def test_tampering_in_the_database_is_named(ids, sql, fault):
    as_the_owner(sql.format(*ids))
    with pytest.raises(CommandError, match=fault.format(*ids)):
        command("audit_verify")


@pytest.mark.parametrize(
    ("sql", "fault"),
    [
        ("UPDATE audit_event SET actor = 'user:2'", "rewritten at or before"),
        ("DELETE FROM audit_event WHERE id = {4}", "event at position 5 was removed"),
    ],
)
def test_a_chain_that_its_owner_sealed_anew_fails_against_a_head_kept_elsewhere(ids, verify_lines, sql, fault):
    kept = seals.head_of(1)
    assert f"Head {kept}" in command("audit_verify", "--head", kept)
    as_the_owner(f"{sql.format(*ids)}; DELETE FROM audit_seal; DELETE FROM audit_frontier")
    lines = command("audit_export").splitlines()

    with pytest.raises(CommandError, match=fault):
        command("audit_verify", "--head", kept)
    with pytest.raises(CommandError, match=fault):
        verify_lines(lines, "--head", kept)


def test_an_export_verifies_however_it_was_saved(ids, verify_lines):
    lines = command("audit_export").splitlines()
    respaced = [json.dumps(json.loads(line), sort_keys=True, ensure_ascii=False) for line in lines]
    assert "All 10 sealed events are intact" in verify_lines(lines)
    assert verify_lines(respaced, ending="\r\n\r\n", start="\ufeff") == verify_lines(lines)


@pytest.mark.parametrize(
    ("tamper", "fault"),
    [
        (lambda x: [line.replace('"number": 2', '"number": 9') for line in x], "event {2}, at position 3, was changed"),
        (lambda x: x[:2] + x[3:], "event {1}, at position 2, was removed"),
        (lambda x: x[:2] + x[4:], "events at positions 2 to 3, before event {3}, were removed"),
        (lambda x: [*x[:2], x[3], x[2], *x[4:]], "event {1} was reordered"),
        (lambda x: x[:3] + x[2:], "event {1} is repeated"),
        (lambda x: x[:5] + x[6:], "event at position 5 was removed"),
        (lambda x: x[:6], "Organization 2: all its events were removed"),
        (lambda x: [*x[:-1], x[-1][:40]], "Line 11 is damaged"),
        (lambda x: [*x[:-1], "[]"], "Line 11 is damaged"),
        (lambda x: x[1:], "not that of an audit export"),
        (lambda x: [], "not that of an audit export"),
    ],
)
def test_tampering_with_an_export_is_named(ids, verify_lines, tamper, fault):
    with pytest.raises(CommandError, match=fault.format(*ids)):
        verify_lines(tamper(command("audit_export").splitlines()))


def test_an_export_seals_first_and_can_hold_one_organization(organization, other_organization, tmp_path):
    record(organization.pk)
    record(other_organization.pk)
    command("audit_export", "--organization", "acme", "--output", tmp_path / "acme")

    assert "All 1 sealed" in command("audit_verify", tmp_path / "acme")
    with pytest.raises(CommandError, match="File exists"):
        command("audit_export", "--output", tmp_path / "acme")
    with pytest.raises(CommandError, match='No organization has the key "acne"'):
        command("audit_export", "--organization", "acne")
