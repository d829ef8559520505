"""A connection's form and buttons. What they show comes from its kind, so a plug-in's needs nothing here."""

from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern
from django.utils.html import format_html_join
from unfold.decorators import display

from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.channels.base import Channel
from synapse.outbound import kinds
from synapse.web.admin import plugin_kinds, trials
from synapse.web.admin.membership import actor_of
from synapse.web.admin.operations import Page, operation
from workflows.admin import (
    connection_effects,
    connection_forms,
    connection_tables,
    connection_trials,
    credentials,
)
from workflows.admin.connection_list import ListsConnections
from workflows.authoring import waivers
from workflows.connections import connection_checks, connections, trying_again
from workflows.connections.grants import grants
from workflows.models import Connection
from workflows.standing import connections as standing


def _shared_channel(connection: Connection) -> Channel | None:
    """Its kind, if it can send a test message with a secret of its own."""
    kind = kinds.of(connection.kind)
    return kind if isinstance(kind, Channel) and connection.is_shared else None


def _rule_fields(kind: kinds.ConnectionKind, *, is_saved: bool) -> list[str]:
    applies = {
        "writes_need_approval": kind.steps_can_write,
        "tools_that_write": is_saved and kind.tools_can_write,
        "allowed_recipients": isinstance(kind, Channel) and kind.has_recipients,
        "deduplicates_for": kind.sends_idempotency_key,
        "max_concurrent_calls": True,
        "max_calls_per_minute": True,
        "allowed_workflows": True,
    }
    return [name for name in applies if applies[name]]


@admin.register(Connection)
class ConnectionAdmin(ListsConnections, plugin_kinds.KindAdmin, trials.TestsWhatIsTyped):
    content_fields = ("address", "settings", "config", "allowed_recipients")
    change_form_outer_before_template = "admin/workflows/connection/top.html"

    # The form

    @display(description="Tools that write through it")
    def tools_that_write(self, connection: Connection) -> str:
        tools = waivers.writing_tools(connection.organization_id).get(connection.key, {})
        lines = [(key, "without approval" if waived else "with approval") for key, waived in sorted(tools.items())]
        return format_html_join("", "<div>{}, {}</div>", lines) or "None"

    @display(description="Settings")
    def settings(self, connection: Connection) -> str:
        labels = {
            name: plugin_kinds.label_of(name, field) for name, field in kinds.of(connection.kind).form().fields.items()
        }
        named = [(labels.get(name, name), connection.config.get(name)) for name in labels or connection.config]
        lines = [
            (label, ", ".join(map(str, value)) if isinstance(value, list) else value) for label, value in named if value
        ]
        return format_html_join("", "<div>{}: {}</div>", lines) or "-"

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        if request.GET.get("kind") in kinds.KINDS:
            title = f"Add a connection: {kinds.of(request.GET['kind']).title}"
            return super().add_view(request, extra_context={"title": title})
        among = request.GET.get("among", "").split(",")  # From a step's card, the kinds that it can use.
        offered = [kind for kind in kinds.KINDS.all() if kind.name in among] or kinds.KINDS.all()
        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": "Add a connection",
            "kinds": [(kind.name, kind.title, kind.summary) for kind in offered],
        }
        return render(request, "admin/workflows/connection/kinds.html", context)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        kind = kinds.of(obj.kind if obj else request.GET["kind"])
        if self.has_change_permission(request, obj):
            removal = ["remove_secret"] if obj and obj.encrypted_secret else []
            main = ["key", *connection_forms.setting_names(kind.name), "scope", "secret", *removal]
        else:
            main = ["key", "settings", "scope", "sign_in"]
        if not kind.form.takes_secret:
            main = [name for name in main if name not in ("scope", "secret", "sign_in")]
        parts = [(kind.title, main), ("Rules", _rule_fields(kind, is_saved=obj is not None))]
        return [(title, {"fields": self._visible(request, fields)}) for title, fields in parts]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        if not self.has_change_permission(request, obj):
            return super().get_form(request, obj, change, fields=[])
        form = connection_forms.for_kind(obj.kind if obj else request.GET["kind"])
        return super().get_form(request, obj, change, **{**kwargs, "form": form})

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if connection := context.get("original"):
            context["pause"] = pause = standing.pause_of(connection)
            context["refusal"] = pause.error if pause and actor_of(request).may(Right.READ_CONTENT) else ""
            context["resumed"] = bool(standing.resumed(connection=connection.pk))
        return super().render_change_form(request, context, *args, **kwargs)

    def conditions(self, form: Any) -> dict[str, str]:
        return connection_forms.conditions(form.instance.kind)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        shown = ["settings", "sign_in", "tools_that_write", *connection_forms.CONSENT_ROWS]
        return [*super().get_readonly_fields(request, obj), *shown]

    def side_effects(self, request: HttpRequest, form: Any) -> list[str]:
        try:
            return connection_effects.of_change(connections.preview(form.instance, secret=form.new_secret))
        except ValidationError:
            return []  # The save refuses it, and says why.

    def test_typed(self, request: HttpRequest, form: Any) -> trials.Verdict:
        change = connections.preview(form.instance, secret=form.new_secret)
        if not change.result.is_shared:
            advice = "It has no secret of its own. Save it, then choose “Enter and test credentials”."
            if grants.is_used_by(change.result):
                advice = "It has no account of its own. Save it, then test one under “Accounts and links”."
            return trials.Verdict(trials.UNSURE, advice)
        note = "The saved secret was not used, because the address is new. Type the secret for this address."
        return connection_trials.run(
            actor_of(request), change.result, request.POST, note=note if change.loses_secret else ""
        )

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        had_grants = change and obj.grants.exists()
        saved = connections.save(actor_of(request), obj, secret=form.new_secret)
        if had_grants and not obj.grants.exists():
            messages.warning(request, "Its accounts were disconnected, because their consent was for other settings.")
        elif saved.secrets_cleared:
            messages.warning(
                request,
                "The address or whose sign-in it uses changed, so the saved secrets were removed. Enter them again.",
            )

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> HttpResponse:
        if "_save" not in request.POST or "_popup" in request.POST:
            return super().response_add(request, obj, post_url_continue)
        if grants.is_used_by(obj):
            step = "Press Connect now." if obj.is_shared else "Make a link for each account now."
        else:
            step = "Test it now." if obj.is_shared else "Enter the credentials now."
        messages.success(request, f"{obj} is saved. {step}")
        return redirect(self.url_of(obj, "change" if obj.is_shared else "credentials"))

    # Buttons

    def get_urls(self) -> list[URLPattern]:
        page = self.route("<str:object_id>/credentials/", partial(credentials.page, self), "credentials")
        tables = self.route("<str:object_id>/tables/", partial(connection_tables.page, self), "tables")
        return [page, tables, *super().get_urls()]

    @operation("Show tables", Right.AUTHOR, when=connection_tables.is_offered)
    def open_tables(self, actor: Actor, connection: Connection) -> HttpResponse:
        return redirect(self.url_of(connection, "tables"))

    @operation("Try again now", Right.OPERATE, when=lambda row: standing.pause_of(row) is not None)
    def try_again(self, actor: Actor, connection: Connection) -> str:
        trying_again.try_again(actor, connection)
        return f"The next call through {connection} may go at once. It stays paused until its service answers one."

    @operation("Test", Right.ADMINISTER, when=lambda row: False)  # The form's own Test button tries what is typed.
    def test(self, actor: Actor, connection: Connection, **options: Any) -> str | Page:
        result = connection_checks.run(actor, connection, **options)
        if not result.ok:
            raise ValidationError(result.detail)
        if result.verdict == connection_checks.Verdict.UNPROVEN:
            return Page("admin/workflows/connection/unproven.html", {"detail": result.detail})
        return result.detail

    @operation(
        "Send a test email",
        Right.ADMINISTER,
        form=connection_forms.RecipientForm,
        when=lambda row: bool((channel := _shared_channel(row)) and channel.recipients_are_emails),
    )
    def send_email(self, actor: Actor, connection: Connection, to: str) -> str | Page:
        return self.test(actor, connection, to=to)

    @operation(
        "Send a test message",
        Right.ADMINISTER,
        question="The receiver gets one real message that says it is a test.",
        when=lambda row: bool((channel := _shared_channel(row)) and not channel.has_recipients),
    )
    def send_message(self, actor: Actor, connection: Connection) -> str | Page:
        return self.test(actor, connection, send=True)

    @operation(
        "Enter and test credentials",
        Right.ADMINISTER,
        when=lambda row: not (row.is_shared or grants.is_used_by(row)),
        variant="primary",
    )
    def open_credentials(self, actor: Actor, connection: Connection) -> HttpResponse:
        return redirect(self.url_of(connection, "credentials"))
