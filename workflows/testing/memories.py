"""A test's `seen`: what `unseen` steps remember when it begins."""

from typing import Any
from uuid import uuid4

from synapse import clock
from workflows.engine.execution import Execution
from workflows.models import SeenItem, SeenList
from workflows.seen import hashes


def fill(execution: Execution, name: str, seen: list[Any] | dict[str, Any]) -> None:
    """Make the memory of this name, as an earlier run would have left it. One that is already there stays."""
    memory, is_new = SeenList.objects.get_or_create(
        organization_id=execution.run.organization_id,
        workflow_id=execution.version.workflow_id,
        name=name,
        tenant=execution.tenant,
        end_user=execution.end_user,
        defaults={"first_run_id": uuid4()},
    )
    if isinstance(seen, dict):
        known = {hashes.as_key(key): (hashes.of(value), value) for key, value in seen.items()}
    else:
        known = {hashes.as_key(key): ("", None) for key in seen}
    today = clock.now().date()
    SeenItem.objects.bulk_create(
        SeenItem(seen_list=memory, key_hash=hashes.of(key), met_on=today, seen_hash=value_hash, seen_value=value)
        for key, (value_hash, value) in known.items()
        if is_new
    )
