"""The tables of `workflows`. Import models from here."""

from workflows.models.connections import Connection, Credential, LanguageModel, Scope, Tool
from workflows.models.gates import Gate
from workflows.models.knowledge import Document, Memory
from workflows.models.runs import Checkpoint, Run, RunPayload
from workflows.models.workflows import Version, Workflow
from workflows.models.writes import Approval, Delivery, Withholding

__all__ = [
    "Approval",
    "Checkpoint",
    "Connection",
    "Credential",
    "Delivery",
    "Document",
    "Gate",
    "LanguageModel",
    "Memory",
    "Run",
    "RunPayload",
    "Scope",
    "Tool",
    "Version",
    "Withholding",
    "Workflow",
]
