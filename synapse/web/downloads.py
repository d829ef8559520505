"""What a browser saves as a file."""

from collections.abc import Iterable, Iterator

from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from synapse.process import request_slots

CSV = "text/csv; charset=utf-8"
CHUNK_BYTES = 256 * 1024


def file(name: str, text: str, content_type: str = "application/octet-stream") -> HttpResponse:
    return HttpResponse(text, content_type, headers=_saved_as(name))


def stream(name: str, parts: Iterable[str], content_type: str) -> StreamingHttpResponse:
    """A file that is sent while it is made. `parts` is read after the view and all middleware have returned."""
    return StreamingHttpResponse(chunks(parts), content_type, headers=_saved_as(name))


def binary(name: str, data: bytes) -> StreamingHttpResponse:
    """Bytes from outside. Whatever they hold, a browser only saves them."""

    def parts() -> Iterator[bytes]:
        for start in range(0, len(data), CHUNK_BYTES):
            with request_slots.aside():
                yield data[start : start + CHUNK_BYTES]

    headers = {
        "Content-Length": str(len(data)),
        "Content-Security-Policy": "sandbox",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-store",
    }
    return StreamingHttpResponse(parts(), "application/octet-stream", headers=_saved_as(name) | headers)


def _saved_as(name: str) -> dict[str, str | None]:
    return {"Content-Disposition": content_disposition_header(as_attachment=True, filename=name)}


def chunks(parts: Iterable[str]) -> Iterator[bytes]:
    """The body of a streamed response."""
    chunk = bytearray()
    for part in parts:
        chunk += part.encode()
        if len(chunk) >= CHUNK_BYTES:
            with request_slots.aside():  # A slow reader may keep this thread waiting for minutes.
                yield bytes(chunk)
            chunk.clear()
    with request_slots.aside():
        yield bytes(chunk)
