import subprocess
import sys

import pytest
from django.core.exceptions import ValidationError

from tests.support import samples
from tests.support.http import Reply
from tests.support.workflows import output, state, work

DOWNLOAD = """
    steps:
      - {id: got, http: {connection: helpdesk, path: /file}}
      - id: read
        on_error: continue
        extract: {from: "{{ steps.got.file }}", format: rows, sheet: 2027, columns: [amount]}
    output: "{{ steps.read }}"
"""


def test_a_downloaded_workbook_becomes_rows(helpdesk, http_server, publish, start):
    http_server.on("/file", Reply(body=samples.workbook(**{"Notes": [], "2027": [["Id", "Amount"], ["007", 3]]})))
    run = start(publish(DOWNLOAD))
    work()
    assert output(run) == {"rows": [{"Id": "007", "amount": 3}], "count": 1, "error": None}


def test_an_error_page_fails_only_its_step(helpdesk, http_server, publish, start):
    http_server.on("/file", Reply(body=samples.ERROR_PAGE.encode()))
    run = start(publish(DOWNLOAD))
    work()
    assert state(run) == ("completed", "partial")
    assert (output(run)["rows"], output(run)["error"]["code"]) == (None, "wrong_format")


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
