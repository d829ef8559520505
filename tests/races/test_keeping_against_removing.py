from django.db import IntegrityError

from tests.support.races import both_ways, overtaken, unlock
from workflows.content import store
from workflows.models import Blob

DATA = b"The same file."
NOTHING = "steps: [{id: one, set: {ok: true}}]"


@both_ways
def test_a_blob_is_not_removed_from_under_a_new_holder(transactional_db, monkeypatch, publish, start, locked):
    version = publish(NOTHING)
    old, new = start(version), start(version)
    sha256 = store.keep(old, DATA)
    store.release([old.pk])
    if not locked:
        unlock(monkeypatch)

    removal = overtaken(monkeypatch, lambda: store.keep(new, DATA), at=(store, "_hold_for_run"), by=store.remove_unheld)

    assert isinstance(removal.exception(), IntegrityError) != locked  # Without the lock, it tried to remove it.
    store.remove_unheld()
    assert store.read(new, sha256) == DATA


def test_a_blob_that_is_being_removed_is_stored_again_for_a_new_holder(transactional_db, monkeypatch, publish, start):
    version = publish(NOTHING)
    old, new = start(version), start(version)
    store.keep(old, DATA)
    store.release([old.pk])
    removed = Blob.objects.get().pk

    keeping = overtaken(monkeypatch, store.remove_unheld, at=(store, "Exists"), by=lambda: store.keep(new, DATA))

    assert (store.read(new, keeping.result()), Blob.objects.get().pk != removed) == (DATA, True)
