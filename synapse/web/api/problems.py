"""Every API error is an RFC 9457 problem document with a stable `code` and per-field `errors`."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.core import exceptions as django_errors
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.views import defaults
from rest_framework import exceptions, views
from rest_framework.fields import get_error_detail
from rest_framework.response import Response

from synapse.errors import Conflict

CONTENT_TYPE = "application/problem+json"


def document(status: int, code: str, detail: str, errors: dict[str, list[str]] | None = None) -> dict[str, Any]:
    title = HTTPStatus(status).phrase
    return {
        "type": "about:blank",
        "title": title,
        "status": status,
        "code": code,
        "detail": detail,
        "errors": errors or {},
    }


def respond(error: Exception, context: dict[str, Any]) -> Response | None:
    error = _translate(error)
    response = views.exception_handler(error, context)
    if response is None or not isinstance(error, exceptions.APIException):
        return None
    if isinstance(error, exceptions.ValidationError):
        errors: dict[str, list[str]] = {}
        for field, message in flatten(error.detail):
            errors.setdefault(field or "non_field_errors", []).append(message)
        detail = " ".join(f"{field}: {text}" if field else text for field, text in flatten(error.detail))
        response.data = document(400, "invalid", detail, errors)
    else:
        response.data = document(response.status_code, str(error.get_codes()), str(error.detail))
    response.content_type = CONTENT_TYPE
    return response


def refusal(status: int, code: str, detail: str) -> exceptions.APIException:
    error = exceptions.APIException(detail, code)
    error.status_code = status
    return error


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    match exception:
        case django_errors.BadRequest():
            detail = str(exception)
        case django_errors.DisallowedHost():
            detail = "Synapse does not answer to this host name. Set SYNAPSE_PUBLIC_URL, or add it to ALLOWED_HOSTS."
        case django_errors.RequestDataTooBig():
            detail = _too_large()
        case _:
            detail = "The request is malformed."
    return _for_api(request, 400, "invalid", detail) or HttpResponse(detail, status=400, content_type="text/plain")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = "There is no such route. Routes end in a slash, and /api/v1/docs/ lists them."
    return _for_api(request, 404, "not_found", detail) or defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    detail = "Synapse could not finish this request. The server's log says why."
    return _for_api(request, 500, "server_error", detail) or defaults.server_error(request)


def _for_api(request: HttpRequest, status: int, code: str, detail: str) -> HttpResponse | None:
    if not request.path.startswith("/api/"):
        return None
    return JsonResponse(document(status, code, detail), status=status, content_type=CONTENT_TYPE)


def _translate(error: Exception) -> Exception:
    match error:
        case django_errors.ValidationError():
            return exceptions.ValidationError(get_error_detail(error))
        case Conflict():
            return refusal(409, error.code, error.message)
        case Http404():
            return exceptions.NotFound()
        case exceptions.UnsupportedMediaType():
            return refusal(415, "unsupported_media_type", 'Send JSON, with "Content-Type: application/json".')
        case exceptions.NotAuthenticated():
            error.detail = exceptions.ErrorDetail('Send a key as "Authorization: Bearer KEY".', "not_authenticated")
        case django_errors.PermissionDenied():
            return exceptions.PermissionDenied(*error.args)
        case django_errors.RequestDataTooBig():
            return refusal(413, "too_large", _too_large())
    return error


def _too_large() -> str:
    return f"A request can be at most {(settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0) >> 20} MB."


def flatten(detail: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from flatten(inner, path if name in ("__all__", "non_field_errors") else (*path, str(name)))
    elif isinstance(detail, list):
        for inner in detail:
            yield from flatten(inner, path)
    else:
        yield ".".join(path), str(detail)
