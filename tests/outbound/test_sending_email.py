import pytest
from aiosmtpd.smtp import AuthResult

from synapse.outbound import Attachment, Endpoint, Message, OutboundError, senders
from synapse.outbound.deadline import Deadline
from tests.support.smtp import DROP, HANG, SmtpServer

HELLO = Message("ada@example.com", "Hello", "Hi")


def send(server, message=HELLO, key="k", secret="", timeout_seconds=10, **config):
    endpoint = Endpoint("email", server.config | config, secret)
    return senders.send(endpoint, message, key=key, timeout_seconds=timeout_seconds)


def test_text_html_and_attachments_arrive_as_written(smtp_server):
    files = (Attachment("commandes été.csv", "a,b\né,2\n"),)
    message = Message('"Lovelace, Adà" <ada@example.com>', "Résumé", "Line\n.\nÉnd", "<b>Énd</b>", files)

    send(smtp_server, Message.from_json(message.to_json()))

    (mail,) = smtp_server.messages
    assert (smtp_server.recipients, mail["Subject"]) == (["ada@example.com"], "Résumé")
    assert mail["To"].addresses[0].display_name == "Lovelace, Adà"
    assert mail.get_body(["plain"]).get_content().splitlines() == ["Line", ".", "Énd"]
    assert mail.get_body(["html"]).get_content().strip() == "<b>Énd</b>"
    assert [Attachment(part.get_filename(), part.get_content()) for part in mail.iter_attachments()] == list(files)


def test_the_message_id_comes_from_the_key(smtp_server):
    receipts = [send(smtp_server, key=key).id for key in ("a", "a", "b")]

    assert [mail["Message-ID"] for mail in smtp_server.messages] == receipts
    assert receipts[0] == receipts[1] != receipts[2]


@pytest.mark.parametrize(
    "subject",
    [
        "Hi\r\nBcc: eve@example.com",
        "=?utf-8?q?Hi=0ABcc:_eve@example.com?=",
        "a\u2028b",
        "é" * 998,
        "x" * 998,
        "word " * 60,
        "",
    ],
    ids=range(7),
)
def test_a_subject_stays_one_line_of_text(smtp_server, subject):
    send(smtp_server, Message("ada@example.com", subject, "Hi"))

    assert smtp_server.messages[0]["Subject"] == " ".join(subject.split())
    assert smtp_server.messages[0]["Bcc"] is None


@pytest.mark.parametrize(
    "to",
    ["", "ada", "a@example.com, b@example.com", "a@example.com\nBcc: b@example.com", "a@example.com <b@example.com>"],
)
def test_a_recipient_is_exactly_one_address(to):
    with pytest.raises(OutboundError, match="not one email address"):
        senders.check("email", Message(to))


@pytest.mark.parametrize("name", ["", "../a.csv", "a\n.csv"])
def test_an_attachment_has_a_plain_file_name(name):
    with pytest.raises(OutboundError, match="plain file name"):
        senders.check("email", Message("ada@example.com", attachments=[Attachment(name, "")]))


@pytest.mark.parametrize(
    ("stage", "reply", "transient", "maybe_accepted"),
    [
        ("MAIL", DROP, True, False),
        ("RCPT", DROP, True, False),
        ("RCPT", HANG, True, False),
        ("RCPT", "450 Later", True, False),
        ("RCPT", "550 Nobody", False, False),
        ("DATA", "451 Later", True, False),
        ("DATA", "554 Spam", False, False),
        ("DATA", DROP, True, True),
        ("DATA", HANG, True, True),
    ],
)
def test_a_failure_says_whether_the_server_may_have_the_message(smtp_server, stage, reply, transient, maybe_accepted):
    smtp_server.on(stage, reply)

    with pytest.raises(OutboundError) as caught:
        send(smtp_server, timeout_seconds=1 if reply == HANG else 10)

    assert (caught.value.transient, caught.value.maybe_accepted) == (transient, maybe_accepted)
    assert bool(smtp_server.messages) == maybe_accepted


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_it_signs_in_after_starttls_and_hides_an_echoed_password(tls):
    def authenticate(server, session, envelope, mechanism, given):
        if given.password == b"right-password":
            return AuthResult(success=True)
        return AuthResult(success=False, handled=False, message=f"535 Not {given.password.decode()}")

    config = {"host": "secure.test", "security": "starttls", "username": "ada"}
    with SmtpServer(tls_context=tls, authenticator=authenticate, auth_required=True) as server:
        send(server, secret="right-password", **config)
        with pytest.raises(OutboundError, match=r"535: Not \[redacted\]"):
            send(server, secret="wrong-password", **config)
        assert len(server.messages) == 1


def test_tls_checks_the_servers_name(tls):
    with SmtpServer(tls=tls) as server:
        send(server, host="secure.test", security="tls")
        with pytest.raises(OutboundError, match="certificate"):
            send(server, host="other.test", security="tls")
        assert len(server.messages) == 1


def test_nothing_is_sent_in_the_clear_when_starttls_is_missing(smtp_server):
    with pytest.raises(OutboundError, match="STARTTLS"):
        send(smtp_server, security="starttls")
    assert smtp_server.messages == []


def test_a_sender_that_wakes_past_its_deadline_sends_nothing_more(smtp_server, monkeypatch):
    async def freeze_the_sender(server, session, envelope, address, options):
        monkeypatch.setattr(Deadline, "passed", True)  # Its timer has yet to cut the socket.
        envelope.rcpt_tos.append(address)
        return "250 OK"

    smtp_server.handle_RCPT = freeze_the_sender

    with pytest.raises(OutboundError) as raised:
        send(smtp_server)

    assert (raised.value.code, raised.value.maybe_accepted, smtp_server.messages) == ("timeout", False, [])
