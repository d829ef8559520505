"""Workflows to start from. Each names connections and a model that its author replaces with their own."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Starter:
    key: str
    title: str
    summary: str

    @property
    def text(self) -> str:
        return Path(__file__).with_name(f"{self.key}.yaml").read_text(encoding="utf-8")


ALL = {
    starter.key: starter
    for starter in (
        Starter("blank", "Blank", "One step, and nothing to connect."),
        Starter("digest", "Daily digest", "Each customer's orders, summed up at 08:00 their time."),
        Starter("triage", "Ticket triage", "A model sorts new tickets; a person approves the labels."),
        Starter("month-end-report", "Month-end report", "Last month's revenue, with a spreadsheet for finance."),
    )
}
