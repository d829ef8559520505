"""What the model is told. Of a connection it learns the key, the kind and the tables: no setting, secret or row."""

import json
import re
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

from synapse.accounts.actors import Actor
from synapse.errors import Conflict
from synapse.outbound import kinds
from synapse.outbound.deadline import Deadline
from workflows import definition
from workflows.authoring import offers
from workflows.connections.databases import tables
from workflows.models import Connection, Workflow

MAX_LIST_CHARACTERS = 6_000  # Of each list: connections, models, tools, and the tables that are only named.
MAX_TABLE_CHARACTERS = 20_000  # Of the tables that are given with their columns.
SECONDS_FOR_ONE_DATABASE = 4
SECONDS_FOR_ALL_DATABASES = 12


def instructions() -> str:
    """The same for every request, so that a provider can cache it."""
    rules = Path(__file__).with_name("instructions.md").read_text(encoding="utf-8")
    return rules + json.dumps(definition.schema(), separators=(",", ":"), ensure_ascii=False)


def prompt(actor: Actor, workflow: Workflow, sentence: str, draft: str) -> tuple[str, list[str]]:
    """The request in words, and what to tell the person about anything that was left out of it."""
    subject = _words(f"{sentence} {draft}")
    connections = [row for row in offers.connections(workflow) if row.kind != Connection.Kind.MODEL]
    connections.sort(key=lambda row: -len(_words(row.key) & subject))
    tools = sorted(offers.tools(workflow), key=lambda row: -len(_words(row.key) & subject))
    about_tables, notes = _tables(connections, subject)
    parts = {
        "The person": f"Their address is {actor.user.email}." if actor.user else "",
        "The organization's time zone": actor.organization.timezone,
        "Connections": _listed([_connection(row) for row in connections]),
        "Models": _listed([row.key for row in offers.models(workflow)]),
        "Tools": _listed([f"{row.key}: {' '.join(row.description.split())[:200]}" for row in tools]),
        **about_tables,
        "The draft to change": draft,
        "The wish": sentence,
    }
    return "\n\n".join(f"## {title}\n{text}" for title, text in parts.items() if text), notes


def _connection(row: Connection) -> str:
    needs = "" if row.is_shared else f", needs scope: {row.scope}"
    return f"{row.key} ({row.kind}{needs})"


def _tables(connections: list[Connection], subject: set[str]) -> tuple[dict[str, str], list[str]]:
    """The tables that share most words with the subject come first, and have their columns while there is room."""
    found, notes = _ask_databases(connections)
    found.sort(key=lambda each: _likeness(each[1], subject), reverse=True)
    whole, named, room = [], [], MAX_TABLE_CHARACTERS
    for key, table in found:
        name = f"{key}: {table['schema']}.{table['name']}"
        line = f"{name}({', '.join(column['name'] + ' ' + column['type'] for column in table['columns'])})"
        if len(line) < room:
            whole.append(line)
            room -= len(line) + 1
        else:
            named.append(name)
    if named:
        notes.append(
            f"The model was shown the columns of {len(whole):,} of {len(found):,} tables. "
            "If it chose the wrong one, name the table in your description."
        )
    return {"Tables, by connection": "\n".join(whole), "More tables, with unknown columns": _listed(named)}, notes


def _ask_databases(connections: list[Connection]) -> tuple[list[tuple[str, kinds.Table]], list[str]]:
    """Each table with its connection's key, and a note on the databases whose tables are not all among them."""
    found, unlisted, deadline = [], [], Deadline(SECONDS_FOR_ALL_DATABASES)
    for row in (row for row in connections if isinstance(kinds.of(row.kind), kinds.Queryable)):
        answer: dict[str, Any] = {"tables": [], "truncated": True}
        if row.is_shared and not deadline.passed:
            with suppress(Conflict):
                answer = tables.of(row, timeout_seconds=SECONDS_FOR_ONE_DATABASE)
        found += [(row.key, table) for table in answer["tables"]]
        if answer["truncated"]:
            unlisted.append(f"“{row.key}”")
    note = f"The model may have guessed at tables, since not all could be listed for {', '.join(unlisted)}."
    return found, [note] if unlisted else []


def _likeness(table: kinds.Table, subject: set[str]) -> tuple[float, int]:
    name, columns = _words(table["name"]), _words(" ".join(column["name"] for column in table["columns"]))
    return len(name & subject) / max(len(name), 1), len(columns & subject)


def _words(text: str) -> set[str]:
    """In lower case and without a plural's s, so that “Orders” meets order_lines."""
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", text.casefold())}


def _listed(lines: list[str]) -> str:
    sizes = accumulate(len(line) + 1 for line in lines)
    kept = [line for line, size in zip(lines, sizes, strict=True) if size <= MAX_LIST_CHARACTERS]
    return "\n".join(kept if len(kept) == len(lines) else [*kept, f"… and {len(lines) - len(kept):,} more"])
