"""The tools that are registered for agents and `tool` steps."""

from typing import Any

from django.db import models

from synapse.accounts.models import Keyed
from synapse.columns import VerbatimJSONField
from synapse.plugins import MAX_NAME_LENGTH
from workflows.models.connections import Connection


class Tool(Keyed):
    class Kind(models.TextChoices):
        HTTP = "http", "HTTP call"
        SQL = "sql", "SQL query"
        MCP = "mcp", "MCP tool"
        WORKFLOW = "workflow", "Another workflow"

    kind = models.CharField(max_length=MAX_NAME_LENGTH, choices=Kind.choices)
    description = models.TextField(blank=True, max_length=4000, help_text="What the model is told about the tool.")
    connection = models.ForeignKey(Connection, models.PROTECT, null=True, blank=True, related_name="tools")
    config = VerbatimJSONField(default=dict, blank=True)
    input_schema = VerbatimJSONField(default=dict, blank=True)
    bound = VerbatimJSONField(default=dict, blank=True, help_text="Arguments that templates fill in, not the model.")
    read_only = models.BooleanField(default=False, help_text="It changes nothing, so it needs no approval.")
    writes_need_approval = models.BooleanField(default=True)

    audited_values = ("key", "kind", "connection", "read_only", "writes_need_approval")

    def pinned(self) -> dict[str, Any]:
        """For a workflow used as a tool, the filter that finds its version."""
        return {"workflow__key": self.config["workflow"], "number": self.config["version"]}

    def snapshot(self) -> dict[str, Any]:
        """What publishing copies into a version, under the tool's key."""
        return {
            "kind": self.kind,
            "description": self.description,
            "connection": self.connection.key if self.connection else None,
            "config": self.config,
            "input_schema": self.input_schema,
            "bound": self.bound,
            "read_only": self.read_only,
            "writes_need_approval": self.writes_need_approval,
        }
