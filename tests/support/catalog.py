"""Rows for a workflow to name, where nothing is going to run."""

from pathlib import Path

from workflows.models import Connection, LanguageModel, Tool

DIGEST = (Path(__file__).parents[1] / "workflows" / "daily_digest.yaml").read_text()


def fill_catalog(organization):
    kinds = {"shop": "postgres", "helpdesk": "http", "billing": "http", "mail": "email", "ai": "model", "chat": "slack"}
    own = {"organization": organization}
    connections = {key: Connection.objects.create(key=key, kind=kind, **own) for key, kind in kinds.items()}
    prices = {"input_usd_per_million": 0, "output_usd_per_million": 0}
    LanguageModel.objects.create(key="default", connection=connections["ai"], name="small", **prices, **own)
    Tool.objects.create(
        key="billing-lookup",
        kind="http",
        connection=connections["billing"],
        read_only=True,
        input_schema={"type": "object", "required": ["invoice", "customer"]},
        bound={"customer": "{{ tenant.key }}"},
        **own,
    )
