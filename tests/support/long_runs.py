"""A run of a long loop, stored as the engine stores one, without the time that running it takes."""

from datetime import timedelta

from synapse import clock
from workflows.models import Checkpoint, Run

BODY = ("page", "words", "gist", "keep")
LONG_LOOP = {
    "steps": [
        {"id": "each", "for_each": "inputs.orders", "max_concurrent": 10, "on_error": "continue"}
        | {"steps": [{"id": each, "set": {"n": 1}} for each in BODY]},
        {"id": "tell", "set": {"n": 1}},
    ]
}


def seed(run, *, ended, total):
    """So many turns have ended, of which every 97th failed. The next has begun."""
    now = clock.now()

    def checkpoint(name, kind, number, **fields):
        times = {"started_at": now + timedelta(seconds=number), "finished_at": now + timedelta(seconds=number + 1)}
        return Checkpoint(
            run=run, name=name, kind=kind, **{"status": "done", "output": {"text": "x" * 200}} | times | fields
        )

    rows = [checkpoint("each", "steps", 0, status="waiting", details={"total": total}, finished_at=None)]
    for number in range(1, ended + 1):
        turn, details = f"each/item-{number}", {"item": f"id {1000 + number}"}
        failure = {"status": "failed", "error": "The answer was 410 Gone."} if number % 97 == 0 else {}
        rows += [checkpoint(f"{turn}/{each}", "set", number, **failure if each == "keep" else {}) for each in BODY]
        rows.append(
            checkpoint(turn, "steps", number, details=details | ({"handled": True} if failure else {}), **failure)
        )
    rows.append(checkpoint(f"each/item-{ended + 1}/page", "set", ended + 1))
    Checkpoint.objects.bulk_create(rows, batch_size=2000)
    Run.objects.filter(pk=run.pk).update(status="running", runnable_at=None, started_at=now)
    run.refresh_from_db()
    return run
