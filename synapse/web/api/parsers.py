import math
import re
from collections.abc import Mapping
from io import BytesIO
from typing import IO, Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser

MAX_DEPTH = 40

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_TOO_DEEP = f"JSON can be nested at most {MAX_DEPTH} levels deep."


class BoundedJSONParser(JSONParser):
    """Refuses JSON that is too large or too deep, or that Postgres could not store."""

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        body = stream.read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        if len(body) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            raise RequestDataTooBig
        try:
            data = super().parse(BytesIO(body), media_type)
        except RecursionError:
            raise ParseError(_TOO_DEEP) from None
        _check(data, 0)
        return data


def _check(value: Any, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ParseError(_TOO_DEEP)
    if isinstance(value, str) and _UNSTORABLE.search(value):
        raise ParseError("Text cannot hold a NUL character (\\u0000) or half of a surrogate pair. Remove it.")
    if isinstance(value, float) and not math.isfinite(value):
        raise ParseError("A number is too large.")
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            _check(item, depth + 1)
