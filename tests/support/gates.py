"""Gates as an outage leaves them, for tests of what is shown and told about one."""

from datetime import timedelta

from synapse import clock, ids
from workflows.models import Credential, Gate, Run


def pause(connection, cause="down", *, owner=None, part="", **fields):
    """A gate that was paused just now. `owner` is `{"tenant": …}` or `{"end_user": …}`."""
    now, mine = clock.now(), {"organization": connection.organization, "connection": connection}
    credential = owner and Credential.objects.get_or_create(**mine, **owner)[0]
    times = {"paused_since": now, "refused_at": now, "wanted_at": now, "next_call_at": now + timedelta(seconds=30)}
    said = {"error": "The server answered 503: Kim's shard is gone", "error_code": "server_error"}
    key = f"{credential and credential.pk} {part}"
    return Gate.objects.create(**mine, credential=credential, part=part, key=key, cause=cause, **times | said | fields)


def line_up(gate, version, count, detail="It waits for the connection “helpdesk”, whose service is down."):
    owners = {"organization": version.organization, "workflow": version.workflow, "version": version}
    wait = {"status": "waiting", "waiting_for": "retry", "waiting_detail": detail, "gate_id": gate.pk}
    times = {"created_at": clock.now(), "runnable_at": clock.now() + timedelta(hours=1)}
    return Run.objects.bulk_create(Run(id=pk, root_id=pk, **owners, **wait, **times) for pk in _ids(count))


def _ids(count):
    return [ids.new() for _ in range(count)]
