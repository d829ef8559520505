"""The page that runs or rehearses a workflow once."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from synapse import clock
from synapse.accounts.actors import Actor
from synapse.accounts.models import EndUser, Tenant
from synapse.accounts.roles import Right
from synapse.web.admin.forms import DurationField, KeyBox, Paragraph, show_refusal
from synapse.web.admin.membership import actor_of
from synapse.web.admin.scoped import ScopedAdmin
from workflows import starting
from workflows.admin.inputs_form import InputsForm
from workflows.models import Version, Workflow


class StartForm(forms.Form):
    task = Paragraph(
        required=False, max_length=starting.MAX_TASK_LENGTH, help_text="Optional. The conversation's first message."
    )
    window = DurationField(label="Covers the last", initial=starting.DEFAULT_WINDOW, help_text="Such as 2h or 7d.")

    def __init__(self, data: Any, actor: Actor, version: Version) -> None:
        super().__init__(data)
        self.inputs = InputsForm(version.definition.get("inputs") or {}, {}, data)
        self.fields["tenant"] = KeyBox(Tenant.objects.filter(organization=actor.organization), "tenant")
        self.fields["tenant"].label = "For tenant"
        if version.fans_out:
            self.fields["tenant"].help_text = "Leave empty for every tenant that the workflow selects."
        if actor.may(Right.OPERATE):
            end_users = EndUser.objects.filter(organization=actor.organization, erased_at=None)
            self.fields["acts_as"] = KeyBox(end_users, "acts_as")
            self.fields["acts_as"].label = "Acts as end user"
        self.order_fields(["tenant", "acts_as", "window", "task"])

    def is_valid(self) -> bool:
        return super().is_valid() & self.inputs.is_valid()

    def options(self) -> dict[str, Any]:
        now = clock.now()
        return self.cleaned_data | {
            "inputs": self.inputs.cleaned_data,
            "window": (now - self.cleaned_data["window"], now),
        }

    def show(self, refusal: ValidationError) -> None:
        by_field = refusal.message_dict
        self.inputs.show(by_field.pop("inputs", []))
        show_refusal(self, ValidationError(by_field))


def view(admin: ScopedAdmin, request: HttpRequest, workflow: Workflow, *, rehearsal: bool) -> HttpResponse:
    actor = actor_of(request)
    actor.require(Right.AUTHOR if rehearsal and actor.may(Right.AUTHOR) else Right.OPERATE)
    if workflow.latest_version is None:
        messages.error(request, "This workflow has no published version. Publish it first.")
        return redirect(admin.url_of(workflow))
    # The version that the page named, even if another has been published since.
    named = request.POST.get("version", "")[:9]
    version = get_object_or_404(workflow.versions, number=named) if named.isdecimal() else workflow.latest_version
    form = StartForm(request.POST if request.method == "POST" else None, actor, version)
    if form.is_valid():
        try:
            run = starting.start(actor, version, rehearsal=rehearsal, **form.options())
        except ValidationError as refusal:
            form.show(refusal)
        else:
            return redirect("admin:workflows_run_change", run.pk)
    verb = "Rehearse" if rehearsal else "Run"
    context = {"title": f"{verb} {workflow}", "verb": verb, "form": form, "version": version, "rehearsal": rehearsal}
    return render(request, "admin/workflows/workflow/start.html", admin.page_context(request, workflow, **context))
