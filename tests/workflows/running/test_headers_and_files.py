import hashlib

import pytest

from tests.support.http import Reply
from tests.support.workflows import approve_all, output, state, work
from workflows.content import files
from workflows.definition import Definition
from workflows.models import Blob

SECRET = "s3cret-token"
PDF = b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n"
GET = {"id": "x", "http": {"connection": "api", "path": "/files/report.pdf"}}
EACH = {**GET, "for_each": [1]}
GROUP = {"id": "g", "for_each": [1], "steps": [GET]}


def then(loop, **values):
    return {"id": "later", "for_each": loop, "set": values}


@pytest.mark.parametrize(
    ("steps", "template", "given"),
    [
        ([GET], "{{ steps.x }}", ""),
        ([GET], "{{ steps.x.file.name }}", "file"),
        ([GET], "{{ steps['x']['headers']['etag'] }}", "headers"),
        ([GET], "{%- set reply = steps.x %}{{ reply.file }}", "file"),
        ([GET], "{{ steps.x }} {{ steps.x.json.file }} {{ inputs.x.headers }} a.file", ""),
        ([GET], "{% for row in steps.x.json.items %}{{ row.file }}{{ row.x.file }}{% endfor %}", ""),
        ([GET], "{{ steps.x.json | map(attribute='file') }}", ""),
        ([GET, then("steps.x.json", a="{{ item.file }}")], "", ""),
        ([{**GET, "poll": {"until": "result.headers.etag"}}], "", "headers"),
        ([{**GET, "poll": {"until": "result.json.headers"}}], "", ""),
        ([EACH], "{{ steps.x.items[0].file }}", "file"),
        ([EACH], "{{ (steps.x.items | first).file }}", "file"),
        ([EACH], "{{ steps.x.items | map(attribute='file.size') }}", "file"),
        ([EACH, then("steps.x.items", a="{{ item.file }}")], "", "file"),
        ([{"id": "g", "steps": [GET]}], "{{ steps.g.x.file }}", "file"),
        ([GROUP], "{% for turn in steps.g.items if turn.x.headers %}{{ turn.x.file }}{% endfor %}", "headers file"),
        ([GROUP], "{{ steps.g.items | map(attribute='x') | map(attribute='file') }}", "file"),
        ([GROUP, then("steps.g.items", a="{{ turn.x.file }}") | {"as": "turn"}], "", "file"),
        ([GROUP], "{% for turn in steps.g.items %}{{ turn.item.file }}{% endfor %}", ""),
    ],
)
def test_headers_and_file_are_given_only_where_the_document_names_them(steps, template, given):
    [step] = [each for each in Definition.from_json({"steps": steps, "output": template}).walk() if each.id == "x"]

    assert step.handler.output_fields(step) == ("status", "json", "text", *given.split())


@pytest.fixture
def ran(connect, http_server, publish, start):
    connect("api", "http", {"url": http_server.url}, SECRET)

    def run(reply, result, step=GET, **options):
        http_server.on("*", reply)
        started = start(publish({"steps": [step], "output": result}), **options)
        work()
        return started

    return run


def test_headers_are_in_lower_case_without_cookies_or_the_secret(ran):
    sent = {"ETag": "abc", "Set-Cookie": "session=1", "X-Echo": f"Bearer {SECRET}"}

    headers = output(ran(Reply(headers=sent), "{{ steps.x.headers }}"))

    assert (headers["etag"], headers["x-echo"], "set-cookie" in headers) == ("abc", "Bearer [redacted]", False)


def test_a_file_is_stored_once_and_not_again_as_text(ran):
    body = "Köln;1\n".encode("cp1252") * 1000
    reply = Reply(body=body, headers={"Content-Type": "text/CSV; charset=Windows-1252"})

    first, second = ran(reply, "{{ steps.x.file }}"), ran(reply, ["{{ steps.x.file }}", "{{ steps.x.text[:4] }}"])

    file = {"name": "report.pdf", "type": "text/csv", "size": 7000, "sha256": hashlib.sha256(body).hexdigest()}
    assert (output(first), output(second), Blob.objects.filter(data=body).count()) == (file, [file, "Köln"], 1)
    assert "text" not in first.checkpoints.get().output
    renamed = file | {"name": "a.exe", "type": "text/html"}
    assert files.open(first, renamed) == (body, "report.pdf", "text/csv; charset=windows-1252")


@pytest.mark.parametrize(
    ("disposition", "name"),
    [
        ('attachment; filename="../../Q1 report.pdf"', "Q1 report.pdf"),
        ("attachment; filename*=UTF-8''M%C3%A4rz%E2%80%AE.pdf; filename=Marz.pdf", "März.pdf"),
        ("inline", "report.pdf"),
    ],
)
def test_a_files_name_is_the_servers_made_plain(ran, disposition, name):
    reply = Reply(body=PDF, headers={"Content-Disposition": disposition})

    assert output(ran(reply, "{{ steps.x.file.name }}")) == name


def test_a_file_may_be_larger_than_text_up_to_its_own_limit(ran):
    assert output(ran(Reply(body=b"a" * 10_000_001), "{{ steps.x.file.size }}")) == 10_000_001
    too_large = ran(Reply(body=b"a" * 25_000_001), "{{ steps.x.file.size }}")

    assert (state(too_large)[0], "limit of 25,000,000 bytes" in too_large.error) == ("failed", True)


@pytest.mark.parametrize("spelled", [SECRET, "\\u0073" + SECRET[1:]])
def test_a_file_never_holds_the_connections_secret(ran, spelled):
    text = ran(Reply(body=f'{{"you": "{spelled}"}}'), "{{ steps.x.file }}")
    binary = ran(Reply(body=PDF + SECRET.encode()), "{{ steps.x.file }}")

    assert files.open(text, output(text)).data == b'{"you": "[redacted]"}'
    assert (state(binary)[0], binary.error_code) == ("failed", "secret_in_file")


def test_a_step_that_did_not_finish_has_them_null(ran):
    for step in ({**GET, "if": False}, {**GET, "on_error": "continue"}):
        assert output(ran(Reply(404), ["{{ steps.x.file }}", "{{ steps.x.headers }}"], step)) == [None, None]


def test_a_write_gives_them_too_and_its_rehearsal_null(ran, actor):
    post = {"id": "x", "http": {"connection": "api", "method": "POST", "path": "/exports"}}
    reply, result = Reply(202, body=PDF, headers={"Location": "/7"}), ["{{ steps.x.headers }}", "{{ steps.x.file }}"]

    assert output(ran(reply, result, post, rehearsal=True)) == [None, None]
    run = ran(reply, result, post)
    approve_all(actor)

    headers, file = output(run)
    assert (headers["location"], files.open(run, file).data) == ("/7", PDF)


def test_a_page_gives_them_to_its_expressions(ran, http_server):
    def page(request):
        return Reply(body=PDF, headers={} if request.query else {"X-Next-Page": "2"})

    following = '{"page": page.headers["x-next-page"] | default(none)}'
    step = {"id": "x", "http": GET["http"] | {"paginate": {"items": "[page.file]", "next": following}}}

    run = ran(page, "{{ steps.x.items }}", step)

    assert [files.open(run, file).data for file in output(run)] == [PDF, PDF]


def test_writes_that_go_at_once_each_give_their_file(transactional_db, ran, actor):
    post = {"connection": "api", "method": "POST", "path": "/{{ item }}"}
    step = {"id": "x", "for_each": [1, 2, 3], "max_concurrent": 3, "http": post}
    run = ran(lambda request: Reply(body=request.path), "{{ steps.x.items | map(attribute='file') | list }}", step)
    approve_all(actor)

    assert [files.open(run, file).data for file in output(run)] == [b"/1", b"/2", b"/3"]
