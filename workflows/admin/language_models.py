from typing import Any

from django.contrib import admin, messages
from django.db import models
from django.forms import BaseForm
from django.http import HttpRequest

from ledger import pricing
from synapse.web.admin.forms import UsdField
from synapse.web.admin.membership import actor_of
from synapse.web.admin.scoped import ScopedAdmin
from workflows import language_models
from workflows.models import Connection, LanguageModel

PRICES_HELP = (
    "Budgets and spend are worked out from these. Leave them all empty on a new model to get the provider's list "
    "prices, where they are known. Enter 0 for a model that costs nothing. An empty cache price is the input price."
)


@admin.register(LanguageModel)
class LanguageModelAdmin(ScopedAdmin):
    list_display = ("key", "name", "connection", "price")
    list_select_related = ("connection",)
    search_fields = ("key", "name")
    ordering = ("key",)
    formfield_overrides: Any = {models.DecimalField: {"form_class": UsdField}}
    fieldsets = (
        (None, {"fields": ("key", "connection", "name")}),
        ("Prices", {"description": PRICES_HELP, "fields": LanguageModel.PRICE_FIELDS}),
    )

    def get_field_queryset(self, db: Any, db_field: Any, request: HttpRequest) -> models.QuerySet:
        return super().get_field_queryset(db, db_field, request).filter(kind=Connection.Kind.MODEL)

    def save_model(self, request: HttpRequest, obj: LanguageModel, form: BaseForm, change: bool) -> None:
        typed = obj.prices()
        language_models.save(actor_of(request), obj)
        if obj.prices() is None:
            messages.warning(request, f"{obj} cannot be called until it has an input and an output price.")
        elif typed is None:
            messages.info(request, f"List prices were filled in: {self.price(obj)}. Check them against your contract.")

    @admin.display(description="Price per million tokens")
    def price(self, model: LanguageModel) -> str:
        if (prices := model.prices()) is None:
            return "None yet, so it cannot be called"
        return f"{pricing.spell(prices.input)} in, {pricing.spell(prices.output)} out"
