import re

import environ
import pytest

from tests.support.smtp import SmtpServer


@pytest.fixture
def mail(settings):
    """A mail server, configured as EMAIL_URL would."""
    with SmtpServer() as server:
        settings.EMAIL_URL = f"smtp://{server.host}:{server.port}"
        for name, value in environ.Env.email_url_config(settings.EMAIL_URL).items():
            setattr(settings, name, value)
        server.link = lambda: re.search(r"http://127.0.0.1:8000(/\S+)", server.messages[-1].get_content())[1]
        yield server
