from django.http import HttpResponse
from django.utils.http import content_disposition_header

from ledger.showback import Statement


def csv_of(statement: Statement) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=statement.filename)
    return HttpResponse(statement.as_csv(), "text/csv; charset=utf-8", headers={"Content-Disposition": disposition})
