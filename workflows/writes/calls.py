"""What stands between a step and a connection: the run's right to use it, its gates, and its cap on calls at once."""

import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from django import db
from django.db.models import Exists, OuterRef

from synapse import clock
from synapse.database.compiled import Query, given
from synapse.outbound import Endpoint, OutboundError, kinds, reuse
from synapse.outbound.redaction import Redactor
from workflows.connections import connections
from workflows.engine import attempts
from workflows.engine.execution import Execution
from workflows.engine.interruptions import StepFailed, Suspend
from workflows.models import Connection, Place, Run, Scope
from workflows.outages import gates
from workflows.outages.routes import Route
from workflows.writes.admission import Admission

MAX_READ_SECONDS = 120

_BY_KEY = Query(
    lambda: Connection.objects.filter(organization=given("organization"), key=given("key")).annotate(
        has_gates=gates.exist_for("pk")
    )
)


def connection_for(execution: Execution, key: str) -> Connection:
    connection = _BY_KEY.first(organization=execution.run.organization_id, key=key)
    if connection is None:
        raise StepFailed(f'The connection "{key}" no longer exists.', code="connection_missing")
    gates.note_loaded(connection, has_gates=connection.has_gates)
    return permitted(execution, connection)


def permitted(execution: Execution, connection: Connection) -> Connection:
    """The connection, if this run can use it. Raises StepFailed otherwise."""
    if missing := kinds.why_missing(connection.kind):
        raise StepFailed(f'The connection "{connection.key}" cannot be used. {missing}', code="plugin_missing")
    workflow = execution.version.workflow.key
    if connection.allowed_workflows and workflow not in connection.allowed_workflows:
        message = f'The connection "{connection.key}" is not open to the workflow "{workflow}".'
        raise StepFailed(message, code="connection_refused")
    return connection


def read_timeout(execution: Execution) -> float:
    return max(0.001, min(MAX_READ_SECONDS, execution.seconds_left))


@dataclass
class Call:
    """One call that has been let through."""

    endpoint: Endpoint
    admission: Admission
    is_made: bool = True  # Set it to False to leave without making the call.


@contextmanager
def through(execution: Execution, connection: Connection, *, part: str = "") -> Iterator[Endpoint]:
    """Around one call that only reads. Gives the endpoint, with the credential of the run's own tenant or end user.

    It waits while the connection is paused or busy, and pauses it if the call is turned away.
    """
    work = attempts.current()
    with admitted(execution, connection, failures=work.checkpoint.failures if work else 0, part=part) as call:
        try:
            yield call.endpoint
        except OutboundError as error:
            error.message = Redactor([call.endpoint.secret]).text(error.message)  # A plug-in may have forgotten.
            if error.turned_away:
                error.maybe_accepted = False  # A bare 503 leaves a write in doubt, but a read has done nothing.
            raise


@contextmanager
def admitted(
    execution: Execution,
    connection: Connection,
    *,
    failures: int,
    part: str = "",
    costly: bool = False,
    has_alternative: bool = False,
    failed_elsewhere: bool = False,
    keeps_database: bool = False,  # For a caller that has more to store first, and then releases it.
) -> Iterator[Call]:
    """Around any one call: pass the connection's gates and hold one of its places. See `Route` and `Admission`."""
    endpoint = connections.endpoint(connection, tenant=execution.tenant, end_user=execution.end_user)
    execution.claim.secrets.add(endpoint.secret)
    owner = {Scope.TENANT: execution.tenant, Scope.END_USER: execution.end_user}.get(Scope(connection.scope))
    route = Route(connection, owner.pk if owner else None, part, costly)
    call = Call(endpoint, Admission(execution, route, failures, has_alternative, failed_elsewhere))
    with ExitStack() as afterwards:
        afterwards.callback(_at_best, call.admission.withdraw)
        call.admission.wait_for_turn()
        if connection.max_concurrent_calls:
            place = _take_place(execution, connection, connection.max_concurrent_calls)
            afterwards.callback(_at_best, place.delete)
        if not keeps_database:
            execution.release_database()
        afterwards.enter_context(reuse.owned_by((connection.organization_id, connection.pk, route.owner_id, endpoint)))
        try:
            yield call
        except OutboundError as error:
            _at_best(partial(call.admission.failed, named(error, connection)))
            raise
        if call.is_made:
            _at_best(call.admission.answered)


def _at_best(note: Callable[[], object]) -> None:
    """Make a note that is not worth losing an answer for. The run's next write finds out what ails the database."""
    try:
        note()
    except (db.OperationalError, db.InterfaceError):
        db.connection.close()


def named(error: OutboundError, connection: Connection) -> OutboundError:
    """Make an error say which connection it came through. By itself it names a host, which several may share."""
    if f'"{connection.key}"' not in error.message:
        error.message = f'{error.message} (connection "{connection.key}")'
    return error


def _take_place(execution: Execution, connection: Connection, places: int) -> Place:
    # A place counts only while the claim that took it lasts, so a dead worker's is free again when its lease ends.
    with execution.claim.fenced():
        Connection.objects.select_for_update(no_key=True).get(pk=connection.pk)
        taken = Place.objects.filter(connection=connection)
        if taken.count() >= places:
            is_held = Run.objects.filter(pk=OuterRef("run_id"), attempt=OuterRef("attempt"), status=Run.Status.RUNNING)
            if taken.filter(Exists(is_held)).count() >= places:
                raise Suspend(Run.Wait.CONNECTION, until=clock.now() + timedelta(seconds=random.uniform(0.2, 1)))
            taken.filter(~Exists(is_held)).delete()
        return Place.objects.create(connection=connection, run_id=execution.run.pk, attempt=execution.run.attempt)
