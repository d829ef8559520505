"""django-celery-beat (burst) and plain Celery on Redis (drain, latency).

"Enqueued" here means "in a Redis list": nothing is written to Postgres per job.
Tuning: persistent Django connection; no result backend, gossip, mingle,
heartbeat or remote control. Only keys under a random prefix are touched.
"""

import json
import math
import time
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import common


def make_app(folder):
    from celery import Celery

    app = Celery("bench", broker=args.redis_url, fixups=[])
    app.conf.update(
        broker_transport_options={"global_keyprefix": prefix(folder)},
        task_ignore_result=True,
        result_expires=None,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=args.prefetch,
        broker_connection_retry_on_startup=True,
    )
    mark = common.marker(folder)

    @app.task(name="noop", shared=False)
    def noop(key):
        mark(key)

    return app, noop


def prefix(folder):
    return Path(folder).name + ":"


def setup_django():
    import django
    from django.conf import settings

    age = 0 if args.beat == "default" else None
    settings.configure(
        INSTALLED_APPS=["django_celery_beat"],
        USE_TZ=True,
        TIME_ZONE="UTC",
        DATABASES={"default": common.django_database(args.scratch_url, CONN_MAX_AGE=age)},
    )
    django.setup()


def role_seed():
    setup_django()
    from django.core.management import call_command
    from django_celery_beat.models import CrontabSchedule, PeriodicTask

    call_command("migrate", verbosity=0)
    due = datetime.fromtimestamp(float(args.due), ZoneInfo(common.ZONE))
    cron = CrontabSchedule.objects.create(minute=due.minute, hour=due.hour, timezone=common.ZONE)
    PeriodicTask.objects.bulk_create(
        (PeriodicTask(name=f"s{i}", task="noop", args=f"[{i}]", crontab=cron) for i in range(args.n)), batch_size=1000
    )


def role_scheduler():
    setup_django()
    from celery import beat
    from django_celery_beat.schedulers import DatabaseScheduler

    class Patched(DatabaseScheduler):
        """Not stock: skips the comparison of all N entries made before each send."""

        def schedules_equal(self, old, new):
            stale, self._heap_invalidated = self._heap_invalidated, False
            return not stale

    app, _ = make_app(args.dir)
    service = beat.Service(app)
    service.scheduler = (Patched if args.beat == "patched" else DatabaseScheduler)(app=app)
    service.scheduler.tick()  # builds the heap, so that start-up is not timed
    common.ready(args)
    service.start()


def role_worker():
    from celery.signals import worker_ready

    app, _ = make_app(args.dir)
    worker_ready.connect(lambda **_: common.ready(args), weak=False)
    size = args.workers if args.pool == "prefork" else 1
    app.worker_main(
        [
            "--quiet",
            "worker",
            "-P",
            args.pool,
            "-c",
            str(size),
            "-l",
            "ERROR",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
    )


def measure(trial):
    import redis

    store = redis.Redis.from_url(args.redis_url)
    queue = prefix(trial.dir) + "celery"
    try:
        if args.mode == "burst":
            due = math.ceil((time.time() + 6 + args.n * 0.0018) / 60) * 60
            trial.run("seed", due)
            trial.db.execute("ANALYZE")

            def distinct():
                return len({json.loads(m)["headers"]["argsrepr"] for m in store.lrange(queue, 0, -1)})

            return trial.burst(due, lambda: store.llen(queue), distinct)
        _, noop = make_app(trial.dir)
        if args.mode == "latency":
            return trial.latency(noop.delay)
        for key in range(args.n):
            noop.delay(key)
        return trial.drain(
            lambda: (trial.dir / "marks").read_bytes().count(b"\n"),
            workers=1 if args.pool == "prefork" else args.workers,
        )
    finally:
        trial.kill()
        for key in store.scan_iter(prefix(trial.dir) + "*"):
            store.delete(key)


if __name__ == "__main__":
    p = common.parser(__doc__, ["burst", "drain", "latency"])
    p.add_argument(
        "--beat",
        choices=["default", "tuned", "patched"],
        default="tuned",
        help="tuned: CONN_MAX_AGE=None; patched: that plus a subclass",
    )
    p.add_argument("--pool", choices=["solo", "prefork"], default="prefork")
    p.add_argument("--prefetch", type=int, default=4)
    args = p.parse_args()
    if not args.redis_url:
        p.error("--redis-url is required")
    if args.role:
        globals()["role_" + args.role]()
    else:
        common.main(args, "celery", ["celery", "django-celery-beat", "kombu", "django"], measure)
