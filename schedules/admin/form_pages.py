"""The page of the schedule form, and the three questions that its scripts ask while someone fills it in."""

from uuid import uuid4

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from schedules import cron, lifecycle, preview
from schedules.admin import fields, receipts
from schedules.admin.schedule_form import DATES, ScheduleForm
from schedules.models import Schedule
from schedules.timetable import Timetable
from synapse import clock
from synapse.errors import Conflict
from synapse.web.admin.membership import actor_of
from synapse.web.admin.scoped import ScopedAdmin


def form_page(admin: ScopedAdmin, request: HttpRequest, schedule: Schedule | None = None) -> HttpResponse:
    actor = actor_of(request)
    form = ScheduleForm(actor, schedule, request.POST or None, None if schedule else request.GET)
    form.initial["request_id"] = uuid4()
    if form.is_valid():
        try:
            return _edit(admin, request, form, schedule) if schedule else _create(admin, request, form)
        except (ValidationError, Conflict) as refusal:
            form.show(refusal)
    about = admin.page_context(request, schedule) if schedule else admin.admin_site.each_context(request)
    title = f"Edit {schedule}" if schedule else "New schedule"
    return render(request, "admin/schedules/form.html", {**about, "opts": admin.opts, "title": title, "form": form})


def workflow_part(admin: ScopedAdmin, request: HttpRequest) -> HttpResponse:
    """The versions and inputs of the workflow that has just been chosen."""
    schedule = admin.get_object(request, request.GET.get("schedule", ""))
    form = ScheduleForm(actor_of(request), schedule, choice=request.POST)
    form.inputs.carry_over(request.POST)
    return render(request, "admin/schedules/form_workflow.html", {"form": form})


def preview_part(admin: ScopedAdmin, request: HttpRequest) -> HttpResponse:
    form = ScheduleForm(actor_of(request), None, request.POST)
    try:
        timetable = _timetable(form)
    except ValidationError as error:
        return render(request, "admin/schedules/preview.html", {"problems": error.messages})
    shown = preview.of(timetable, after=clock.now(), version=form.chosen_version)
    return render(request, "admin/schedules/preview.html", {"preview": shown, "zone": timetable.zone})


def receipt(admin: ScopedAdmin, request: HttpRequest) -> HttpResponse:
    return JsonResponse({"hash": receipts.hash_of(actor_of(request), request.POST), "requestId": uuid4()})


def _create(admin: ScopedAdmin, request: HttpRequest, form: ScheduleForm) -> HttpResponse:
    actor, request_id = actor_of(request), form.cleaned_data["request_id"] or uuid4()
    schedule = lifecycle.create(actor, form.values(), request_id=receipts.request_of(actor, request.POST, request_id))
    messages.success(request, f"“{schedule}” is saved.")
    return redirect(f"{admin.url_of(schedule, 'review')}?receipt={request_id}")


def _edit(admin: ScopedAdmin, request: HttpRequest, form: ScheduleForm, schedule: Schedule) -> HttpResponse:
    edited = lifecycle.edit(actor_of(request), schedule, form.values(), revision=form.cleaned_data["revision"])
    if schedule.enabled and not edited.enabled:
        messages.warning(request, f"“{edited}” is saved, and is disabled until this change has been reviewed.")
    else:
        messages.success(request, f"“{edited}” is saved.")
    return redirect(admin.url_of(edited, "change" if edited.revision == schedule.revision else "review"))


def _timetable(form: ScheduleForm) -> Timetable:
    """From the fields that decide when, whatever state the others are in."""
    expression = cron.parse(form.data.get("cron", "")).text
    if problems := [str(text) for name in ("timezone", *DATES) for text in form.errors.get(name, [])]:
        raise ValidationError(problems)
    typed = form.cleaned_data
    starts_at, ends_at = (typed[name] and fields.in_zone(typed[name], typed["timezone"]) for name in DATES)
    days_off = typed["calendar"].days_off() if typed.get("calendar") else None
    return Timetable(expression, typed["timezone"], starts_at, ends_at, days_off, typed.get("on_day_off", "skip"))
