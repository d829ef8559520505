"""Shows the result of a connection's or a model's test."""

from typing import Any

from unfold.widgets import INPUT_CLASSES

from synapse.web.admin import trials
from workflows.connections.connection_checks import CheckResult, Verdict

NEXT_STEP = "admin/workflows/connection/next_step.html"

_TONES = {Verdict.WORKS: trials.WORKS, Verdict.UNPROVEN: trials.UNSURE, Verdict.FAILS: trials.FAILS}


def of(result: CheckResult, *, note: str = "", offer: dict[str, Any] | None = None) -> trials.Verdict:
    """`offer` is what the template of a fuller test needs, if there is one to offer."""
    context = {"input_classes": " ".join(INPUT_CLASSES), **(offer or {})}
    text = f"{result.detail} {note}".strip()
    return trials.Verdict(_TONES[result.verdict], text, NEXT_STEP if offer else "", context)
