"""The tables of `workflows`. Import models from here."""

from workflows.models.backtests import Backtest, BacktestCase, EarlierIdentity
from workflows.models.batches import Batch, BatchedRequest
from workflows.models.connections import Connection, Credential, Scope
from workflows.models.consent import ConnectLink, ConsentRequest
from workflows.models.content import Blob, Hold
from workflows.models.end_notices import EndListener, EndNotice
from workflows.models.gates import Gate, Place
from workflows.models.grants import Grant
from workflows.models.hooks import EventHook, HookEvent
from workflows.models.knowledge import Document, Memory, Passage
from workflows.models.language_models import LanguageModel
from workflows.models.probes import Probe
from workflows.models.runs import Checkpoint, Run, RunPayload
from workflows.models.seen import Offer, SeenItem, SeenList
from workflows.models.tenant_lists import TenantList
from workflows.models.tools import Tool
from workflows.models.uploads import Upload
from workflows.models.vectors import EmbeddingJob, PassageVector
from workflows.models.workflows import Version, Workflow
from workflows.models.writes import Approval, Delivery, Withholding

__all__ = [
    "Approval",
    "Backtest",
    "BacktestCase",
    "Batch",
    "BatchedRequest",
    "Blob",
    "Checkpoint",
    "ConnectLink",
    "Connection",
    "ConsentRequest",
    "Credential",
    "Delivery",
    "Document",
    "EarlierIdentity",
    "EmbeddingJob",
    "EndListener",
    "EndNotice",
    "EventHook",
    "Gate",
    "Grant",
    "Hold",
    "HookEvent",
    "LanguageModel",
    "Memory",
    "Offer",
    "Passage",
    "PassageVector",
    "Place",
    "Probe",
    "Run",
    "RunPayload",
    "Scope",
    "SeenItem",
    "SeenList",
    "TenantList",
    "Tool",
    "Upload",
    "Version",
    "Withholding",
    "Workflow",
]
