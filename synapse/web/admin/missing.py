"""The answer to an old link, as from an alert or an email, whose record `history_retention` may have removed."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from synapse.web import removed_records
from synapse.web.admin.membership import actor_of


def record_page(request: HttpRequest) -> HttpResponse:
    if explanation := removed_records.explanation(actor_of(request).organization):
        return render(request, "removed.html", {"explanation": explanation}, status=404)
    raise Http404
