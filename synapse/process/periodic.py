"""The `--every` option: repeat a command's single pass, where no outside timer calls it."""

import logging
import os
import select
import signal
import time
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django import db
from django.core.exceptions import ValidationError

from synapse.database import outages
from synapse.formats import durations

logger = logging.getLogger(__name__)


def add_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--every", type=_interval, metavar="DURATION", help='Repeat until stopped, such as "30s".')


def run(single_pass: Callable[[], object], *, every: timedelta | None) -> None:
    """Make one pass or, given an interval, start one that often until SIGTERM or SIGINT. A pass is never cut short."""
    if every is None:
        single_pass()
        return
    with _stop_requests() as stop_requested:
        while True:
            next_start = time.monotonic() + every.total_seconds()
            try:
                single_pass()
            except db.Error as error:
                is_outage = isinstance(error, db.OperationalError | db.InterfaceError)
                message = "A pass failed in the database (%s). The next one will reconnect."
                logger.error(message, outages.cause(error), exc_info=not is_outage)
                db.connections.close_all()
            if stop_requested(max(0, next_start - time.monotonic())):
                return


@contextmanager
def _stop_requests() -> Iterator[Callable[[float], bool]]:
    """Yield a function that waits some seconds for a signal to stop, and says whether one has come."""
    # A pipe, because a handler that sets a threading.Event deadlocks if it interrupts that Event's own wait.
    reader, writer = os.pipe()
    handlers = {
        number: signal.signal(number, lambda *_: os.write(writer, b".")) for number in (signal.SIGTERM, signal.SIGINT)
    }
    try:
        yield lambda seconds: bool(select.select([reader], [], [], seconds)[0])
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        os.close(reader)
        os.close(writer)


def _interval(text: str) -> timedelta:
    try:
        interval = durations.parse(text)
    except ValidationError as error:
        raise ArgumentTypeError(error.messages[0]) from error
    if not interval:
        raise ArgumentTypeError('The shortest interval is "1s".')
    return interval
