"""A `web` connection's `allowed_hosts`: entries such as example.com, *.example.com or example.com:8443."""

import re

import httpx2
from django.core.exceptions import ValidationError

_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*|[0-9a-f:.]+")
_ANY_UNDER = "*."


def entry(typed: str) -> str:
    """An entry as it is stored. A pasted address will do, if it is only that of the site."""
    site = re.sub(r"^https?://", "", typed, flags=re.IGNORECASE)
    wildcard = _ANY_UNDER if site.startswith(_ANY_UNDER) else ""
    try:
        url = httpx2.URL(f"//{site.removeprefix(wildcard)}")
        if _NAME.fullmatch(_name(url)) and url.raw_path == b"/" and not url.userinfo and (url.port or 0) < 65536:
            return wildcard + of(url)
    except (httpx2.InvalidURL, ValueError):
        pass
    raise ValidationError(f"“{typed[:100]}” is not a host. Write it as example.com or *.example.com, with no path.")


def of(url: httpx2.URL) -> str:
    """An address's host in one spelling, with its port unless that is the usual one."""
    name = f"[{_name(url)}]" if ":" in _name(url) else _name(url)
    return f"{name}:{url.port}" if url.port else name


def allow(entries: list[str], url: httpx2.URL) -> bool:
    """Whether the entries cover this address. With none, all are allowed. One with no port covers every port."""
    name = of(url.copy_with(port=None))
    spellings = (name, f"{name}:{url.port or (443 if url.scheme == 'https' else 80)}")
    return not entries or any(
        spelling.endswith(each[1:]) if each.startswith(_ANY_UNDER) else spelling == each
        for each in entries
        for spelling in spellings
    )


def _name(url: httpx2.URL) -> str:
    return url.raw_host.decode().lower().removesuffix(".")
