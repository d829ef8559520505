import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from synapse.formats.exact import ExactNumber, MaybeNumber
from tests.support.workflows import output, state, work
from workflows.admin.runs import overview
from workflows.authoring import publishing
from workflows.definition import Definition, origins
from workflows.models import Checkpoint, Workflow
from workflows.sandbox import pool
from workflows.workers import retries

NOW = datetime(2027, 3, 14, 9, 30, tzinfo=UTC)


def ran(source, **values):
    return pool.run(source, values, now=NOW, seed="one")


def document(source, output="{{ steps.sum.result }}", beside=None, **values):
    return {"steps": [{"id": "sum", "code": {"python": source, "with": values}, **(beside or {})}], "output": output}


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("é = 'é'; (é,\n 2)  # The end.\r\n", ["é", 2]),
        ("type = str = json = isinstance = 1\nimport datetime\ndatetime.date.today()", "2027-03-14"),
        ("import datetime as d, time\ntime.sleep(999)\nd.datetime.now(d.timezone.utc)", "2027-03-14T09:30:00+00:00"),
        ("import collections\ncollections.Counter([1, 1])", {"1": 2}),
        ("'{{ 1 + 1 }}'", "{{ 1 + 1 }}"),
        ("10**30", 10**30),
    ],
)
def test_the_last_expression_is_the_result(source, result):
    assert ran(source) == pool.Outcome(result)


def test_exact_decimals_go_in_and_come_out_and_text_stays_text():
    values = {"a": ExactNumber("12345678901234567.10"), "b": "1.10", "c": MaybeNumber("7"), "d": MaybeNumber("0.5")}

    result = ran("[a * 3, b * 2, c * 2, d * 2, -a * 0]", **values).result

    assert result == ["37037036703703701.30", "1.101.10", "77", "1.0", "0.00"]
    assert [type(each) for each in result] == [ExactNumber, str, str, ExactNumber, ExactNumber]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def half(n):\n    return n / 0\n\nhalf(1)", "Line 2: ZeroDivisionError"),
        ("try:\n    while True: pass\nexcept BaseException: pass", "stopped after 5 seconds"),
        ("x = []\nwhile True: x.append('a' * 10**7)", "Line 2: The code needs more than its 256 MB"),
        ("def f(): return f()\nf()", "Line 1: RecursionError"),
        ("1\nimport socket", "Line 2: .*no files, network or environment"),
        ("import os\nos.environ", "Line 2: .*no files, network or environment"),
        ("import decimal\ndecimal.Decimal(1) * 1.5", "Make the other number exact too"),
        ("{1, 2}", "not JSON: it holds a value of type set"),
        ("[map(str, [1])]", "not JSON: it holds a value of type map"),
        ("{'f': lambda: 1}", "not JSON: it holds a value of type function"),
        ("x = []\nx.append(x)\nx", "not JSON: Circular"),
        ("float('nan')", "not JSON"),
        ("{1: 'a', '1': 'b'}", "keys that are the same"),
        ("import decimal\ndecimal.Decimal('NaN')", "not a finite number"),
        ("import decimal\ndecimal.Decimal('1e999999')", "more than 1,000 digits"),
        ("chr(0)", "NUL"),
        ("x = []\nfor _ in range(150): x = [x]\nx", "nested more than 100 deep"),
        ("'a' * 34_000_000", "larger than 32 MB"),
        ("['a' * 10**7] * 1000", "result is too large"),
    ],
)
def test_code_fails_alone_and_names_the_line_or_the_limit(source, words):
    assert re.search(words, ran(source).error)
    assert ran("1 + 1").result == 2


def test_a_file_is_neither_read_nor_written(tmp_path):
    (tmp_path / "there").write_text("private")

    for source in ("open(folder + '/there').read()", "open(folder + '/new', 'w').write('a')"):
        assert re.match("Line 1: .*no files", ran(source, folder=str(tmp_path)).error)
    assert [path.name for path in tmp_path.iterdir()] == ["there"]


def test_nothing_is_left_for_the_next_code():
    ran("import decimal\nleft = 1")

    assert "NameError" in ran("left").error


def test_only_the_start_of_what_is_printed_is_kept_and_the_code_goes_on():
    outcome = ran("for n in range(5000): print('line', n)\n'done'")

    assert (outcome.result, outcome.printed[:14]) == ("done", "line 0\nline 1\n")
    assert outcome.printed[10_000:] == "\n… (only the first 10,000 characters are kept)"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("a = 1\nif a\n  2", "Line 2 of the code: expected ':'"),
        ("def f():\n    return rowz\nf()", "Line 2 of the code: there is no “rowz”. Did you mean “rows”?"),
        ("{{ inputs.a }}", "never a template"),
        ("{% if a %}1{% endif %}", "never a template"),
        ("return rows", "the last expression is the result"),
        ("1\ndef f():\n    yield 1\nf()", "Line 3 of the code: Code cannot use yield"),
        ("result = rows", "gives no result"),
        ("print(rows)", "gives no result"),
        ("(" * 500 + ")" * 500, "too many nested parentheses"),
    ],
)
def test_a_fault_is_found_at_publishing(source, words, organization):
    [fault] = publishing.check(Workflow(organization=organization), publishing.draft_text(document(source, rows=[])))

    assert words in fault.message


def test_every_way_of_setting_a_name_is_known():
    source = """
from __future__ import annotations
import math as m
from json import dumps
def f(a, *b):
    global g
    g = [c for c in b if (d := c)]
    return lambda: a
class K:
    size = 1
for i in rows:
    try: f(i)
    except ValueError as e: print(e)
[m.pi, dumps(g), K.size, len(rows), [w := 1 for _ in rows], w]
"""
    assert pool.review(source, ["rows"]) == pool.Review([], [])


@pytest.mark.parametrize("name", ["from", "my-rows", "__result__"])
def test_a_name_that_python_cannot_use_is_refused(name, organization):
    [fault] = publishing.check(Workflow(organization=organization), publishing.draft_text(document("1", **{name: 1})))

    assert "cannot be the name of a variable" in fault.message


@pytest.mark.parametrize(
    ("source", "words"),
    [("import pandas\n1", "No module named 'pandas'"), ("'{{ inputs.a }}'", "never a template"), ("a = 1", "is null")],
)
def test_what_is_unlikely_to_be_meant_is_warned_of(source, words):
    [warning] = publishing.warnings(publishing.draft_text(document(source, output=None)))

    assert words in warning.message


def test_the_documented_code_and_modules_work():
    page = (Path(__file__).parents[2] / "docs/code.md").read_text()
    source = re.sub(r"(?m)^ {8}", "", page.partition("python: |\n")[2].partition("output:")[0])
    rows = [{"customer": "Ada", "total": ExactNumber("0.10"), "due": due} for due in ("2027-01-01", "2027-03-01")]
    modules = re.findall(r"`(\w+)`", page.partition("It can import")[2].partition("though")[0])

    assert ran(source, rows=rows * 3, today="2027-03-14").result == [{"customer": "Ada", "owed": "0.30"}]
    assert ran(f"import {', '.join(modules)}\n1") == pool.Outcome(1)


def test_a_step_takes_and_gives_exact_decimals_and_its_page_shows_what_it_printed(publish, start):
    source = "print('{{ total }}', total)\ntotal * 3"
    run = start(
        publish(document(source, "{{ steps.sum.result + 1 }}", total="{{ '0.10' | plus(0) }}", long="a" * 3000))
    )
    work()

    assert output(run) == "1.30"
    checkpoint = Checkpoint.objects.get(run=run, name="sum")
    assert checkpoint.input == {"with": {"total": "0.10", "long": "(not kept: 3,002 characters as JSON)"}}
    assert "Printed" in [part.name for part in overview.step_data(checkpoint)]
    assert checkpoint.details["printed"] == "{{ total }} 0.10\n"


def test_a_retry_has_the_same_clock_and_random_numbers(publish, start, clock, actor):
    run = start(publish(document("import random, time\nprint(random.random(), time.time())\n1 / 0")))
    work()
    assert (state(run), run.error_code) == (("failed", "error"), "code_error")
    assert run.error.startswith('Step "sum": Line 3: ZeroDivisionError')
    first = Checkpoint.objects.get(run=run)

    clock.set(NOW)
    retries.retry(actor, run)
    work()

    second = Checkpoint.objects.get(run=run)
    assert (second.finished_at, second.details["printed"]) == (NOW, first.details["printed"])


def test_a_loop_reuses_its_process_and_each_item_has_random_numbers_of_its_own(publish, start, monkeypatch):
    beside = {"for_each": "range(30) | list", "on_error": "continue"}
    version = publish(document("import random\n1 / n and random.random()", "{{ steps.sum }}", beside, n="{{ item }}"))
    ran("1")
    monkeypatch.setattr(pool.helpers, "start", None)
    run = start(version)
    work()

    failed, *others = output(run)["items"]
    assert (failed["error"]["code"], len({each["result"] for each in others})) == ("code_error", 29)


def test_a_helper_that_dies_fails_only_the_code_in_hand(monkeypatch):
    ran("1")
    helper = pool.helpers.idle[-1]
    monkeypatch.setattr(helper.pipe, "send_bytes", lambda request: helper.process.kill())

    assert "The process that runs code stopped" in ran("1").error
    assert ran("2").result == 2


@pytest.mark.parametrize(("given", "from_a_model"), [("{{ steps.ask.text }}", True), ("{{ run.id }}", False)])
def test_a_models_say_is_followed_through_code(given, from_a_model):
    ask = {"id": "ask", "model": {"model": "default", "prompt": "Who?"}}
    send = {"id": "send", "deliver": {"connection": "mail", "to": "{{ steps.sum.result }}", "body": "Hi"}}
    steps = Definition.from_json({"steps": [ask, *document("who", who=given)["steps"], send]}).steps

    assert origins.of_fields(steps)["send"]["to"].model is from_a_model
