"""The faults, and a seeded schedule of them. Those of one lane follow each other; the lanes overlap."""

import random
import signal
import time
from collections import defaultdict
from contextlib import suppress
from itertools import cycle, islice
from typing import NamedTuple

import psycopg
import redis

SERVICES = ("model", "web", "mail")
CALM_SECONDS = 90  # After a service's outage. This and the outage are on the trial's clock.
AIM_SECONDS = 12
PATIENCE_SECONDS = 120

# Of schedules that ran at their last planned time, as a careless restore or an UPDATE by hand might.
_REWIND = """
UPDATE schedules_schedule SET next_run_at = next_run_at - interval '1 minute' WHERE id IN (
    SELECT id FROM schedules_schedule s WHERE EXISTS (
        SELECT FROM schedules_occurrence WHERE schedule_id = s.id AND intended_at = s.next_run_at - interval '1 minute'
    ) LIMIT 10 FOR NO KEY UPDATE SKIP LOCKED
) RETURNING id
"""
_IN_HAND = """
SELECT id || '/' || attempt FROM workflows_run WHERE status = 'running'
UNION ALL SELECT pid || '/' || xact_start FROM pg_stat_activity
WHERE application_name = 'synapse' AND datname = current_database() AND xact_start IS NOT NULL
"""


class Fault(NamedTuple):
    lane: str
    action: str
    point: str = ""
    seconds: float = 1


KINDS = [
    Fault("worker", "kill"),
    Fault("worker", "kill", "with a model's reply in hand"),
    Fault("worker", "kill", "between a send and its record"),
    Fault("worker", "kill", "inside a transaction"),
    Fault("worker", "stop"),
    Fault("worker", "freeze", "with a model's reply in hand"),
    Fault("worker", "freeze", "between a send and its record"),
    Fault("worker", "freeze", "inside a transaction"),
    Fault("clock", "kill"),
    Fault("clock", "kill", "before moving its cursors"),
    Fault("clock", "kill", "inside a COPY"),
    Fault("clock", "freeze", "before moving its cursors"),
    Fault("clock", "freeze", "inside a COPY"),
    Fault("clock", "rewind"),
    Fault("postgres", "crash"),
    Fault("postgres", "restart"),
    Fault("postgres", "stall"),
    Fault("postgres", "full disk"),
    Fault("postgres", "full disk", "workflows_checkpoint"),
    Fault("redis", "kill"),
    Fault("redis", "hang"),
    Fault("redis", "flush"),
    *(Fault(lane, trouble) for lane in ("model", "web") for trouble in ("503", "502", "no connection", "rate limit")),
    Fault("mail", "421"),
]


def draw(seed, count, retry_for):
    """Every kind equally often, in a shuffled order. An outage may outlast a lease, and one outlasts `retry_for`."""
    chance = random.Random(seed)
    drawn = [kind._replace(seconds=chance.choice(_lengths(kind))) for kind in islice(cycle(KINDS), count)]
    if longest := next((each for each in drawn if each[:2] == ("model", "503")), None):
        drawn[drawn.index(longest)] = longest._replace(seconds=retry_for * 1.3)
    return chance.sample(drawn, count)


def _lengths(kind):
    if kind.lane in SERVICES:
        return [20, 45, 90, 150]
    return [2, 6, 10] if kind.action in ("stall", "full disk") else [0.2, 0.5, 1, 2, 6]


def lanes(faults, seed, seconds):
    """Each lane's (start, fault, which process), spread over that many seconds."""
    chance, found = random.Random(seed), defaultdict(list)
    for place, fault in enumerate(faults):
        found[fault.lane].append((seconds * (place + chance.random()) / len(faults), fault, chance.randrange(60)))
    return list(found.values())


def inflict(trial, fault, pick):
    if fault.lane in SERVICES:
        trial.services[fault.lane].suffer(fault.action, fault.seconds)
        time.sleep(CALM_SECONDS / trial.site.speed)
    elif fault.lane == "postgres":
        _postgres(trial, fault)
    elif fault.lane == "redis":
        _redis(trial.redis, fault)
    elif fault.action == "rewind":
        eventually(lambda: trial.site.sql(_REWIND))
    else:
        fault = _process(trial, fault, pick)
    trial.site.note("faults", **fault._asdict())


def eventually(condition, seconds=PATIENCE_SECONDS, interval=0.5):
    """The condition's first true value, or None. It may meet a database that is down."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(psycopg.OperationalError):
            if value := condition():
                return value
        time.sleep(interval)
    return None


def _postgres(trial, fault):
    if fault.action == "stall":
        trial.proxy.stall()
        end = trial.proxy.recover
    elif fault.action == "full disk":
        trial.disk.fill(*fault.point.split())  # Only that table cannot grow, if it names one.
        end = trial.disk.free
    else:
        trial.postgres.stop(signal.SIGQUIT if fault.action == "crash" else signal.SIGINT)
        end = trial.postgres.start
    time.sleep(fault.seconds)
    end()


def _redis(server, fault):
    if fault.action == "flush":
        with redis.Redis.from_url(server.url) as client:
            client.flushall()
        return
    begin, end = (server.kill, server.start) if fault.action == "kill" else (server.pause, server.resume)
    begin()
    time.sleep(fault.seconds)
    end()


def _process(trial, fault, pick):
    """Returns the fault as it happened: one whose point nobody reaches in time strikes wherever the process is."""
    group = trial.workers if fault.lane == "worker" else trial.clocks
    number = {"kill": signal.SIGKILL, "stop": signal.SIGTERM, "freeze": signal.SIGSTOP}[fault.action]
    child = group[pick % len(group)]
    if fault.point:
        child.aim(fault.point, number)
        if not eventually(lambda: child.sprung, AIM_SECONDS, interval=0.1):
            child.disarm()
            fault = fault._replace(point="")
    if not fault.point:
        child.signal(number)
    if fault.action == "freeze":
        _outlast(trial, fault)
        child.signal(signal.SIGCONT)
    else:
        child.process.join(PATIENCE_SECONDS)
        if child.process.is_alive():
            trial.site.note("stuck", what=f"{child.name} outlived its {fault.action}")
            child.kill()
        child.start()
    return fault


def _outlast(trial, fault):
    """Stay frozen until every run and transaction that was in hand has been finished or taken over by the others."""
    [in_hand] = eventually(lambda: [set(trial.site.sql(_IN_HAND))])
    if not eventually(lambda: in_hand.isdisjoint(trial.site.sql(_IN_HAND))):
        trial.site.note("stuck", what=f"a {fault.lane} frozen {fault.point} held work up")
    time.sleep(fault.seconds)
