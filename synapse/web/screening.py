"""Refuse at the door what no view could use."""

from collections.abc import Callable

from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse

View = Callable[[HttpRequest], HttpResponse]


def refuse_malformed(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        if "\x00" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            raise BadRequest("An address cannot hold a NUL character (%00). Remove it.")
        if request.path.startswith("/api/") and not request.path.endswith("/"):
            raise Http404  # Not the usual redirect, which most clients would follow by turning a POST into a GET.
        return get_response(request)

    return middleware
