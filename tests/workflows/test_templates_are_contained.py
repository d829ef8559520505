from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.exceptions import ValidationError

from workflows.definition import inputs
from workflows.templating import TemplateError, pool, render

BLOW_UPS = {
    "loops": "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
    "repeating": "{{ 'a' * 10000000000 }}",
    "doubling": "{% set n = namespace(s='a') %}{% for _ in range(60) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
    "padding": "{{ 'a\\nb' | indent(100000000000) }}",
    "recursion": "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
    "brackets": "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
    "nesting": "{% set n = namespace(v=[]) %}{% for _ in range(9999) %}{% set n.v = [n.v] %}{% endfor %}{{ n.v }}",
    "large result": "{{ 'a' * 40000000 }}",
    "huge decimal": "{{ '1e999999999' | money }}",
}


@pytest.mark.parametrize("name", BLOW_UPS)
def test_a_blow_up_fails_alone(name):
    with pytest.raises(TemplateError):
        render(BLOW_UPS[name], {})

    assert render("{{ 1 + 1 }}", {}) == 2


def test_a_pattern_that_backtracks_for_ever_is_stopped():
    schema = {"properties": {"a": {"pattern": "^(a+)+$"}}}

    with pytest.raises(ValidationError, match="could not be checked in time"):
        inputs.validate(schema, {"a": "a" * 60 + "!"})


def test_two_hundred_threads_each_get_their_own_answer_from_a_few_helpers():
    with ThreadPoolExecutor(200) as threads:
        answers = list(threads.map(lambda number: render("{{ item }}", {"item": number}), range(1000)))

    assert answers == list(range(1000))
    assert len(pool.helpers.idle) <= pool.SIZE


def test_a_helper_that_died_while_idle_is_replaced():
    render("{{ 1 }}", {})
    for helper in pool.helpers.idle:
        helper.process.kill()
        helper.process.wait()

    assert render("{{ 2 }}", {}) == 2
