"""Retrying the runs ticked in the list: a page that says what will happen, and then one that says what did."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.forms import BooleanField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from synapse.errors import message_of
from synapse.web.admin.membership import actor_of
from synapse.web.admin.repeats import took_effect
from workflows.admin import records
from workflows.admin.runs import overview
from workflows.models import Run
from workflows.workers import bulk_retries, retries


def view(admin: records.RecordAdmin, request: HttpRequest, matching: QuerySet) -> HttpResponse | None:
    all_matching = BooleanField().to_python(request.POST.get("select_across"))
    confirmed = "confirm" in request.POST and not all_matching  # Only runs that a page has listed are retried.
    if all_matching:
        ids = list(matching.filter(retries.RETRIABLE).values_list("pk", flat=True)[: bulk_retries.MOST + 1])
        more_match, ids = len(ids) > bulk_retries.MOST, ids[: bulk_retries.MOST]
    else:
        # Not from `matching`: a run that has left the filter since it was ticked is still owed an answer.
        ticked = admin.get_queryset(request).filter(pk__in=request.POST.getlist(ACTION_CHECKBOX_NAME))
        more_match, ids = False, list(ticked.order_by("-pk").values_list("pk", flat=True))
    if not ids:
        why = "they have not failed, went on after their failures, or have had their content or new items removed"
        messages.info(request, f"None of these runs can be retried: {why}.")
        return None
    try:
        results = (bulk_retries.retry if confirmed else bulk_retries.foretell)(actor_of(request), ids)
    except ValidationError as refusal:
        messages.error(request, message_of(refusal))
        return None
    lines = _lines(admin, request, results)
    context = {
        "opts": admin.opts,
        "title": "Retry",
        "action": request.POST["action"],
        "done": confirmed,
        "all_matching": all_matching,
        "more_match": more_match,
        "most": bulk_retries.MOST,
        "frozen": actor_of(request).organization.frozen,
        "retried": [line for line in lines if line["result"].retried],
        "refused": [line for line in lines if not line["result"].retried],
    }
    page = render(request, "admin/workflows/run/bulk_retry.html", admin.admin_site.each_context(request) | context)
    return took_effect(page) if confirmed else page


def _lines(
    admin: records.RecordAdmin, request: HttpRequest, results: list[bulk_retries.Result]
) -> list[dict[str, Any]]:
    """Each result with its run, named and timed as in the list."""
    runs: dict[UUID, Run] = admin.get_queryset(request).in_bulk([result.id for result in results])
    mine = records.schedules_of(actor_of(request).organization.pk).only("name", "timezone")
    schedules = mine.in_bulk({run.schedule_id for run in runs.values()})
    lines = []
    for result in results:
        run = runs[result.id]
        schedule = schedules.get(run.schedule_id)
        when = records.spelled(run.intended_at or run.created_at, overview.zone_or_ours(schedule and schedule.timezone))
        lines.append(
            {"result": result, "run": run, "url": admin.url_of(run), "name": schedule or run.workflow, "when": when}
        )
    return lines
