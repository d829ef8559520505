"""Chains as JSON Lines: a line that lists their heads, then a line for each event, an organization at a time."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby

from audit import chain, seals
from audit.chain import Broken, Head, Link

FORMAT = "synapse-audit"


def lines(organization_ids: Collection[int] = ()) -> Iterator[str]:
    """Seal what has committed, and write out these organizations' chains, or all."""
    seals.seal_all()
    heads = [seals.head_of(owner) for owner in organization_ids or seals.organizations()]
    yield json.dumps({"format": FORMAT, "version": chain.VERSION, "heads": [head._asdict() for head in heads]})
    for head in heads:
        for link in seals.links(head.organization_id):
            if link.position > head.position:
                break
            yield json.dumps({"organization_id": head.organization_id, **link._asdict()})


def verify(text: Iterable[str], known: Sequence[Head] = ()) -> list[Head]:
    """Check an export without a database."""
    numbered = ((number, line) for number, line in enumerate(text, 1) if line.strip())
    stated = _read_heads(next(numbered, (1, ""))[1])
    expected = [*stated, *known]  # At the same position, a head that was kept elsewhere overrules the file's own.
    found: dict[int, Head] = {}
    for owner, group in groupby((_read_link(*each) for each in numbered), key=lambda pair: pair[0]):
        links = (link for _, link in group)
        if owner in found:
            raise Broken(f"Organization {owner}: event {next(links).event_id} comes after the end of its chain.")
        found[owner] = chain.follow(owner, links, chain.hashes_of(owner, expected))
        if found[owner] not in stated:
            raise Broken(f"Organization {owner}: the chain goes on past the head that the first line gives.")
    for head in expected:
        if head.position and head.organization_id not in found:
            raise Broken(f"Organization {head.organization_id}: all its events were removed.")
    return list(found.values())


def _read_heads(line: str) -> list[Head]:
    try:
        header = json.loads(line)
        if (header["format"], header["version"]) == (FORMAT, chain.VERSION):
            return [Head(int(each["organization_id"]), int(each["position"]), each["hash"]) for each in header["heads"]]
    except (ValueError, TypeError, KeyError, RecursionError):
        pass
    raise Broken(f"The first line is not that of an audit export, version {chain.VERSION}. Make one with audit_export.")


def _read_link(number: int, line: str) -> tuple[int, Link]:
    try:
        fields = json.loads(line)
        owner = int(fields.pop("organization_id"))
        link = Link(**fields | {"position": int(fields["position"])})
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise Broken(f"Line {number} is damaged or cut short.") from None
    return owner, link
