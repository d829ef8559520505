"""The starters that need a model."""

from typing import Any

from django.utils.text import Truncator

from workflows.admin.gallery.questions import DAILY, WEEKLY, Questions
from workflows.admin.gallery.tables import TableQuestions, workbook
from workflows.authoring import offers
from workflows.models import Tool
from workflows.queries.values import literal
from workflows.templating import references

MAX_TOKENS = 4000  # The model's reasoning counts too.
ROWS_TOLD = 200
BUILT_IN = {
    "search_documents": "Search the organization's documents",
    "remember": "Keep notes for later runs",
    "recall": "Read the notes of earlier runs",
}


class WrittenSummary(TableQuestions):
    key, title, icon, cron = "written-summary", "Summary in words", "edit_note", WEEKLY
    summary = "A model says what stands out in the week's totals, above their chart and table."
    needs_a_model = True

    def ask(self) -> None:
        if self.ask_table():
            self.ask_period()
            self.ask_totals()
        self.text("wish", "What the model should write", "In three sentences, say what stands out.", is_long=True)
        self.ask_model("Its provider is sent the totals, and none of the rows behind them.")
        self.ask_recipients()

    def document(self) -> dict[str, Any]:
        totals, label, figure = self.totals()
        request = {
            "model": self.cleaned_data["model"],
            "instructions": literal(f"{self.cleaned_data['wish']}\nUse only the figures given, and do no arithmetic."),
            "prompt": f"There are {{{{ steps.totals.count }}}} totals. The largest, up to {ROWS_TOLD}:\n"
            f"{{{{ steps.totals.rows[:{ROWS_TOLD}] | tojson }}}}",
            "max_tokens": MAX_TOKENS,
        }
        has_rows = "steps.totals.count > 0"
        blocks = [{"markdown": "{{ steps.summary.text }}"}, *self.period_blocks(), *self.totals_blocks(label, figure)]
        send = self.send(blocks, when=has_rows, files=[workbook("totals")])
        return {"steps": [totals, {"id": "summary", "if": has_rows, "model": request}, send]}


class AskAnAgent(Questions):
    key, title, icon, cron = "agent", "Ask an agent to do this", "smart_toy", DAILY
    summary = "Say what you want in your own words. A model works on it with your tools, and sends you its answer."
    subject = "The agent's report"
    needs_a_model = True

    def ask(self) -> None:
        example = "For example: find out which product sold best, and say how that compares with the day before."
        self.text("task", "What it should do", help=example, most=10_000, is_long=True)
        tools = [row for row in offers.tools(self.workflow) if _needs_no_tenant(row)]
        choices = {row.key: _in_words(row) for row in tools} | BUILT_IN
        help = "It can find out only what its tools tell it. An admin registers more under Tools."
        self.ticks("tools", "What it may use", choices, [row.key for row in tools if row.read_only], help)
        self.ask_model("Its provider is sent the task, and whatever the tools answer.")
        self.ask_recipients()

    def document(self) -> dict[str, Any]:
        request = {
            "model": self.cleaned_data["model"],
            "instructions": "Do the task with your tools, and answer with a short report. Say what you could not "
            f"find out, and invent nothing. This run's period, which ends now: {self.period_in_words()}",
            "prompt": literal(self.cleaned_data["task"]),
            "tools": self.cleaned_data["tools"],
            "max_tokens": MAX_TOKENS,
        }
        return {"steps": [{"id": "agent", "agent": request}, self.send([{"markdown": "{{ steps.agent.text }}"}])]}


def _needs_no_tenant(tool: Tool) -> bool:
    is_bound = any(name.partition(".")[0] in ("tenant", "user") for name in references([tool.bound, tool.config]))
    return not is_bound and (tool.connection is None or tool.connection.is_shared)


def _in_words(tool: Tool) -> str:
    return f"{tool.key}{'' if tool.read_only else ' (changes things)'}: {Truncator(tool.description).chars(100)}"
