from io import StringIO
from pathlib import Path

import pytest
from django.core.management import call_command


@pytest.fixture
def shop(monkeypatch):
    monkeypatch.setenv("SHOP_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("SHOP_TOKEN", "planted-secret")
    return Path(__file__).with_name("shop.yaml").read_text()


@pytest.fixture
def apply(organization, tmp_path, monkeypatch):
    """Apply a text as shop.yaml, and return what is printed."""
    monkeypatch.chdir(tmp_path)

    def apply(text, *flags, organization="acme"):
        Path("shop.yaml").write_text(text)
        call_command("apply", "shop.yaml", "--organization", organization, *flags, stdout=(out := StringIO()))
        return out.getvalue()

    return apply


@pytest.fixture
def export(organization):
    def export(*flags, organization="acme"):
        call_command("export", "--organization", organization, *flags, stdout=(out := StringIO()))
        return out.getvalue()

    return export
