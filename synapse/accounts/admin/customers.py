from django import forms
from django.contrib import admin

from synapse.accounts import end_user_tokens
from synapse.accounts.actors import Actor
from synapse.accounts.models import CostCenter, EndUser, Tenant
from synapse.accounts.roles import Right
from synapse.manifests.sheets.pages import SheetAdmin
from synapse.web.admin.operations import operation


class AttributesForm(forms.ModelForm):
    class Meta:
        help_texts = {"attributes": 'Facts that workflows can use, such as {"plan": "pro", "email": "a@example.com"}.'}

    def clean_attributes(self) -> object:
        return self.cleaned_data["attributes"] or {}


@admin.register(Tenant)
class TenantAdmin(SheetAdmin):
    manifest_kind = "tenant"
    form = AttributesForm
    list_display = ["key", "name", "timezone"]
    search_fields = ["key", "name"]
    ordering = ["key"]
    fields = ["key", "name", "timezone", "attributes"]
    content_fields = ("attributes",)
    change_form_outer_before_template = "admin/accounts/tenant_links.html"


@admin.register(CostCenter)
class CostCenterAdmin(SheetAdmin):
    manifest_kind = "cost_center"
    list_display = ["key", "name"]
    search_fields = ["key", "name"]
    ordering = ["key"]
    fields = ["key", "name"]


@admin.register(EndUser)
class EndUserAdmin(SheetAdmin):
    manifest_kind = "end_user"
    form = AttributesForm
    read_right = Right.READ_CONTENT
    list_display = ["key", "name", "tenant", "cost_center"]
    list_select_related = ["tenant", "cost_center"]
    list_filter = ["cost_center"]
    search_fields = ["key", "name", "tenant__key"]
    ordering = ["key"]
    fields = ["key", "name", "tenant", "cost_center", "attributes"]
    autocomplete_fields = ["tenant", "cost_center"]

    @operation(
        "Revoke tokens",
        Right.OPERATE,
        question="Every token given to this end user will stop working at once.",
        when=lambda end_user: end_user.tokens.exists(),
    )
    def revoke_tokens(self, actor: Actor, end_user: EndUser) -> str:
        return f"Tokens revoked: {end_user_tokens.revoke(actor, end_user)}."
