"""What a document may say about outages, and what publishing makes of it."""

from datetime import timedelta

import pytest

from synapse.formats import documents
from tests.support.provider import make_model
from workflows import definition
from workflows.definition import Definition
from workflows.llm import ceilings
from workflows.models import Connection, LanguageModel
from workflows.steps.model import request_from


def faults(text):
    return " ".join(fault.message for fault in definition.faults(documents.load(text)))


def asking(fallback, kind="model"):
    return f"steps: [{{id: ask, {kind}: {{model: main, fallback: {fallback}, prompt: Hi}}}}]"


@pytest.mark.parametrize(("typed", "minutes"), [("0s", 0), ("90m", 90), ("2 Hours", 120), ("1w", 7 * 24 * 60)])
def test_retry_for_is_read_beside_a_step_and_under_limits(typed, minutes):
    steps = f"[{{id: a, retry_for: {typed}, set: {{n: 1}}}}, {{id: b, set: {{n: 2}}}}]"
    text = f"limits: {{retry_for: {typed}}}\nsteps: {steps}"
    read = Definition.from_json(documents.load(text).value)

    assert faults(text) == ""
    assert read.limits.retry_for == timedelta(minutes=minutes)
    assert [(step.kind, step.retry_for) for step in read.steps] == [("set", read.limits.retry_for), ("set", None)]


@pytest.mark.parametrize("typed", ["8d", "-1h", "60", "0", "soon", "''", "null", "'{{ inputs.wait }}'"])
def test_a_wrong_retry_for_is_told_the_range(typed):
    assert "from 0s to 7d" in faults(f"steps: [{{id: a, retry_for: {typed}, set: {{n: 1}}}}]")
    assert "from 0s to 7d" in faults(f"limits: {{retry_for: {typed}}}\nsteps: [{{id: a, set: {{n: 1}}}}]")


def test_a_misplaced_or_misnamed_retry_for_is_pointed_out():
    assert "beside the step's id" in faults("steps: [{id: a, http: {connection: crm, path: /, retry_for: 1h}}]")
    assert "Did you mean “retry_for”?" in faults("steps: [{id: a, retries: 3, set: {n: 1}}]")


@pytest.mark.parametrize("kind", ["model", "agent"])
@pytest.mark.parametrize(
    ("fallback", "said"),
    [
        ("[backup, main]", "“main” is already this step's model"),
        ("[backup, backup]", "“backup” is listed twice"),
        ("[a, b, c, d, e, f]", "at most 5 entries"),
        ("backup", "must be a list"),
        ("['{{ inputs.model }}']", "never a template"),
        ("[{model: backup}]", "must be text"),
    ],
)
def test_a_wrong_fallback_is_explained(kind, fallback, said):
    assert said in faults(asking(fallback, kind))


def test_the_request_carries_the_fallbacks_in_order():
    assert request_from({"model": "main", "fallback": ["z", "a"], "prompt": "Hi"}, {}).fallback == ("z", "a")


@pytest.fixture
def models(organization, provider):
    make_model(organization, provider, "main", prices=(0, 0))
    make_model(organization, provider, "backup", prices=(3, 15))


def test_a_fallback_is_in_the_footprint_and_cannot_be_deleted(models, publish, api):
    footprint = publish(asking("[backup]")).footprint

    assert footprint["models"] == footprint["connections"] == ["backup", "main"]
    assert api.delete("/api/v1/models/backup/").json()["code"] == "in_use"


def test_a_free_model_with_a_paid_fallback_is_not_forecast_as_free(models, publish):
    versions = [publish(asking(fallback)) for fallback in ("[]", "[backup]")]

    assert [ceilings.of(each, Definition.from_json(each.definition)).usd for each in versions] == [0, 1]


def test_publishing_checks_a_fallback_as_it_does_the_first_model(models, publish):
    with pytest.raises(documents.DocumentError, match=r"no model “bakup”\. Did you mean “backup”"):
        publish(asking("[bakup]"))
    Connection.objects.filter(key="backup").update(allowed_workflows=["other"])
    LanguageModel.objects.filter(key="backup").update(input_usd_per_million=None)
    with pytest.raises(documents.DocumentError, match=r"(?s)has no price.*kept for other workflows"):
        publish(asking("[backup]"))
