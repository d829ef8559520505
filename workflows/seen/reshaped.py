"""Which offered items a loop's turns were made from, when those are no longer the items themselves."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from workflows import templating
from workflows.engine.execution import Context
from workflows.seen import hashes
from workflows.seen.flows import Flow


def key_hash_of(flow: Flow, context: Context, items: Iterable[Any], offered: Collection[str]) -> str | None:
    """The one of these hashes of keys that a turn's item still has, or is. `items` are the forms that it comes in."""
    for item in items:
        key = item
        if isinstance(item, dict | list) and flow.key is not None:
            with suppress(templating.TemplateError):
                key = templating.render(flow.key, templating.for_turn(context, item=item))
        if (key_hash := hashes.of(hashes.as_key(key))) in offered:
            return key_hash
    return None
