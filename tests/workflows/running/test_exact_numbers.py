"""`numeric` values, read from Postgres, are held to Python's Decimal wherever a run takes them."""

import decimal
import json
import random
from decimal import Decimal

import pytest
from django.db import connection

from synapse.formats.exact import ExactNumber
from tests.support.http import Reply
from tests.support.workflows import approve_all, output, work
from workflows.models import Checkpoint, Run

QUOTIENT = decimal.Context(prec=28, rounding=decimal.ROUND_HALF_UP)
ORACLE = {
    "A + B": lambda a, b: a + b,
    "A - B * 3": lambda a, b: a - b * 3,
    "-A * B + 0.1": lambda a, b: -a * b + Decimal("0.1"),
    "(A + B) ** 2": lambda a, b: (a + b) ** 2,
    "A / B if B else 0": lambda a, b: QUOTIENT.divide(a, b) if b else 0,
    "A | abs // 7 + B | abs % 3": lambda a, b: abs(a) // 7 + abs(b) % 3,
    "A | round(1) + B": lambda a, b: a.quantize(Decimal("0.1"), decimal.ROUND_HALF_UP) + b,
    "A | int | string": lambda a, b: int(a),
    "[A, B, 1] | sum": lambda a, b: a + b + 1,
    "[A, B, 5] | min": lambda a, b: min(a, b, 5),
    "[A, B] | max": max,
    "[A, B, 0] | sort": lambda a, b: sorted([a, b, 0]),
    "[A, B, 0] | unique | list": lambda a, b: list(dict.fromkeys([a, b, 0])),
    "[[A], [B], [5]] | groupby('0') | map(attribute='grouper') | list": lambda a, b: sorted({a, b, 5}),
    "[A, B] | select | list": lambda a, b: [each for each in (a, b) if each],
    "[A, B] | reject('eq', 0) | select('le', B) | list": lambda a, b: [each for each in (a, b) if 0 != each <= b],
    "A or B": lambda a, b: a or b,
    "[not A, A | bool, 1 if A - B else 0]": lambda a, b: [not a, bool(a), int(a != b)],
    "[A == B, A != B, A < B, A >= B]": lambda a, b: [a == b, a != b, a < b, a >= b],
    "[A == 0, 0 == A, -1 < A <= 9.75]": lambda a, b: [a == 0, a == 0, -1 < a <= Decimal("9.75")],
    "[A in [B], A not in [0, 3.2], 0 in [A]]": lambda a, b: [a == b, a not in (0, Decimal("3.2")), a == 0],
    "[A is even, [A] == [B]]": lambda a, b: [a % 2 == 0, a == b],
}
PAUSE = {"id": "pause", "approval": True, "set": {"on": True}}


def pairs(seed):
    pick = random.Random(seed)
    found = [("9.75", "3.20"), ("0.00", "0"), ("3.20", "3.2"), ("10", "9"), ("0", "0.000")]
    for _ in range(12):
        a, b = (
            Decimal(f"{pick.randint(-(n := 10 ** pick.choice([1, 3, 25])), n)}e-{pick.choice([0, 2, 9])}") for _ in "ab"
        )
        found.append((f"{a:f}", f"{pick.choice([b, b, a, a + Decimal('1e-20')]):f}"))
    return found


def sql(query):
    return {"id": "q", "sql": {"connection": "shop", "query": query}}


def reading(rows):
    return sql(f"select * from (values {', '.join(f'({a}::numeric, {b}::numeric)' for a, b in rows)}) t (a, b)")


def calculating(rows):
    listed = ", ".join(ORACLE).replace("A", "item.a").replace("B", "item.b")
    return {"id": "sums", "for_each": rows, "set": {"all": "{{ [" + listed + "] }}"}}


def as_decimals(value):
    return [as_decimals(each) for each in value] if isinstance(value, list) else Decimal(value)


def assert_agrees(results, rows):
    with decimal.localcontext(prec=200):
        for (a, b), result in zip(rows, results, strict=True):
            expected = {expression: oracle(Decimal(a), Decimal(b)) for expression, oracle in ORACLE.items()}
            assert dict(zip(ORACLE, as_decimals(result["all"]), strict=True)) == expected, (a, b)


def forget_the_marks():
    """Leave every output as plain JSON, as it is in a database from before numbers were marked."""
    with connection.cursor() as cursor:
        for table in ("workflows_checkpoint", "workflows_runpayload"):
            cursor.execute(f"SELECT ctid::text, output FROM {table} WHERE output IS NOT NULL")
            for row, text in cursor.fetchall():
                plain = json.dumps(json.loads(text), separators=(",", ":"))
                cursor.execute(f"UPDATE {table} SET output = %s WHERE ctid = %s::tid", [plain, row])


@pytest.fixture
def play(publish, start, shop):
    def play(*steps, output):
        run = start(publish({"steps": list(steps), "output": output}))
        work()
        return run

    return play


@pytest.mark.parametrize(("seed", "resumed"), [(1, None), (2, "marked"), (3, "unmarked")])
def test_templates_agree_with_decimal_through_set_steps_loops_and_a_resumption(play, actor, seed, resumed):
    rows = pairs(seed)
    copied = {"id": "copy", "for_each": "steps.q.rows", "set": {"a": "{{ item.a }}", "b": "{{ item.b }}"}}
    steps = [reading(rows), copied, *([PAUSE] if resumed else []), calculating("steps.copy.items")]
    run = play(*steps, output="{{ steps.sums.items }}")

    if resumed == "unmarked":
        forget_the_marks()
    assert approve_all(actor) == bool(resumed)

    assert_agrees(output(run), rows)


def test_templates_agree_with_decimal_on_the_previous_output(play, start):
    rows, result = pairs(4), {"rows": "{{ steps.q.rows }}", "sums": "{{ steps.sums.items }}"}
    first = play(reading(rows), calculating("previous.output and previous.output.rows"), output=result)
    second = start(first.version)

    work()

    assert_agrees(output(second)["sums"], rows)


def test_templates_agree_with_decimal_into_and_out_of_a_workflow_used_as_a_tool(play, publish, register, actor):
    rows = pairs(5)
    inner = {"inputs": {"type": "object", "properties": {"rows": {}}}, "steps": [PAUSE, calculating("inputs.rows")]}
    publish(inner | {"output": {"rows": "{{ inputs.rows }}", "sums": "{{ steps.sums.items }}"}}, "inner")
    register("inner", "workflow", None, {"workflow": "inner"}, read_only=True)
    call = {"id": "call", "tool": {"name": "inner", "arguments": {"rows": "{{ steps.q.rows }}"}}}
    steps = [reading(rows), call, PAUSE, calculating("steps.call.result.rows")]
    run = play(*steps, output=["{{ steps.call.result.sums }}", "{{ steps.sums.items }}"])

    assert (approve_all(actor), approve_all(actor)) == (1, 1)

    for results in output(run):
        assert_agrees(results, rows)


@pytest.mark.parametrize("unmarked", [False, True])
def test_a_numeric_zero_skips_a_step_and_text_stays_text(play, actor, unmarked):
    columns = {"owed": "0.00", "nothing": "0::numeric", "zero": "'0'", "code": "'007'", "twelve": "'12'"}
    query = sql("select " + ", ".join(f"{value} as {name}" for name, value in columns.items()))
    asks = [{"id": name, "if": f"steps.q.rows[0].{name}", "set": {"ran": True}} for name in columns]
    joined = "{% set r = steps.q.rows[0] %}{{ r.code + r.twelve }} {{ r.twelve + r.zero }} {{ r.zero * 3 }}"
    run = play(query, PAUSE, *asks, output=[*(f"{{{{ steps.{name}.ran }}}}" for name in columns), joined])

    if unmarked:
        forget_the_marks()
    approve_all(actor)

    assert output(run) == [None, None, True, True, True, "00712 120 000"]


@pytest.mark.parametrize(
    ("stored", "expression", "traced", "untraced"),
    [
        ("9.75", "V + V", "19.50", "19.50"),
        ("10::numeric", "V + 1", "11", "11"),
        ("10::numeric", "V + steps.q.rows[0].v", "20", "20"),
        ("0.00", "1 if V else 2", 2, 2),
        ("'1.10'", "V == '1.1'", False, False),
        ("10::numeric", "V + V", "20", "1010"),
        ("0::numeric", "1 if V else 2", 2, 1),
        ("'10'", "V + V", "1010", "1010"),
        ("'0'", "1 if V else 2", 1, 1),
    ],
)
@pytest.mark.parametrize("checkpoints_are_kept", [True, False])
def test_an_unmarked_previous_output_is_traced_to_its_column_and_never_stops_the_next_run(
    play, start, stored, expression, traced, untraced, checkpoints_are_kept
):
    later = "{{ (" + expression.replace("V", "previous.output") + ") if previous.output is not none else "
    first = play(sql(f"select {stored} as v"), output=later + "steps.q.rows[0].v }}")
    forget_the_marks()
    if not checkpoints_are_kept:
        Checkpoint.objects.all().delete()
    second = start(first.version)

    work()

    assert output(second) == (traced if checkpoints_are_kept else untraced)


def test_an_unmarked_previous_output_that_came_as_text_over_http_stays_text(play, start, helpdesk, http_server):
    http_server.on("*", Reply(200, body=b'{"version": "0.0"}'))
    again = {"id": "again", "if": "previous.output and previous.output.version", "set": {"ran": True}}
    result = {"version": "{{ steps.get.json.version }}", "ran": "{{ steps.again.ran }}"}
    first = play({"id": "get", "http": {"connection": "helpdesk"}}, again, output=result)
    forget_the_marks()
    second = start(first.version)

    work()

    assert output(second) == {"version": "0.0", "ran": True}


def test_the_outside_sees_an_exact_number_as_a_json_string(play, api, actor, helpdesk, http_server):
    http_server.on("*", Reply(200))
    body = {"total": "{{ steps.q.rows[0].total }}", "text": "{{ steps.q.rows | tojson }} {{ steps.q.rows[0].total }}"}
    post = {"id": "post", "http": {"connection": "helpdesk", "method": "POST", "body": body}}
    run = play(sql("select 3.20 as total"), post, output=body)
    approve_all(actor)

    expected = {"total": "3.20", "text": '[{"total": "3.20"}] 3.20'}
    assert http_server.requests[-1].json == api.get(f"/api/v1/runs/{run.pk}/").json()["output"] == expected
    assert type(output(run)["total"]) is ExactNumber


def test_numbers_in_a_json_reply_are_exact(play, helpdesk, http_server):
    http_server.on("*", Reply(200, body=b'{"long": 0.12345678901234567890123, "a": 0.1, "b": 0.2, "price": "19.90"}'))
    sums = ["J.long + J.long", "J.a + J.b", "J.price * 3", "J.price + J.price"]
    sums = ["{{ " + each.replace("J", "steps.get.json") + " }}" for each in sums]

    run = play({"id": "get", "http": {"connection": "helpdesk"}}, output=sums)

    assert output(run) == ["0.24691357802469135780246", 0.3, "59.70", "39.80"]


def test_a_loop_that_was_begun_without_marks_keeps_its_numbers_through_later_waits(play, actor):
    loop = {**sql("select 10::numeric as n, '10' as t"), "for_each": "[1, 2]"}
    first_row = "{% set r = steps.q.items[0].rows[0] %}{{ r.n + r.n }} {{ r.t + r.t }}"
    run = play(loop, PAUSE, output=first_row)
    Checkpoint.objects.filter(name__in=["q", "q/item-2"]).delete()
    forget_the_marks()
    Run.objects.update(status="queued", waiting_for="", runnable_at=run.created_at)
    work()

    approve_all(actor)

    assert output(run) == "20 1010"
