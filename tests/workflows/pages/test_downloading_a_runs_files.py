import html
import re

import pytest

from tests.support.accounts import api_client, make_member
from tests.support.alerts import watch
from tests.support.http import Reply
from tests.support.workflows import output, work
from workflows.models import Blob

PAGE = b"<script>alert(1)</script>\xff"


@pytest.fixture
def read(helpdesk, http_server, publish, start):
    def run(body=PAGE, **options):
        headers = {"Content-Type": "text/html", "Content-Disposition": 'inline; filename="<b>a;b.html"'}
        http_server.on("*", Reply(body=body, headers=headers))
        version = publish({"steps": [{"id": "x", "http": {"connection": "helpdesk"}}], "output": "{{ steps.x.file }}"})
        started = start(version, **options)
        work()
        return started

    return run


@pytest.fixture
def auditor(organization):
    return api_client(make_member(organization, "auditor", email="files@example.com"))


def saved(answer):
    assert answer["Content-Disposition"] == 'attachment; filename="<b>a;b.html"'
    assert (answer["Content-Type"], answer["X-Content-Type-Options"]) == ("application/octet-stream", "nosniff")
    return answer.getvalue()


def test_the_api_lists_a_runs_files_and_gives_each_as_an_attachment(read, auditor):
    run, other = read(), read(b"other")
    file = output(run)

    assert auditor.get(f"/api/v1/runs/{run.pk}/files/").json()["results"] == [file]
    assert saved(auditor.get(f"/api/v1/runs/{run.pk}/files/{file['sha256']}/", HTTP_ACCEPT="text/html")) == PAGE
    assert auditor.get(f"/api/v1/runs/{other.pk}/files/{file['sha256']}/").status_code == 404


def test_a_runs_page_leads_to_its_files_but_not_for_a_viewer(read, admin_as):
    run, browser, viewer = read(), admin_as("auditor"), admin_as("viewer")
    page, listed = (f"/admin/workflows/run/{run.pk}/{name}/" for name in ("change", "files"))

    assert (listed in browser.get(page).text, listed in viewer.get(page).text) == (True, False)
    text = browser.get(listed).text
    link = html.unescape(re.search(r'href="([^"]*/file/[^"]*)"', text)[1])
    assert ("<b>a" in text, saved(browser.get(link))) == (False, PAGE)
    assert [viewer.get(each).status_code for each in (listed, link)] == [403, 403]


def test_a_file_goes_when_the_last_run_that_read_it_loses_its_content(read, auditor, clock):
    first = read()
    sha256 = output(first)["sha256"]
    clock.advance("60d")
    second = read()

    def statuses():
        clock.advance("50d")
        watch()
        return [auditor.get(f"/api/v1/runs/{run.pk}/files/{sha256}/").status_code for run in (first, second)]

    assert statuses() == [404, 200]
    assert (statuses(), Blob.objects.count()) == ([404, 404], 0)
