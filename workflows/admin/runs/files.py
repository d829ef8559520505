"""The list of a run's files, and their downloads."""

from typing import TYPE_CHECKING, Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse

from synapse.accounts.roles import Right
from synapse.web import downloads
from workflows.content import files

if TYPE_CHECKING:
    from workflows.admin.records import RecordAdmin

FILES_A_PAGE = 100


def page(admin: "RecordAdmin", request: HttpRequest, object_id: str) -> HttpResponse:
    run = admin.find(request, object_id, Right.READ_CONTENT)
    shown = Paginator(files.labels(run).order_by("pk"), FILES_A_PAGE).get_page(request.GET.get("page"))
    references = [files.reference_in(label) for label in shown]
    return admin.page(request, run, "run/files", title="Files", shown=shown, files=references)


def download(admin: "RecordAdmin", request: HttpRequest, object_id: str) -> Any:
    run = admin.find(request, object_id, Right.READ_CONTENT)
    file = files.find(run, {field: request.GET.get(field) for field in files.FIELDS})
    if file is None:
        raise Http404
    return downloads.binary(file.name, file.data)
