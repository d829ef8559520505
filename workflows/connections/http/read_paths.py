"""An HTTP connection's `read_paths`: where a POST only reads, as in /search or /databases/*/query."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from django.core.exceptions import ValidationError

from synapse.outbound import OutboundError
from workflows.connections.http import client

ANY = "*"  # In an entry, any one segment.
NOT_YET_KNOWN = "\ue000"  # In a path that is checked at publishing, where a template will put a value.

# Some servers decode a path before they split it, or cut it at these.
_MORE_THAN_A_SEGMENT = re.compile(r"[/\\;?#\x00-\x1f]|^\.?$")
_METHOD_OVERRIDES = {"x-http-method-override", "x-http-method", "x-method-override", "_method"}


def entry(typed: str) -> str:
    """An entry as it is stored."""
    segments = typed.strip("/").split("/")
    if re.search(r"//|[?#{}\\\s]", typed) or any(s in (".", "..") or (ANY in s and s != ANY) for s in segments):
        raise ValidationError(
            f"“{typed[:100]}” is not a path. Give what follows the base address, with no query, such as /search. "
            "A * stands for one whole part, as in /databases/*/query."
        )
    return f"/{typed.lstrip('/')}"


def check(config: Mapping[str, Any], request: Mapping[str, Any]) -> None:
    """Raise OutboundError unless this request is a POST to one of the connection's read paths."""
    names = {str(name).lower() for name in (*request["headers"], *request["query"])}
    names |= set(client.locate(config["url"], request["path"], {}).params)
    if override := sorted(names & _METHOD_OVERRIDES):
        raise OutboundError(f"A POST that only reads cannot set {override[0]}.", code="not_a_read")
    if request["method"] != "POST" or not cover(config, request["path"]):
        raise OutboundError(why_not(request["path"]), code="not_a_read")


def cover(config: Mapping[str, Any], path: str, *, is_template: bool = False) -> bool:
    """Whether a path, as it would be sent, is one of the read paths. For a template, whether it could become one."""
    asked, fits = _segments(config["url"], path), _could_match if is_template else _matches
    allowed = (_segments(config["url"], each) for each in config.get("read_paths", []))
    return any(len(each) == len(asked) and all(map(fits, each, asked)) for each in allowed)


def why_not(path: str) -> str:
    return (
        f"A POST to {path.partition('?')[0][:200] or '/'} may change something, as it is not one of the connection's "
        "read_paths. If it only reads, an admin can add it there. Otherwise remove “read: true”."
    )


def _segments(base_url: str, path: str) -> list[str]:
    sent = client.locate(base_url, path, {}).raw_path.decode().partition("?")[0]
    return [unquote(segment) for segment in sent.removesuffix("/").split("/")]


def _matches(allowed: str, asked: str) -> bool:
    return not _MORE_THAN_A_SEGMENT.search(unquote(asked)) if allowed == ANY else asked == allowed


def _could_match(allowed: str, asked: str) -> bool:
    if allowed == ANY or NOT_YET_KNOWN not in asked:
        return _matches(allowed, asked)
    first, *_, last = asked.split(NOT_YET_KNOWN)
    return allowed.startswith(first) and allowed.endswith(last)
