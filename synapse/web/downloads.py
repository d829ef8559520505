"""Text that a browser saves as a file."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header

CSV = "text/csv; charset=utf-8"


def file(name: str, text: str, content_type: str = "application/octet-stream") -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=name)
    return HttpResponse(text, content_type, headers={"Content-Disposition": disposition})
