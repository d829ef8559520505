"""Who decided an approval or settled a delivery, according to the audit trail."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from audit import looking_back
from synapse.accounts import actors


class Decider(NamedTuple):
    name: str  # A member's address, or "API key NAME".
    is_key: bool
    at: datetime


def of(ids: Collection[UUID], *, actions: Collection[str]) -> dict[UUID, Decider]:
    """For each row, the person or API key behind the latest of these actions. One that Synapse took is left out."""
    latest = {UUID(pk): (actor, at) for pk, actor, at in looking_back.actors_of(ids, actions)}
    theirs = {pk: (actor, at) for pk, (actor, at) in latest.items() if not actor.startswith("system:")}
    names = actors.names(actor for actor, _ in theirs.values())
    return {pk: Decider(names[actor], actor.startswith("key:"), at) for pk, (actor, at) in theirs.items()}
