"""The sidebar, and what each of its lists says while it is empty."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.module_loading import import_string


class Page(NamedTuple):
    title: str
    icon: str
    when_empty: str = ""


class Link(NamedTuple):
    page: Page
    url: str
    current: bool
    badge: str = ""


# A name with a dot is a model's list. Any other is the name of a URL.
SECTIONS: dict[str, dict[str, Page]] = {
    "": {
        "admin:index": Page("Dashboard", "space_dashboard"),
        "workflows.Approval": Page("Approvals", "approval", "A run asks here before it sends or changes anything."),
        "schedules.Schedule": Page(
            "Schedules", "schedule", "A schedule runs a workflow at set times. Publish a workflow, then schedule it."
        ),
        "workflows.Run": Page("Runs", "play_circle", "Enable a schedule, or press Run on a workflow's page."),
        "workflows.Delivery": Page("Deliveries", "send", "Whatever a run sends is kept here, with who approved it."),
        "alerts.Alert": Page("Alerts", "notifications", "Failed, missing and stuck runs raise an alert here."),
        "demo_mailbox": Page("Demo mailbox", "mail"),
    },
    "Build": {
        "workflows.Workflow": Page(
            "Workflows", "account_tree", "A workflow says what to read, ask and send. Begin with one of the starters."
        ),
        "workflows.Connection": Page(
            "Connections",
            "cable",
            "Connect a database, an API, a mail server or a model provider for workflows to use.",
        ),
        "workflows.LanguageModel": Page(
            "Models", "neurology", "Add a model provider under Connections, then name one of its models here."
        ),
        "workflows.Tool": Page("Tools", "build", "A tool is a call or a query that an agent may decide to make."),
        "workflows.Document": Page("Documents", "description", "Add texts for agents to search, such as a handbook."),
        "schedules.Calendar": Page(
            "Calendars", "calendar_month", "A calendar lists weekends and holidays, for schedules to keep clear of."
        ),
    },
    "Costs": {
        "ledger.Entry": Page("Spend", "payments"),
        "ledger.Budget": Page(
            "Budgets", "savings", "A budget caps what models may cost. Begin with one for the whole organization."
        ),
        "accounts.CostCenter": Page("Cost centers", "account_balance", "Group end users to see and cap their spend."),
    },
    "Customers": {
        "accounts.Tenant": Page(
            "Tenants", "storefront", "A tenant is one of your customers. A workflow can run once for each."
        ),
        "accounts.EndUser": Page(
            "End users", "person", "An end user is someone a run can act as, with their own memory and budget."
        ),
    },
    "Administration": {
        "accounts.Organization": Page("Organization", "settings"),
        "accounts.Member": Page("Members", "group"),
        "accounts.Invitation": Page("Invitations", "person_add", "Invite a colleague, and choose what they may do."),
        "accounts.ApiKey": Page("API keys", "key", "A key lets your own software call the API."),
        "alerts.AlertChannel": Page(
            "Alert channels", "campaign", "Nobody hears of a failure yet. Add email, Slack, Teams or a webhook."
        ),
        "audit.Event": Page("Audit log", "history", "Every change, decision and approval is recorded here."),
    },
}


class Section(NamedTuple):
    title: str
    links: list[Link]

    @property
    def is_open(self) -> bool:
        return self.title in ("", "Build") or any(link.current for link in self.links)


def sections(request: HttpRequest, available_apps: list[dict[str, Any]]) -> list[Section]:
    """Only what this member may open."""
    models = (model for app in available_apps for model in app["models"])
    urls = {"admin:index": reverse("admin:index")}
    urls |= {model["model"]._meta.label: model["admin_url"] for model in models}
    urls |= {name: reverse(name) for name, shown in settings.SIDEBAR["pages"].items() if import_string(shown)(request)}
    current = max((url for url in urls.values() if url and request.path.startswith(url)), key=len, default="")

    def links(pages: dict[str, Page]) -> Iterator[Link]:
        for name, page in pages.items():
            if url := urls.get(name):
                badge = settings.SIDEBAR["badges"].get(name)
                is_current = url == current and (name != "admin:index" or request.path == url)
                yield Link(page, url, is_current, import_string(badge)(request) if badge else "")

    return [Section(title, found) for title, pages in SECTIONS.items() if (found := list(links(pages)))]


def page_of(model_label: str) -> Page | None:
    return next((pages[model_label] for pages in SECTIONS.values() if model_label in pages), None)
