"""A report runs on the month's last business day, is mended on a phone, and is then mailed and archived."""

import io
from datetime import UTC, datetime

import openpyxl
import pypdfium2
from playwright.sync_api import expect

from schedules import tick
from tests.browser.aside import work
from tests.support.http import Reply
from tests.support.provider import Say, make_model
from workflows.models import Approval, Run

REPORT = """
steps:
  - id: rev
    sql:
      connection: shop
      query: select * from (values ('North', 120400.50), ('South', 88000.25), ('Returns', -3100.00)) as t(region, total)
  - id: sum
    sql: {connection: shop, query: "select 205300.75 as total, 3118 as orders"}
  - id: download
    http: {connection: helpdesk, path: /ledger.zip}
  - id: note
    model: {model: default, prompt: "Comment on {{ steps.rev.rows | tojson }}", max_tokens: 500}
  - id: send
    approval: {approvers: [cfo@example.com], editable: true}
    deliver:
      connection: mail
      to: board@example.com
      cc: [finance@example.com]
      subject: Revenue in {{ window.end | date("%B", "Europe/Paris") }}
      blocks:
        - markdown: "{{ steps.note.text }}"
        - figures: {Revenue: "{{ steps.sum.rows[0].total | money }}", Orders: "{{ steps.sum.rows[0].orders }}"}
        - chart: {type: bar, rows: "{{ steps.rev.rows }}", x: region, y: total, title: By region}
        - table: {rows: "{{ steps.rev.rows }}", columns: {region: Region, total: {title: Total, format: money}}}
      attachments:
        - {name: revenue.xlsx, sheets: {Revenue: "{{ steps.rev.rows }}"}}
        - {name: report.pdf, blocks: message}
        - {file: "{{ steps.download.file }}"}
  - id: archive
    deliver: {connection: archive, to: "board/{{ window.end | date('%Y-%m') }}", attachments: "{{ steps.send.files }}"}
  - id: auditor
    deliver: {connection: auditor, to: inbox, attachments: [{file: "{{ steps.send.files[1] }}"}]}
"""
LEDGER = b"PK\x03\x04" + bytes(range(256))
OFFICE = {"key": "office", "weekend": ["saturday", "sunday"], "country": "FR"}
LAST_BUSINESS_DAY = {"cron": "0 17 L * *", "timezone": "Europe/Paris", "calendar": "office", "on_day_off": "previous"}


def test_a_sentence_changed_on_a_phone_is_in_the_mail_its_pdf_and_both_copies(
    page_as, api, clock, organization, publish, connect, provider, shop, mail, helpdesk, http_server, smtp_server,
    s3_bucket, sftp_folder,
):  # fmt: skip
    clock.set(datetime(2027, 10, 28, tzinfo=UTC))  # The month ends on a Sunday.
    page = page_as("approver", email="cfo@example.com", viewport={"width": 360, "height": 740})
    make_model(organization, provider)
    provider.script(Say("Revenue **rose** again. The south had a dreadful month."))
    http_server.on("/ledger.zip", Reply(body=LEDGER, headers={"Content-Type": "application/zip"}))
    connect("archive", "s3", s3_bucket.config, s3_bucket.secret, writes_need_approval=False)
    connect("auditor", "sftp", sftp_folder.config, sftp_folder.secret, writes_need_approval=False)
    publish(REPORT)
    assert api.post("/api/v1/calendars/", OFFICE).status_code == 201
    schedule = {"name": "Board report", "workflow": "report", "enabled": True, **LAST_BUSINESS_DAY}
    assert (answer := api.post("/api/v1/schedules/", schedule)).status_code == 201, answer.text

    for day in (28, 29):
        assert not Run.objects.exists()
        clock.set(datetime(2027, 10, day, 15, tzinfo=UTC))
        tick.run()
        work()

    assert list(Run.objects.values_list("waiting_for", "error")) == [("approval", "")]
    page.goto(f"/admin/workflows/approval/{Approval.objects.get().pk}/change/")
    page.get_by_role("link", name="Edit the message").click()
    text = page.get_by_role("textbox").last
    text.fill(text.input_value().replace("dreadful", "quieter"))
    page.get_by_role("button", name="Save and review").click()
    expect(page.frame_locator("iframe").get_by_text("The south had a quieter month.").last).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_text("Approved. The run goes on.")).to_be_visible()
    work()
    clock.set(datetime(2027, 10, 31, 16, tzinfo=UTC))
    tick.run()

    assert list(Run.objects.values_list("outcome", "error")) == [("ok", "")]
    [message] = [each for each in smtp_server.messages if each["To"] == "board@example.com"]
    assert (message["Subject"], message["Cc"]) == ("Revenue in October", "finance@example.com")
    files = {each.get_filename(): each.get_content() for each in message.iter_attachments()}
    pdf = pypdfium2.PdfDocument(files["report.pdf"])[0].get_textpage().get_text_range()
    for words in (message.get_body(("html",)).get_content(), message.get_body(("plain",)).get_content(), pdf):
        assert ("quieter" in words, "dreadful" in words, "120,400.50" in words) == (True, False, True)
    sheet = openpyxl.load_workbook(io.BytesIO(files["revenue.xlsx"]))["Revenue"]
    assert list(sheet.values)[1:] == [("North", 120400.5), ("South", 88000.25), ("Returns", -3100)]
    assert files["ledger.zip"] == LEDGER
    assert s3_bucket.files() == {f"board/2027-10/{name}": data for name, data in files.items()}
    assert sftp_folder.files() == {"inbox/report.pdf": files["report.pdf"]}
