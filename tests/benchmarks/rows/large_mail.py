"""One large attachment to many recipients: approved through a real web process, and sent by a real worker."""

import random
import re
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import httpx2
from django.test import Client

from synapse import clock
from synapse.local import ports
from tests.benchmarks import workers
from tests.benchmarks.bench import bytes_written, memory_mb
from tests.benchmarks.rows import Result, row
from tests.support.accounts import api_client, make_member
from tests.support.http import HttpServer, Reply
from tests.support.processes import wait_until
from tests.support.smtp import ACCEPT, SmtpServer
from workflows.models import Approval, Connection, Delivery
from workflows.runs import starting

FILE = "\n".join(re.findall(".{1,79}", random.Random(1).randbytes(500_000).hex()))  # PostgreSQL cannot compress it.
MAIL = {
    "connection": "mail",
    "subject": "Prices",
    "attachments": [{"name": "prices.txt", "content": "{{ steps.file.text }}"}],
}
# Each way of sending is approved in one of the two places.
STEPS = {
    "admin": {"deliver": {**MAIL, "to": "{{ inputs.to }}", "body": "See the file."}},
    "api": {"for_each": "inputs.to", "deliver": {**MAIL, "to": "{{ item }}", "body": "Dear {{ item }}"}},
}


class CountingSmtpServer(SmtpServer):
    """Keeps the recipients of the messages that were long enough to hold the file, and not the messages."""

    async def handle_DATA(self, server, session, envelope):
        if len(envelope.content) > len(FILE):
            self.recipients.extend(envelope.rcpt_tos)
        return ACCEPT


def signed_in(member, port):
    browser = Client()
    browser.force_login(member.user, backend="django.contrib.auth.backends.ModelBackend")
    return httpx2.Client(
        base_url=f"http://{ports.LOOPBACK}:{port}",
        cookies={"sessionid": browser.cookies["sessionid"].value},
        headers={"Authorization": f"Bearer {api_client(member).token}"},
        timeout=300,
        trust_env=False,
    )


def length_of(client, path, method="GET", **options):
    with client.stream(method, path, **options) as answer:
        assert answer.status_code == 200, (path, answer.status_code)
        return sum(map(len, answer.iter_raw()))


def approve(client, approval, where, least_bytes):
    path, page = f"/api/v1/approvals/{approval.pk}/", f"/admin/workflows/approval/{approval.pk}/change/"
    assert length_of(client, "/admin/workflows/approval/") and length_of(client, page)
    assert length_of(client, "/api/v1/approvals/?status=pending") > least_bytes
    decision = {"content_hash": approval.content_hash}
    if where == "api":
        assert (
            length_of(client, f"{path}approve/", "POST", json=decision, headers={"Idempotency-Key": "1"}) > least_bytes
        )
    else:
        form = {**decision, "answer": "approve", "csrfmiddlewaretoken": client.cookies["csrftoken"]}
        assert client.post(page, data=form).status_code == 302


def trial(bench, where, count):
    to, port = [f"person{number}@example.com" for number in range(count)], ports.unused()
    with bench.synapse() as processes, CountingSmtpServer() as smtp, HttpServer() as files:
        files.on("/prices", Reply(body=FILE.encode(), headers={"Content-Type": "text/plain"}))
        connect = partial(Connection.objects.create, organization=processes.organization)
        connect(key="mail", kind="email", config=smtp.config)
        connect(key="files", kind="http", config={"url": files.url})
        steps = [{"id": "file", "http": {"connection": "files", "path": "/prices"}}, {"id": "send", **STEPS[where]}]
        version = workers.publish(processes, {"steps": steps})
        web = processes.start("web", "--bind", f"{ports.LOOPBACK}:{port}", env={"WEB_CONCURRENCY": 1})
        [worker] = workers.start(processes)
        web.wait_for_output("Booting worker")

        with signed_in(make_member(processes.organization, "admin", "approver"), port) as client:
            size_before, _ = bytes_written()
            run = starting.start(workers.actor(processes), version, inputs={"to": to})
            wait_until(Approval.objects.exists, timeout=600)
            approve(client, Approval.objects.get(), where, count * len(FILE))
            approved_at = clock.now()
            seconds = (workers.wait_for_completion(1, interval=0.5, timeout=3600) - approved_at).total_seconds()
            assert smtp.recipients == to
            for path in (f"runs/{run.pk}/trace/", "deliveries/?page_size=1000"):
                assert length_of(client, f"/api/v1/{path}") > count * len(FILE)
            for path in ("change/", "step/?step=send", "data/?step=send"):
                length_of(client, f"/admin/workflows/run/{run.pk}/{path}")
            for path in ("", f"{Delivery.objects.first().pk}/change/"):
                length_of(client, f"/admin/workflows/delivery/{path}")

        [serving] = Path(f"/proc/{web.pid}/task/{web.pid}/children").read_text().split()
        return {
            "worker_mb": memory_mb(worker),
            "web_mb": memory_mb(SimpleNamespace(pid=serving)),
            "stored_mb": (bytes_written()[0] - size_before) / 2**20,
            "seconds": seconds,
        }


@row(
    "large_mail",
    "A 1 MB attachment to 500 recipients, approved and sent",
    target="300 MB in the worker and in the web process, 20 MB stored",
)
def large_mail(bench):
    measured = {where: bench.median(where, partial(trial, bench, where, bench.size(500))) for where in STEPS}
    most = {name: max(each[name] for each in measured.values()) for name in ("worker_mb", "web_mb", "stored_mb")}
    return Result(
        "**{worker_mb:.0f} MB** in the worker, {web_mb:.0f} MB in the web process, {stored_mb:.1f} MB stored".format(
            **most
        ),
        met=max(most["worker_mb"], most["web_mb"]) < 300 and most["stored_mb"] < 20,
        figures=measured,
    )
