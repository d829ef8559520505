"""The floor: the least that Postgres and Python can do, in raw SQL, with no policy, quota or fairness.

burst    claim due schedules in batches; write run, occurrence and audit rows and move the cursor
drain    claim a run, run a no-op, then record the step and finish the run in one statement
latency  the same worker, woken by LISTEN/NOTIFY
"""

import functools
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import common
import psycopg
from croniter import croniter

SCHEMA = """
CREATE TABLE schedule (id bigint PRIMARY KEY, cron text NOT NULL, zone text NOT NULL,
    input jsonb NOT NULL, enabled bool NOT NULL, next_at timestamptz NOT NULL, last_at timestamptz);
CREATE INDEX ON schedule (next_at) WHERE enabled;
CREATE TABLE run (id uuid PRIMARY KEY, schedule_id bigint REFERENCES schedule,
    status text NOT NULL, input jsonb NOT NULL, available_at timestamptz NOT NULL,
    lease_until timestamptz, attempt int NOT NULL DEFAULT 0, finished_at timestamptz);
CREATE INDEX ON run (available_at) WHERE status = 'queued';
CREATE INDEX ON run (lease_until) WHERE status = 'running';
CREATE INDEX ON run (schedule_id);
CREATE TABLE occurrence (id bigserial PRIMARY KEY, schedule_id bigint NOT NULL REFERENCES schedule,
    due_at timestamptz NOT NULL, run_id uuid NOT NULL REFERENCES run, UNIQUE (schedule_id, due_at));
CREATE TABLE audit (id bigserial PRIMARY KEY, at timestamptz NOT NULL, action text NOT NULL,
    subject uuid NOT NULL, detail jsonb NOT NULL);
CREATE INDEX ON audit (subject);
CREATE TABLE step (id bigserial PRIMARY KEY, run_id uuid NOT NULL REFERENCES run,
    name text NOT NULL, output jsonb NOT NULL, UNIQUE (run_id, name));
"""
DUE = """SELECT id, cron, zone, input::text, next_at FROM schedule
    WHERE enabled AND next_at <= now() ORDER BY next_at LIMIT %s FOR UPDATE SKIP LOCKED"""
FIRE = """WITH due AS (
    SELECT s.id, s.input, s.next_at, u.next_at AS following, gen_random_uuid() AS run_id
    FROM unnest(%s::bigint[], %s::timestamptz[]) u(id, next_at) JOIN schedule s USING (id)),
r AS (INSERT INTO run (id, schedule_id, status, input, available_at)
      SELECT run_id, id, 'queued', input, next_at FROM due),
o AS (INSERT INTO occurrence (schedule_id, due_at, run_id) SELECT id, next_at, run_id FROM due),
a AS (INSERT INTO audit (at, action, subject, detail)
      SELECT now(), 'fired', run_id, jsonb_build_object('schedule', id) FROM due)
UPDATE schedule s SET last_at = due.next_at, next_at = following FROM due WHERE s.id = due.id"""
CLAIM = """WITH picked AS MATERIALIZED (
    SELECT id FROM run WHERE status = 'queued' AND available_at <= now()
    ORDER BY available_at LIMIT %d FOR UPDATE SKIP LOCKED)
UPDATE run SET status = 'running', attempt = attempt + 1, lease_until = now() + interval '1 min'
WHERE id = ANY (ARRAY(SELECT id FROM picked)) RETURNING id, attempt, input"""
FINISH = """WITH f AS (
    UPDATE run SET status = 'done', finished_at = now()
    WHERE id = %s AND attempt = %s AND finished_at IS NULL RETURNING id)
INSERT INTO step (run_id, name, output) SELECT id, 'noop', '{}' FROM f"""


@functools.cache
def following(cron, zone, after):
    return croniter(cron, after.astimezone(ZoneInfo(zone))).get_next(datetime)


def tick(db):
    with db.transaction():
        rows = db.execute(DUE, [args.batch]).fetchall()
        if rows:
            db.execute(FIRE, [[r[0] for r in rows], [following(r[1], r[2], r[4]) for r in rows]])
    return len(rows)


def role_scheduler():
    db = psycopg.connect(args.scratch_url, autocommit=True)
    common.ready(args)
    time.sleep(max(0, float(args.due) - time.time()) + 0.001)
    while tick(db):
        pass
    time.sleep(3600)


def role_worker():
    db, mark = psycopg.connect(args.scratch_url, autocommit=True), common.marker(args.dir)
    listener = psycopg.connect(args.scratch_url, autocommit=True)
    listener.execute("LISTEN wake")
    common.ready(args)
    while True:
        while rows := db.execute(CLAIM % args.batch).fetchall():
            for run_id, attempt, data in rows:
                mark(data["key"])
                db.execute(FINISH, [run_id, attempt])
        list(listener.notifies(timeout=1, stop_after=1))


def measure(trial):
    db = trial.db
    db.execute(SCHEMA)
    if args.mode == "burst":
        due = int(time.time() + 3 + args.n / 50000)
        at = datetime.fromtimestamp(due, ZoneInfo(common.ZONE))
        db.execute(
            """INSERT INTO schedule SELECT i, %s, %s, jsonb_build_object('key', i), true, %s
                      FROM generate_series(1, %s) i""",
            [f"{at.minute} {at.hour} * * *", common.ZONE, at, args.n],
        )
        db.execute("ANALYZE schedule")
        out = trial.burst(
            due,
            lambda: trial.scalar("SELECT count(*) FROM run"),
            lambda: trial.scalar("SELECT count(DISTINCT schedule_id) FROM run"),
        )
        for rows in ("occurrence", "audit", "schedule WHERE next_at > now()"):
            assert trial.scalar(f"SELECT count(*) FROM {rows}") == out["enqueued"], rows
        return out
    insert = """INSERT INTO run (id, status, input, available_at)
        SELECT gen_random_uuid(), 'queued', jsonb_build_object('key', i), now()
        FROM generate_series(%s::int, %s::int) i"""
    if args.mode == "latency":
        return trial.latency(lambda key: db.execute(f"WITH i AS ({insert}) SELECT pg_notify('wake', '')", [key, key]))
    db.execute(insert, [1, args.n])
    db.execute("ANALYZE run")
    out = trial.drain(lambda: trial.scalar("SELECT count(*) FROM step"))
    assert trial.scalar("SELECT count(*) FROM run WHERE status = 'done'") == args.n
    return out


if __name__ == "__main__":
    p = common.parser(__doc__, ["burst", "drain", "latency"])
    p.add_argument("--batch", type=int, help="default: 1000 for burst, otherwise 1")
    args = p.parse_args()
    args.batch = args.batch or (1000 if args.mode == "burst" else 1)
    if args.role:
        globals()["role_" + args.role]()
    else:
        common.main(args, "floor", ["psycopg", "croniter"], measure)
