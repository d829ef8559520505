"""Procrastinate: periodic tasks (burst) and async no-op jobs (drain, latency).

Its schedules are declared in code and have no time zone, and a job has no step
record. In a burst the worker listens to another queue, so only enqueueing is timed.
"""

import asyncio
import math
import time

import common
import procrastinate


def make_app(connector, folder):
    app = procrastinate.App(connector=connector)
    mark = common.marker(folder)

    @app.task(name="noop", queue="q")
    async def noop(key, timestamp=None):
        mark(key)

    return app, noop


async def child():
    size = min(args.concurrency + 1, 10)
    app, noop = make_app(
        procrastinate.PsycopgConnector(conninfo=args.scratch_url, min_size=size, max_size=size), args.dir
    )
    async with app.open_async():
        if args.role == "worker":
            common.ready(args)
            await app.run_worker_async(queues=["q"], concurrency=args.concurrency)
            return
        at = time.localtime(float(args.due))
        for i in range(args.n):
            app.periodic(
                cron=f"{at.tm_min} {at.tm_hour} * * * {at.tm_sec}", periodic_id=str(i), task_kwargs={"key": i}
            )(noop)
        worker = asyncio.create_task(app.run_worker_async(queues=["unused"]))
        used = -1
        while time.process_time() - used > 0.03:  # until its first pass is over
            used = time.process_time()
            await asyncio.sleep(0.4)
        common.ready(args)
        await worker


def measure(trial):
    app, noop = make_app(procrastinate.SyncPsycopgConnector(conninfo=trial.url), trial.dir)
    table = "procrastinate_jobs"
    with app.open():
        app.schema_manager.apply_schema()
        if args.mode == "burst":
            return trial.burst(
                math.ceil(time.time() + 3 + args.n * args.lead_ms / 1000),
                lambda: trial.scalar(f"SELECT count(*) FROM {table}"),
                lambda: trial.scalar(f"SELECT count(DISTINCT args->>'key') FROM {table}"),
            )
        if args.mode == "latency":
            return trial.latency(lambda key: noop.defer(key=key))
        noop.batch_defer(*({"key": key} for key in range(args.n)))
    trial.db.execute(f"ANALYZE {table}")
    return trial.drain(lambda: trial.scalar(f"SELECT count(*) FROM {table} WHERE status = 'succeeded'"))


if __name__ == "__main__":
    p = common.parser(__doc__, ["burst", "drain", "latency"])
    p.add_argument("--concurrency", type=int, default=8, help="per worker (its default: 1)")
    p.add_argument("--lead-ms", type=float, default=1, help="set-up time allowed per schedule")
    args = p.parse_args()
    if args.role:
        asyncio.run(child())
    else:
        common.main(args, "procrastinate", ["procrastinate", "psycopg"], measure)
