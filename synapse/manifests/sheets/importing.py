import re
from collections.abc import Collection

from synapse.accounts.actors import Actor
from synapse.manifests import applying
from synapse.manifests.entries import Refused
from synapse.manifests.kinds import Kind
from synapse.manifests.sheets import rows


def load(actor: Actor, kind: Kind, text: str, *, dry_run: bool, may_stop: Collection[str] = ()) -> applying.Result:
    """Apply a CSV file, all or nothing. `Refused` has the faults of every row, in the rows' order."""
    entries, faults = rows.read(actor, kind, text)
    try:
        result = applying.apply(actor, entries, dry_run=dry_run or bool(faults), allow_disable=may_stop)
    except Refused as refusal:
        faults += refusal.faults
    if faults:
        raise Refused(sorted(faults, key=lambda fault: int(re.findall("[0-9]+", fault)[0])))
    return result
