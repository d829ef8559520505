"""Take a leased batch onwards: submit it, follow it, charge its requests, and delete the provider's copy."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING
from uuid import UUID

from django import db
from django.db.models import Exists, Min, OuterRef, QuerySet

from synapse import clock
from synapse.database import outages
from synapse.outbound import OutboundError
from workflows.batches import leases, results
from workflows.batches.lanes import Lane
from workflows.batches.results import Result
from workflows.engine.interruptions import LeaseLost
from workflows.llm import turns
from workflows.models import Batch, BatchedRequest, Run

if TYPE_CHECKING:
    from workflows.batches.services.base import Service

logger = logging.getLogger(__name__)

Status = Batch.Status

LONGEST_LIFE = timedelta(hours=48)  # Twice what a provider takes. A batch that cannot be reached is then given up.

_UNSENT = "The batch could not be submitted in time."
_IN_DOUBT = "The provider never confirmed that it had the batch, so its cost is an estimate."
_UNREACHABLE = "The provider's last word on the batch never came, so its cost is an estimate."


def tend(batch: Batch) -> None:
    """Do what is due, and let go of the batch."""
    with suppress(LeaseLost):
        _Tending(batch).go_on()


class _Tending:
    def __init__(self, batch: Batch) -> None:
        self._batch, self._lane = batch, Lane(**batch.lane)
        self._pause = self._lane.pace  # Until it is next due.

    def go_on(self) -> None:
        """Whatever goes wrong, the batch is tried again after a pause, until its time is up."""
        batch = self._batch
        try:
            self._advance()
            if batch.status == Status.ENDED:
                self._tidy()
                return
        except OutboundError as error:
            # The message may quote the provider, and so a prompt.
            logger.warning("%s is %s, and a call about it failed (%s).", batch, batch.status, error.code)
            self._pause = max(self._pause, timedelta(seconds=error.retry_after or 0))
        except (LeaseLost, db.OperationalError, db.InterfaceError):
            raise
        except Exception:
            logger.exception("%s is %s, and could not be tended.", batch, batch.status)
        if clock.now() < (given_up_at := batch.created_at + LONGEST_LIFE):
            # One that can no longer be sent in time is released then, since it holds room in budgets.
            latest = min(given_up_at, self._cancel_at()) if batch.status == Status.GATHERED else given_up_at
            leases.write(batch, due_at=min(clock.now() + self._pause, latest), lease_expires_at=None)
            return
        logger.error("%s is given up. The provider may still keep it, as %s.", batch, batch.remote_id or batch.file_id)
        is_unsent = batch.status in (Status.GATHERED, Status.RELEASING)
        self._end(results.unbilled(_UNSENT) if is_unsent else results.unknown(_UNREACHABLE))
        leases.still_held(batch).delete()

    def _advance(self) -> None:
        batch = self._batch
        if batch.status == Status.SUBMITTING:  # Its worker died during the call.
            leases.write(batch, status=Status.IN_DOUBT)
        if batch.status == Status.IN_DOUBT:
            self._look_for_it()
        if batch.status == Status.SUBMITTED:
            self._follow()
        if batch.status == Status.GATHERED:
            self._submit()
        if batch.status == Status.RELEASING:  # Its worker died before it had told the runs.
            self._end(results.unbilled(_UNSENT))

    def _service(self) -> "Service":
        module = "anthropic" if self._lane.provider == "anthropic" else "openai"
        return turns.load(f"workflows.batches.services.{module}").Batches(self._lane, self._batch)

    def _wanted(self) -> QuerySet[BatchedRequest]:
        is_active = Run.objects.filter(pk=OuterRef("run_id"), status__in=Run.ACTIVE)
        return self._batch.requests.filter(Exists(is_active), is_open=True, is_awaited=True)

    def _cancel_at(self) -> datetime:
        first = self._wanted().aggregate(first=Min("deadline"))["first"]
        return first - self._lane.time_to_cancel if first else clock.now()

    def _submit(self) -> None:
        batch = self._batch
        if self._cancel_at() <= clock.now():
            self._end(results.unbilled(_UNSENT))
            return
        bodies = dict(self._wanted().order_by("pk").values_list("pk", "body"))
        unwanted = set(results.open_ids(batch)) - bodies.keys()
        leases.write(batch, size=len(bodies))
        results.record(dict.fromkeys(unwanted, results.unbilled("The run had ended before the batch was submitted.")))
        try:
            service = self._service()
            service.delete_uploads()  # Of an earlier attempt.
            self._upload(service, bodies)
            leases.write(batch, status=Status.SUBMITTING, submitted_at=clock.now())
            remote_id = service.create(bodies)
        except OutboundError as error:
            if batch.status == Status.SUBMITTING and error.maybe_accepted:
                leases.write(batch, status=Status.IN_DOUBT)
                raise
            leases.write(batch, status=Status.GATHERED)
            if error.transient:
                raise
            self._end(results.unbilled(f"The provider did not take the batch. {error.message}"))
        else:
            self._note_submitted(remote_id)

    def _upload(self, service: "Service", bodies: dict[UUID, str]) -> None:
        leases.write(self._batch, uploads=self._batch.uploads + 1)
        file_id = self._batch.file_id
        try:
            file_id = service.upload(bodies)
        finally:  # An upload that failed may have arrived too.
            outages.outlast(partial(self._note_upload, file_id))

    def _note_upload(self, file_id: str) -> None:
        """The batch may be over and gone by now, and then nobody else would know of this file."""
        try:
            leases.write(self._batch, file_id=file_id)
        except LeaseLost:
            leases.report_stray_upload(self._batch)
            raise

    def _note_submitted(self, remote_id: str) -> None:
        leases.write(self._batch, status=Status.SUBMITTED, remote_id=remote_id)
        self._batch.requests.update(body="")
        logger.info("%s of %s requests is with the provider, as %s.", self._batch, self._batch.size, remote_id)

    def _look_for_it(self) -> None:
        """It is never submitted again: a provider's list can lag, and a second batch would be paid for too."""
        batch = self._batch
        assert batch.submitted_at
        search = self._service().find(results.open_ids(batch))
        if search.remote_id:
            self._note_submitted(search.remote_id)
        elif not search.may_turn_up and clock.now() >= batch.submitted_at + self._lane.longest_doubt:
            self._end(results.unknown(_IN_DOUBT))

    def _follow(self) -> None:
        service = self._service()
        progress = service.progress()
        if progress.has_ended:
            found, of_the_rest = service.results()
            results.record({pk: found[pk.hex] for pk in results.open_ids(self._batch) if pk.hex in found})
            self._end(of_the_rest)
        elif (cancel_at := self._cancel_at()) > clock.now():
            self._pause = min(self._pause, cancel_at - clock.now())
        elif progress.can_be_cancelled:
            service.cancel()

    def _end(self, of_the_rest: Result) -> None:
        """Close the requests that are still open."""
        # One that was never sent is marked first, so that no other worker sends what this one then releases.
        status = self._batch.status
        leases.write(self._batch, status=Status.RELEASING if status == Status.GATHERED else status)
        results.record(dict.fromkeys(results.open_ids(self._batch), of_the_rest))
        # Only now, so that a loop is not woken once for each of its items.
        self._batch.requests.filter(is_awaited=True).update(wakes_its_run=True)
        leases.write(self._batch, status=Status.ENDED)

    def _tidy(self) -> None:
        if self._batch.uploads:
            self._service().delete_all()
        # If a stray upload has been reported meanwhile, the lease lapses and the batch is tidied again.
        leases.still_held(self._batch).filter(uploads=self._batch.uploads).delete()
