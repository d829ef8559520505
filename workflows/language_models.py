from synapse.accounts import changes
from synapse.accounts.actors import Actor
from workflows.llm import list_prices
from workflows.models import LanguageModel


def save(actor: Actor, model: LanguageModel) -> LanguageModel:
    """A new model that is given no price gets the provider's list prices, if they are known."""
    if model._state.adding:
        list_prices.fill(model)
    return changes.save(actor, model)
