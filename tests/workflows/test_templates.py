import csv
import io
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from workflows.templating import TemplateError, evaluate, expression_references, pool, references, render

ROWS = [{"id": 1, "total": "0.10"}, {"id": 2, "total": "0.20"}]
CONTEXT = {
    "inputs": {"tone": "plain", "on": True},
    "steps": {"orders": {"rows": ROWS, "count": 2}, "skipped": {"text": None, "count": None}, "page": {"items": [7]}},
}


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ steps.orders.count }}", 2),
        ("{{ steps.orders.rows }}\n", ROWS),
        ("{{ {'a': {'b': '}}'}} }}", {"a": {"b": "}}"}}),
        ("{{ steps.orders.count }}{{ steps.orders.count }}", "22"),
        ("{{ steps.page.items }}", [7]),
        ("{{ [steps.orders.items is defined, steps.orders.keys is defined, steps.orders | length] }}", [0, 0, 2]),
        ("{{ steps.skipped.text }}", None),
        ("{{ steps.skipped.count > 0 }}", False),
        ("{{ steps.skipped.text | default('nothing') }}", "nothing"),
        ("[{{ steps.skipped.text }}] {{ inputs.on }} {{ steps.page }}", '[] true {"items": [7]}'),
        ("{{ ['é<'] | tojson }}", '["é<"]'),
        ("{% for name, v in inputs | items %}\n- {{ name }}\n{% endfor %}\n", "- tone\n- on\n"),
        ("{{ steps.orders.rows[0] == {'id': 1, 'total': '0.10'} }}", True),
        ("{{ steps.orders.rows | selectattr('id', 'gt', 1) | list }}", ROWS[1:]),
        ("{% raw %}{{ kept }}{% endraw %}", "{{ kept }}"),
        ({"{{ key }}": ["{{ inputs.on }}", 3, "a"]}, {"{{ key }}": [True, 3, "a"]}),
    ],
)
def test_a_template_gives_a_json_value(template, expected):
    assert render(template, CONTEXT) == expected


def test_a_value_that_looks_like_a_template_is_not_rendered_again():
    assert render(["{{ task }}", "a {{ task }}"], {"task": "{{ 7 * 7 }}"}) == ["{{ 7 * 7 }}", "a {{ 7 * 7 }}"]


def test_times_and_decimals_in_the_context_become_text():
    context = {"window": {"end": datetime(2027, 1, 2, tzinfo=UTC)}, "item": Decimal("1.10")}

    assert render(["{{ window.end }}", "{{ item }}"], context) == ["2027-01-02T00:00:00+00:00", "1.10"]


def test_plain_text_needs_no_helper(monkeypatch):
    monkeypatch.delattr(pool, "ask")

    assert render({"a": ["plain { text }", 1]}, CONTEXT) == {"a": ["plain { text }", 1]}


@pytest.mark.parametrize("expression", ["steps.orders.count > 0", " {{ steps.orders.count > 0 }} "])
def test_an_expression_may_be_written_with_or_without_braces(expression):
    assert evaluate(expression, CONTEXT) is True


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ("{{ inputs.toen }}", "inputs.toen does not exist"),
        ("Héllo {{ inputs.toen }}!", "inputs.toen does not exist"),
        ("{{ inputs.toen if steps.orders.count == 2 else inputs.tone }}", "”: a value does not exist"),
        ("{{ 1 if inputs.toen else 2 }}", "”: a value does not exist"),
        ("{{ inputs.toen > 0 }}", "In “{{ inputs.toen > 0 }}”: a value does not exist"),
        ("{{ steps.orders.row | csv }}", "does not exist"),
        ("{{ steps.orders.row | tojson }}", "does not exist"),
        ("{{ steps.orders.rows | sort(attribute='totl') }}", "“totl”"),
        ("{{ inputs.tone + }}", "unexpected"),
        ("{{ inputs.pop('tone') }}", "pop"),
        ("{{ debug() }}", "debug"),
        ("{{ 1e308 * 10 }}", "finite"),
        ("{{ '\\u0000' }}", "NUL"),
        ("{{ 'abc' | money }}", "“abc” is not a number"),
        ("{{ 1 | divided_by(0) }}", "divide by zero"),
        ("{{ 'soon' | date }}", "“soon” is not a time"),
        ("{{ '2027-01-01' | in_zone('EST') }}", "America/New_York"),
        ("{{ steps.orders.rows | csv(['totl']) }}", "“totl”"),
        ("{% include '/etc/hostname' %}", "non-existing template"),
    ],
)
def test_a_fault_is_named(template, said):
    with pytest.raises(TemplateError, match=said):
        render(template, CONTEXT)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("steps.orders.rows | sum(attribute='total')", "0.30"),
        ("steps.orders.rows | map(attribute='total') | sum", "0.30"),
        ("[0.1, 0.2, null] | sum", 0.3),
        ("'12345678901234567890.10' | plus('0.01') | minus(1)", "12345678901234567889.11"),
        ("'19.99' | times(3) | divided_by(2) | round(2)", "29.99"),
        ("2.675 | round(2)", 2.68),
        ("'1234567.005' | money", "1,234,567.01"),
        ("'-0.001' | money", "0.00"),
        ("'9.50' | number > 10", False),
        ("'2027-03-14T03:30:00Z' | date('%d %b %H:%M', 'america/toronto')", "13 Mar 22:30"),
        ("'2027-03-14' | date(zone='America/Toronto')", "2027-03-14"),
        ("'2027-01-01T00:00:00Z' | in_zone('Asia/Kathmandu')", "2027-01-01T05:45:00+05:45"),
        ("'2027-03-14T12:00:00Z' | shift(days=-1, zone='America/Toronto')", "2027-03-13T08:00:00-05:00"),
        ("'2027-03-14T12:00:00Z' | shift(hours=-24, zone='America/Toronto')", "2027-03-13T07:00:00-05:00"),
        ("'2027-03-31' | shift(months=-1) | date", "2027-02-28"),
        ("'2027-03-20T12:00:00Z' | start_of('month', 'America/Toronto')", "2027-03-01T00:00:00-05:00"),
        ("'2027-09-05T18:00:00Z' | start_of('day', 'America/Santiago')", "2027-09-05T01:00:00-03:00"),
        ("86400 | in_zone('UTC') | timestamp", 86400),
        ("steps.orders.rows | csv(['total', 'id'], delimiter=';')", "total;id\r\n0.10;1\r\n0.20;2\r\n"),
        ("[] | csv(['id'])", "id\r\n"),
    ],
)
def test_filters(expression, expected):
    assert evaluate(expression, CONTEXT) == expected


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ item.small > 100 }}", False),
        ("{{ 100<item.small }}", False),
        ("{{ item.small < item.large and item.large >= 100.25 }}", True),
        ("{{ -10 < item.small <= 2 * 5 }}", True),
        ("{{ not item.small > item['large'] | round(1) }}", True),
        ("{{ [item.small == 9.5, item.small != 9.5, item.small == '9.5'] }}", [True, False, False]),
        ("{{ {'a': item.small > 1e2, 'b': 'x > y'} }}", {"a": False, "b": "x > y"}),
        ("{{ 'big' if item.small > 10 else 'small' }}", "small"),
        ("{% for v in [item.small, item.large] if v > 10 -%} {{ v }}{% endfor %}", "100.25"),
        ("{% set big = item.small > 10 %}{% set n = 5 %}{{ big }} {{ n }}", "false 5"),
        ("{{ '2027-01-02' > '2027-01-01' and [1, 2] < [1, 10] }}", True),
        ("{{ [item.large, item.small, 50, null] | sort }}", [None, "9.50", 50, "100.25"]),
        ("{{ [[item.small, item.large] | max, [item.small, item.large] | min] }}", ["100.25", "9.50"]),
        ("{{ [item] | selectattr('small', 'gt', 10) | list }}", []),
        ("{{ [{'n': 'b'}, {'n': 'C'}] | sort(attribute='n', reverse=true) | map(attribute='n') | join }}", "Cb"),
    ],
)
def test_decimals_compare_as_numbers_although_they_are_text(template, expected):
    assert render(template, {"item": {"small": "9.50", "large": "100.25"}}) == expected


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers():
    cells = ["=cmd()", " +1+1", "@SUM(A1)", "-2+3", "\t=1", -5, "-12.50", 'a,"b"\nc', None]
    file = evaluate("item | csv", {"item": [{"=head": cell, "n": 1} for cell in cells]})

    assert [row[0] for row in csv.reader(io.StringIO(file))] == [
        *["'=head", "'=cmd()", "' +1+1", "'@SUM(A1)", "'-2+3", "'\t=1"],
        *["-5", "-12.50", 'a,"b"\nc', ""],
    ]


@pytest.mark.parametrize(
    ("template", "item", "expected"),
    [
        ("{{ item }}", "<b>&'", "&lt;b&gt;&amp;&#x27;"),
        ("{{ item | tojson }}", ["<"], "[&quot;&lt;&quot;]"),
        ("{{ item | join(', ') }}", ["<", ">"], "&lt;, &gt;"),
        ("{% macro b(x) %}<b>{{ x }}</b>{% endmacro %}{{ b(item) }}", "<", "<b>&lt;</b>"),
        ('<a href="{{ item }}">', "https://a.example/?b=1&c", '<a href="https://a.example/?b=1&amp;c">'),
        ('<a href="{{ item }}">', " Java\tScript:alert(1)", '<a href="#">'),
        ("<a href='{{ item[0] }}{{ item[1] }}'>", ["java", "script:x"], '<a href="#">'),
        ('<img alt=">" SRC="{{ item }}">', "data:text/html,x", '<img alt=">" SRC="#">'),
        ("<p>{{ item }}</p>", "href=javascript: a book", "<p>href=javascript: a book</p>"),
    ],
)
def test_html_keeps_values_as_text(template, item, expected):
    assert render(template, {"item": item}, escape="html") == expected


def test_html_refuses_a_value_in_a_tag_without_quotes():
    with pytest.raises(TemplateError, match="needs quotes"):
        render("<a href={{ item }}>", {"item": "x onclick=y"}, escape="html")


@pytest.mark.parametrize("template", ["/t/{{ item }}", "/t/{{ item | urlencode }}"])
def test_a_value_stays_one_part_of_a_path(template):
    assert render(template, {"item": "a/b?c#d é"}, escape="url_path") == "/t/a%2Fb%3Fc%23d%20%C3%A9"


@pytest.mark.parametrize("item", ["..", ".", "../admin", "..\\admin", "", None])
def test_a_value_cannot_move_a_path_elsewhere(item):
    with pytest.raises(TemplateError, match="path"):
        render("/tickets/{{ item }}/labels", {"item": item}, escape="url_path")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"to": ["{{ steps.digest.text | trim }}", "steps.not.this"]}, {"steps.digest.text"}),
        ("{{ steps['digest'].data.to[1:] }}", {"steps.digest.data.to"}),
        ("{{ steps[inputs.which].text }}", {"steps", "inputs.which"}),
        ("{% set steps = steps.digest %}{{ steps.text }}", {"steps", "steps.digest", "steps.text"}),
        ("{{ {'a': {'b': '}}'}} and item.user }}{# {{ task }} #}", {"item.user"}),
        ("{% raw %}{{ ' {% endraw %}{{ task }}", {"task"}),
    ],
)
def test_references_name_all_that_is_read(value, expected):
    assert references(value) == expected


def test_references_of_an_expression():
    assert expression_references("steps.a.count > 0 and 'tenant.key'") == {"steps.a.count"}
