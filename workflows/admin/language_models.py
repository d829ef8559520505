"""The pages of language models: their prices, their features, and a test request."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db import models
from django.forms import BaseForm
from django.http import HttpRequest

from ledger import pricing
from synapse.errors import message_of
from synapse.outbound.probing import Unproven
from synapse.web.admin import trials
from synapse.web.admin.forms import UsdField
from synapse.web.admin.membership import actor_of
from workflows.admin import verdicts
from workflows.connections.connection_checks import CheckResult
from workflows.llm import language_models, list_prices, model_checks
from workflows.models import Connection, LanguageModel

PRICES_HELP = (
    "Budgets and spend are worked out from these. Leave them all empty on a new model to follow the provider's list "
    "prices, where they are known. It then shows the present rates for the longest prompts, and entering a price of "
    "your own ends that. Enter 0 for a model that costs nothing. An empty cache price is the input price."
)
BATCHES_HELP = "For steps that may wait some hours for their answer, at a lower price."
FEATURES_HELP = "Leave these alone unless the server refuses requests, or a run's steps show that it was asked again."


@admin.register(LanguageModel)
class LanguageModelAdmin(trials.TestsWhatIsTyped):
    test_label = "Test with a small paid request"
    list_display = ("key", "name", "connection", "price", "follows_list_prices")
    list_select_related = ("connection",)
    search_fields = ("key", "name")
    ordering = ("key",)
    formfield_overrides: Any = {models.DecimalField: {"form_class": UsdField}}
    fieldsets = (
        (None, {"fields": ("key", "connection", "name")}),
        ("Prices", {"description": PRICES_HELP, "fields": ("follows_list_prices", *LanguageModel.PRICE_FIELDS)}),
        ("Batches", {"description": BATCHES_HELP, "fields": LanguageModel.BATCH_FIELDS}),
        ("What it takes", {"description": FEATURES_HELP, "fields": LanguageModel.FEATURE_FIELDS}),
    )

    def get_field_queryset(self, db: Any, db_field: Any, request: HttpRequest) -> models.QuerySet:
        return super().get_field_queryset(db, db_field, request).filter(kind=Connection.Kind.MODEL)

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        if model := super().get_object(request, object_id, from_field):
            list_prices.refresh(model)
        return model

    def save_model(self, request: HttpRequest, obj: LanguageModel, form: BaseForm, change: bool) -> None:
        typed, followed = obj.prices(), obj.follows_list_prices
        language_models.save(actor_of(request), obj)
        if obj.prices() is None:
            messages.warning(request, f"{obj} cannot be called until it has an input and an output price.")
        elif followed and not obj.follows_list_prices:
            messages.info(request, f"{obj} does not follow list prices. It is charged {self.price(obj)}.")
        elif typed is None:
            messages.info(request, f"List prices were filled in: {self.price(obj)}. Check them against your contract.")

    def test_typed(self, request: HttpRequest, form: Any) -> trials.Verdict:
        model = form.instance
        language_models.settle_prices(model)
        if model.connection.is_shared:
            return verdicts.of(model_checks.run(actor_of(request), model))
        owner = request.POST.get("test_to", "").replace("\x00", "").strip()
        try:
            result = model_checks.run(actor_of(request), model, owner=owner)
        except ValidationError as refusal:
            result = CheckResult(True, "ok", Unproven(message_of(refusal)))
        return verdicts.of(result, offer={"asks": "owner", "to": owner})

    @admin.display(description="Price per million tokens")
    def price(self, model: LanguageModel) -> str:
        if (prices := list_prices.in_force(model)) is None:
            return "None yet, so it cannot be called"
        tiers = [f"{_in_and_out(tier)} above {above:,} tokens" for above, tier in prices.tiers]
        return "; ".join([_in_and_out(prices), *tiers])


def _in_and_out(prices: pricing.Prices) -> str:
    return f"{pricing.spell(prices.input)} in, {pricing.spell(prices.output)} out"
