import subprocess
import sys

import pytest
from django.core.exceptions import ValidationError

from tests.support.workflows import output, state, work


def test_later_steps_calculate_with_exact_numbers_from_text(publish, start):
    document = """
        steps: [{id: read, extract: {from: "[0.10000000000000000001]", format: data}}]
        output: "It is {{ steps.read.data[0] * 2 }}"
    """
    run = start(publish(document))
    work()
    assert output(run) == "It is 0.20000000000000000002"


@pytest.mark.parametrize(
    ("given", "message"),
    [("{{ none }}", "is null"), ("{{ [1] }}", "Give a file"), ("https://example.com/a", "is an address")],
)
def test_what_is_neither_a_file_nor_text_fails(given, message, publish, start):
    run = start(publish(f"steps: [{{id: read, extract: {{from: '{given}', format: text}}}}]"))
    work()
    assert (state(run)[0], run.error_code) == ("failed", "not_a_file")
    assert message in run.error


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("format: csv", "rows"),
        ("format: feed, select: p", "“select” goes with “format: text”"),
        ("format: rows, encoding: klingon", "no encoding “klingon”"),
        ("format: text", "count"),
    ],
)
def test_a_step_that_cannot_work_is_not_published(body, message, publish):
    with pytest.raises(ValidationError, match=message):
        publish(f"steps: [{{id: read, extract: {{from: x, {body}}}}}]\noutput: '{{{{ steps.read.count }}}}'")


def test_only_a_helper_loads_the_libraries_that_read_files():
    script = (
        "import django, sys; django.setup(); import synapse.urls, schedules.tick, workflows.steps.extract as step;"
        "step.asking.read(b'<p>a', 'text', {}); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"feedparser", "mammoth", "pypdfium2", "python_calamine", "selectolax"} & set(loaded)
