"""The page that says how much a workflow's `unseen` steps remember, and the form that has them forget."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from unfold.widgets import UnfoldAdminTextInputWidget

from synapse.accounts.roles import Right
from synapse.web.admin.membership import actor_of
from workflows.models import Workflow
from workflows.seen import forgetting

NAMES_LISTED = 500

_LOOKUPS = {"name": "name", "tenant": "tenant__key", "end_user": "end_user__key"}


class ForgetForm(forms.Form):
    name = forms.CharField(
        required=False, widget=UnfoldAdminTextInputWidget, help_text="Only the memory of this name. Empty for all."
    )
    tenant = forms.CharField(
        required=False, widget=UnfoldAdminTextInputWidget, help_text="Only for the tenant with this key. Empty for all."
    )
    end_user = forms.CharField(
        required=False,
        widget=UnfoldAdminTextInputWidget,
        help_text="Only for the end user with this key. Empty for all.",
    )


def which(workflow: Workflow, typed: dict[str, str]) -> dict[str, str]:
    """The form's answers as lookups. One that matches nothing is refused, since it is likely a slip."""
    for field, value in typed.items():
        if value and not workflow.seen_lists.filter(**{_LOOKUPS[field]: value}).exists():
            raise ValidationError({field: "The workflow remembers nothing under this. Check the spelling."})
    return {_LOOKUPS[field]: value for field, value in typed.items() if value}


def view(model_admin: Any, request: HttpRequest, workflow: Workflow) -> HttpResponse:
    names = forgetting.summary(workflow)
    context = {
        "names": names[:NAMES_LISTED],
        "unlisted": len(names[NAMES_LISTED:]),
        "may_forget": actor_of(request).may(Right.ADMINISTER),
    }
    about = model_admin.page_context(request, workflow, title="Seen items", **context)
    return render(request, "admin/workflows/workflow/seen.html", about)
