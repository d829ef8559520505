import pytest

from workflows.templating import TemplateError, render

CONTEXT = {"inputs": {"row": {"total": 3, "note": None}, "rows": [{"a": 1}, {"a": 2}]}}


@pytest.mark.parametrize(
    "source",
    [
        "{{ {'total': inputs.row.totl} }}",
        "{{ [1, inputs.row.totl] }}",
        "{{ [{'all': [inputs.row.totl if true else 0]}] }}",
        "{{ dict(total=inputs.row.totl) }}",
        "{{ {'total': inputs.row.totl} | tojson }}",
        "Sums: {{ [inputs.row.totl] }}",
        "{% set body = {'total': inputs.row.totl} %}{{ body }}",
        "{% set all = namespace(rows=[]) %}{% for row in inputs.rows %}"
        "{% set all.rows = all.rows + [{'a': row.totl}] %}{% endfor %}{{ all.rows }}",
    ],
)
def test_it_fails_where_it_would_reach_the_result_as_null(source):
    with pytest.raises(TemplateError, match="totl does not exist"):
        render(source, CONTEXT)


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("{{ {'note': inputs.row.note, 'x': inputs.row.x | default(none)} }}", {"note": None, "x": None}),
        ("{{ [inputs.row.x, inputs.row.total] | select('defined') | list }}", [3]),
        ("{{ {'a': inputs.row.x, 'b': inputs.row.total}['b'] }}", 3),
        ("{% set both = {'a': inputs.row.x} %}{{ both.a | default('none given') }}", "none given"),
        ("{{ [inputs.row.x if inputs.row.x is defined else inputs.row.note] }}", [None]),
    ],
)
def test_one_that_the_template_deals_with_does_no_harm(source, result):
    assert render(source, CONTEXT) == result


def test_a_name_in_brackets_fails_too():
    with pytest.raises(TemplateError, match="a value does not exist"):
        render("{{ [inputs.row['the total']] }}", CONTEXT)
