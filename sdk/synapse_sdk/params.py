"""What the API takes. Written by `python sdk/generate.py`: do not edit."""

from __future__ import annotations

import datetime as dt
from decimal import Decimal
from typing import Any, Literal, Required, TypedDict

from synapse_sdk.calls import Upload


class AcceptanceRequest(TypedDict, total=False):
    owner: str
    """For a scoped MCP connection, the tenant or end user whose credential lists the server's tools."""
    fingerprint: Required[str]
    """Of the schema that you looked at."""
    read_only: Required[bool]
    """Whether the tool, as it is now, changes nothing."""


class AlertChannelRequest(TypedDict, total=False):
    key: Required[str]
    """The name that workflows and the API use."""
    kind: Required[str]
    """More kinds may be added to these: email, slack, teams, webhook."""
    config: Any
    """As for a connection of the same kind."""
    to: list[str]
    """For a kind with recipients, such as email."""
    secret: str
    """As for a connection of the same kind."""
    is_default: bool
    """Except those of a schedule that names its own channels."""


class AlertChannelsListQuery(TypedDict, total=False):
    cursor: str
    is_default: bool
    kind: str
    """More kinds may be added to these: email, slack, teams, webhook."""
    page_size: int


class AlertsListQuery(TypedDict, total=False):
    cursor: str
    kind: str
    """More kinds may be added to these: run_failed, steps_failed, schedule_disabled, schedule_set_aside,
    schedule_stopped, trigger_event_failed, trigger_stopped, trigger_held_back, runs_missing, preflight_failed,
    tenant_missed, clock_silent, queue_stalled, connection_paused, grant_lapsed, event_hook_failing,
    embedding_stuck, deferred_too_long, empty_despite_activity, empty_in_a_row, delivery_unknown,
    approval_requested, approval_waiting, budget_warning, budget_exhausted.
    """
    page_size: int
    run: str
    schedule: str
    since: dt.datetime | str
    state: Literal[
        "approved",
        "arrived",
        "ended",
        "expired",
        "fixed",
        "lapsed",
        "new_period",
        "not_sent",
        "open",
        "rejected",
        "sending_again",
        "superseded",
        "unwatched",
        "withdrawn",
    ]
    status: Literal["open", "resolved"]
    tenant: str
    until: dt.datetime | str


class ApiKeyRequest(TypedDict, total=False):
    name: Required[str]
    roles: Required[list[Literal["viewer", "auditor", "author", "operator", "approver", "admin"]]]
    expires_at: dt.datetime | str | None
    workflows: list[str] | None
    """The keys of the only workflows that it reaches. Null for all. Not for an admin's key."""


class ApiKeysListQuery(TypedDict, total=False):
    cursor: str
    page_size: int


class ApplyRequest(TypedDict, total=False):
    files: Required[dict[str, str]]
    """Each manifest's text, by a name for faults to quote."""
    environment: dict[str, str]
    """What `{env: NAME}` stands for. The server's own is not read."""
    organization: str
    """If given, the key must be of this organization."""
    dry_run: bool
    prune: bool
    """Delete what the files leave out, of their kinds."""
    allow_disable: bool
    """Go on if something live gets disabled."""


class ApprovalsListQuery(TypedDict, total=False):
    cursor: str
    page_size: int
    run: str
    schedule: str
    search: str
    """Words of a recipient or a subject. It needs a role that reads content."""
    since: dt.datetime | str
    status: Literal["approved", "cancelled", "expired", "pending", "rejected"]
    tenant: str
    until: dt.datetime | str
    workflow: str


class ApprovingRequest(TypedDict, total=False):
    comment: str
    content_hash: str
    """If given, the decision holds only for this content."""
    leave_out: list[int]
    """Positions in `content`, from 0. Those messages are never sent under their keys, and the rest go."""


class AuditEventsExportQuery(TypedDict, total=False):
    about: str
    """A subject's kind and id, such as connection:3."""
    action: str
    end: dt.date | str
    """The last day, included."""
    format: Literal["jsonl", "csv"]
    """Only csv takes the filters."""
    q: str
    """A name, a person, or words such as “schedule edited”."""
    start: dt.date | str
    """The first day, in the organization's zone."""
    when: Literal["1", "24", "168", "720"]
    """Only the last so many hours."""
    who: str
    """An actor such as user:3, or all of user, key or system."""


class AuditEventsListQuery(TypedDict, total=False):
    action: str
    actor: str
    cursor: str
    page_size: int
    since: dt.datetime | str
    subject_id: str
    subject_kind: str
    until: dt.datetime | str


class BackfillQueryRequest(TypedDict, total=False):
    start: Required[dt.datetime | str]
    end: Required[dt.datetime | str]
    """Exclusive."""
    dry_run: bool


class BacktestsListQuery(TypedDict, total=False):
    cursor: str
    page_size: int
    workflow: str


class BrandRequest(TypedDict, total=False):
    """The look of the organization's messages. A part that is left out stays as it is."""

    logo: str | None
    """A PNG, JPEG, WebP or GIF, as a data: URI or in base64. It is kept as a small PNG. Null removes it."""
    color: str
    """Such as #00aa55. Empty for the default."""
    footer: str
    """Plain text, at the end of each message."""


class BudgetRequest(TypedDict, total=False):
    """The figures are of the current period and, under `*`, of the subject that is nearest to the limit."""

    key: Required[str]
    """The name that workflows and the API use."""
    scope: Required[Literal["organization", "cost_center", "tenant", "end_user", "workflow", "schedule"]]
    subject: str | None
    """A key, a schedule's id, or * to give each one its own. None for the organization."""
    period: Required[Literal["day", "month", "total"]]
    limit_usd: Decimal | str | None
    limit_tokens: int | None


class BudgetsListQuery(TypedDict, total=False):
    cursor: str
    page_size: int
    period: Literal["day", "month", "total"]
    scope: Literal["cost_center", "end_user", "organization", "schedule", "tenant", "workflow"]


class BudgetsUsageQuery(TypedDict, total=False):
    cursor: str
    page_size: int


class BulkDecisionRequest(TypedDict, total=False):
    comment: str
    ids: Required[list[str]]


class BulkDisableRequest(TypedDict, total=False):
    reason: str
    schedules: Required[list[str]]


class BulkEnableRequest(TypedDict, total=False):
    schedules: Required[list[ReviewedRequest]]


class BulkRepinRequest(TypedDict, total=False):
    schedules: Required[list[str]]
    version: int
    """By default, the latest of each one's workflow."""
    enabled: bool
    """Sending true is the caller's own review."""


class BulkRetryRequest(TypedDict, total=False):
    runs: Required[list[str]]


class CalendarRequest(TypedDict, total=False):
    key: Required[str]
    """The name that workflows and the API use."""
    name: str
    weekend: list[Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]]
    country: str
    """A country, such as US, or a region, such as CA-ON."""
    dates: list[dt.date | str]


class CalendarsListQuery(TypedDict, total=False):
    cursor: str
    page_size: int


class ConnectLinkRequest(TypedDict, total=False):
    owner: Required[str]
    """The tenant's or end user's key."""
    expires_in: dt.timedelta | str
    """"1d" unless given; at most "30d"."""
    return_url: str
    """Where the person goes afterwards, with `connection` and `status` added to its query."""


class ConnectionRequest(TypedDict, total=False):
    key: Required[str]
    """The name that workflows and the API use."""
    kind: Required[str]
    """More kinds may be added to these: http, postgres, mysql, mcp, model, web, s3, sftp, email, slack, teams,
    webhook.
    """
    scope: Literal["internal", "tenant", "end_user"]
    config: dict[str, Any]
    """The settings of the kind. A change replaces them all. `auth` says how it signs in: `bearer`, `basic`,
    `header`, `oauth2`, `oauth2_code`, `jwt_bearer` or `none` for HTTP and MCP, and `oauth2` in place of a
    password or key for email and Azure models.
    """
    secret: str
    """Left out, it is kept, unless the address or scope changes. Empty removes it."""
    writes_need_approval: bool
    deduplicates_for: dt.timedelta | str | None
    """How long the receiver ignores a repeat of the same idempotency key."""
    allowed_recipients: list[str]
    """Addresses, or whole domains as @example.com, that a model may choose without approval."""
    allowed_workflows: list[str]
    """The keys of the workflows that may use this connection. Empty allows all."""
    max_concurrent_calls: int | None
    max_calls_per_minute: int | None
    """Calls are spread evenly, across all runs and credentials. A run waits for its turn."""


class ConnectionTestRequest(TypedDict, total=False):
    owner: str
    """For a scoped connection, the tenant or end user to try it as."""
    send: bool
    """Send a real test message."""
    to: str
    """Send a test message to this recipient."""


class ConnectionsCredentialsQuery(TypedDict, total=False):
    cursor: str
    page_size: int


class ConnectionsGrantsQuery(TypedDict, total=False):
    cursor: str
    page_size: int
    status: Literal["connected", "lapsed"]


class ConnectionsListQuery(TypedDict, total=False):
    cursor: str
    kind: str
    """More kinds may be added to these: http, postgres, mysql, mcp, model, web, s3, sftp, email, slack, teams,
    webhook.
    """
    page_size: int
    scope: Literal["end_user", "internal", "tenant"]


class ConnectionsTablesQuery(TypedDict, total=False):
    owner: str
    """For a scoped connection, the tenant or end user to ask as."""


class CostCenterRequest(TypedDict, total=False):
    key: Required[str]
    """The name that workflows and the API use."""
    name: str


class CostCentersListQuery(TypedDict, total=False):
    cursor: str
    page_size: int


class CredentialRequest(TypedDict, total=False):
    secret: Required[str]


class DecisionRequest(TypedDict, total=False):
    comment: str
    content_hash: str
    """If given, the decision holds only for this content."""


class DeliveriesListQuery(TypedDict, total=False):
    cursor: str
    local_date: dt.date | str
    """The tenant's day, for a fan-out with a local hour."""
    page_size: int
    run: str
    schedule: str
    search: str
    """Words of a recipient or a subject. It needs a role that reads content."""
    since: dt.datetime | str
    status: Literal["failed", "pending", "sending", "sent", "unknown"]
    tenant: str
    until: dt.datetime | str
    workflow: str


class DisableRequest(TypedDict, total=False):
    reason: str


class DocumentFileRequest(TypedDict, total=False):
    """A document whose content is read from a file."""

    key: Required[str]
    """The name that workflows and the API use."""
    title: str
    """By default, a new document takes the file's name."""
    content: str
    """Leave it out: the file gives it."""
    public: bool
    tenants: list[str]
    end_users: list[str]
    file: Required[Upload]
    """PDF, Word (.docx), HTML, Markdown or plain text."""
    skip_scanned_pages: bool
    """Take a PDF although some of its pages are scans."""


class DocumentRequest(TypedDict, total=False):
    key: Required[str]
    """The name that workflows and the API use."""
    title: Required[str]
    content: Required[str]
    public: bool
    tenants: list[str]
    end_users: list[str]


class DocumentsListQuery(TypedDict, total=False):
    cursor: str
    page_size: int
    public: bool


class EditRequest(TypedDict, total=False):
    content_hash: Required[str]
    """That of the approval which you read."""
    subject: str | None
    """If it is left out, it stays as it is."""
    texts: list[str]
    """All of the approval's `texts`, changed or not. They are never templates."""


class EnableRequest(TypedDict, total=False):
    revision: Required[int]
    """The revision that was reviewed."""


class EndUserRequest(TypedDict, total=False):
    key: Required[str]
    """The name that workflows and the API use."""
    name: str
    tenant: str | None
    cost_center: str | None
    attributes: dict[str, Any]


class EndUsersDeleteMemoryQuery(TypedDict, total=False):
    note: str
    """A note's key. Left out: all notes."""


class EndUsersListQuery(TypedDict, total=False):
    cost_center: str
    cursor: str
    page_size: int
    tenant: str


class EndUsersMemoryQuery(TypedDict, total=False):
    cursor: str
    page_size: int


class EventHookRequest(TypedDict, total=False):
    key: Required[str]
    """The name that workflows and the API use."""
    url: Required[str]
    secret: str
    """Signs its events. A new hook needs one."""
    events: Required[list[str]]
    """Any of run.completed, run.failed, run.cancelled, approval.requested."""
    workflows: list[str]
    """Keys. Empty for all."""


class EventHooksListQuery(TypedDict, total=False):
    cursor: str
    page_size: int


class ForgetRequest(TypedDict, total=False):
    name: str
    """Each field that is given narrows it."""
    schedule: str
    trigger: str
    """Its `id`."""
    tenant: str
    end_user: str


class HandOverRequest(TypedDict, total=False):
    to: Required[str]
    """A member with the approver role."""


class InvitationRequest(TypedDict, total=False):
    email: Required[str]
    roles: Required[list[Literal["viewer", "auditor", "author", "operator", "approver", "admin"]]]


class InvitationsListQuery(TypedDict, total=False):
    cursor: str
    page_size: int


class LanguageModelRequest(TypedDict, total=False):
    """A new model with no prices follows the provider's list prices, if they are known. Giving a price ends that."""

    key: Required[str]
    """The name that workflows and the API use."""
    connection: Required[str]
    name: Required[str]
    """The provider's name for the model, or the Azure deployment."""
    input_usd_per_million: Decimal | str | None
    output_usd_per_million: Decimal | str | None
    cache_read_usd_per_million: Decimal | str | None
    cache_write_usd_per_million: Decimal | str | None
    follows_list_prices: bool
    """Charge each request the provider's list price for its date, hour and length."""
    api: Literal["chat_completions", "responses", ""]
    """For OpenAI, Azure and compatible servers."""
    max_tokens_field: Literal["max_tokens", "max_completion_tokens", ""]
    """What the server calls it in Chat Completions."""
    takes_json_schema: bool | None
    """If not, a step's schema goes only into the instructions."""
    takes_temperature: bool | None
    """If not, a step's temperature is ignored."""
    batch_discount: Decimal | str
    """The share of the price that the provider takes off in a batch: 0.5 is half, 0.25 a quarter."""
    batch_deployment: str
    """Only on Azure: the name of this model's Global Batch or Data Zone Batch deployment."""


class MemberRequest(TypedDict, total=False):
    roles: Required[list[Literal["viewer", "auditor", "author", "operator", "approver", "admin"]]]


class MembersListQuery(TypedDict, total=False):
    cursor: str
    page_size: int


class ModelTestRequest(TypedDict, total=False):
    owner: str
    """If its connection is scoped, the tenant or end user to try it as."""


class ModelsListQuery(TypedDict, total=False):
    cursor: str
    page_size: int


class MyConversationsListQuery(TypedDict, total=False):
    cursor: str
    page_size: int
    status: Literal["cancelled", "completed", "failed", "queued", "running", "waiting"]


class MySchedulesListQuery(TypedDict, total=False):
    cursor: str
    enabled: bool
    page_size: int
    state: Literal["awaiting_review", "disabled", "enabled", "finished"]


class NewWriteOffRequest(TypedDict, total=False):
    start: dt.date | str
    """A day in the organization's zone. The 1st by default."""
    end: dt.date | str
    """The last day, included. Today by default."""
    cost_center: str
    tenant: str
    end_user: str
    workflow: str
    schedule: str
    model: str
    budget: str
    """In place of days: what it counts in this period."""
    as_of: dt.datetime | str
    """From the preview. Estimates charged since are left alone."""
    reason: Required[str]
    """Kept for good."""


class PatchedAlertChannelRequest(TypedDict, total=False):
    key: str
    """The name that workflows and the API use."""
    kind: str
    """More kinds may be added to these: email, slack, teams, webhook."""
    config: Any
    """As for a connection of the same kind."""
    to: list[str]
    """For a kind with recipients, such as email."""
    secret: str
    """As for a connection of the same kind."""
    is_default: bool
    """Except those of a schedule that names its own channels."""


class PatchedBudgetRequest(TypedDict, total=False):
    """The figures are of the current period and, under `*`, of the subject that is nearest to the limit."""

    key: str
    """The name that workflows and the API use."""
    scope: Literal["organization", "cost_center", "tenant", "end_user", "workflow", "schedule"]
    subject: str | None
    """A key, a schedule's id, or * to give each one its own. None for the organization."""
    period: Literal["day", "month", "total"]
    limit_usd: Decimal | str | None
    limit_tokens: int | None


class PatchedCalendarRequest(TypedDict, total=False):
    key: str
    """The name that workflows and the API use."""
    name: str
    weekend: list[Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]]
    country: str
    """A country, such as US, or a region, such as CA-ON."""
    dates: list[dt.date | str]


class PatchedConnectionRequest(TypedDict, total=False):
    key: str
    """The name that workflows and the API use."""
    kind: str
    """More kinds may be added to these: http, postgres, mysql, mcp, model, web, s3, sftp, email, slack, teams,
    webhook.
    """
    scope: Literal["internal", "tenant", "end_user"]
    config: dict[str, Any]
    """The settings of the kind. A change replaces them all. `auth` says how it signs in: `bearer`, `basic`,
    `header`, `oauth2`, `oauth2_code`, `jwt_bearer` or `none` for HTTP and MCP, and `oauth2` in place of a
    password or key for email and Azure models.
    """
    secret: str
    """Left out, it is kept, unless the address or scope changes. Empty removes it."""
    writes_need_approval: bool
    deduplicates_for: dt.timedelta | str | None
    """How long the receiver ignores a repeat of the same idempotency key."""
    allowed_recipients: list[str]
    """Addresses, or whole domains as @example.com, that a model may choose without approval."""
    allowed_workflows: list[str]
    """The keys of the workflows that may use this connection. Empty allows all."""
    max_concurrent_calls: int | None
    max_calls_per_minute: int | None
    """Calls are spread evenly, across all runs and credentials. A run waits for its turn."""


class PatchedCostCenterRequest(TypedDict, total=False):
    key: str
    """The name that workflows and the API use."""
    name: str


class PatchedDocumentFileRequest(TypedDict, total=False):
    """A document whose content is read from a file."""

    key: str
    """The name that workflows and the API use."""
    title: str
    """By default, a new document takes the file's name."""
    content: str
    """Leave it out: the file gives it."""
    public: bool
    tenants: list[str]
    end_users: list[str]
    file: Upload
    """PDF, Word (.docx), HTML, Markdown or plain text."""
    skip_scanned_pages: bool
    """Take a PDF although some of its pages are scans."""


class PatchedDocumentRequest(TypedDict, total=False):
    key: str
    """The name that workflows and the API use."""
    title: str
    content: str
    public: bool
    tenants: list[str]
    end_users: list[str]


class PatchedEndUserRequest(TypedDict, total=False):
    key: str
    """The name that workflows and the API use."""
    name: str
    tenant: str | None
    cost_center: str | None
    attributes: dict[str, Any]


class PatchedEventHookRequest(TypedDict, total=False):
    key: str
    """The name that workflows and the API use."""
    url: str
    secret: str
    """Signs its events. A new hook needs one."""
    events: list[str]
    """Any of run.completed, run.failed, run.cancelled, approval.requested."""
    workflows: list[str]
    """Keys. Empty for all."""


class PatchedLanguageModelRequest(TypedDict, total=False):
    """A new model with no prices follows the provider's list prices, if they are known. Giving a price ends that."""

    key: str
    """The name that workflows and the API use."""
    connection: str
    name: str
    """The provider's name for the model, or the Azure deployment."""
    input_usd_per_million: Decimal | str | None
    output_usd_per_million: Decimal | str | None
    cache_read_usd_per_million: Decimal | str | None
    cache_write_usd_per_million: Decimal | str | None
    follows_list_prices: bool
    """Charge each request the provider's list price for its date, hour and length."""
    api: Literal["chat_completions", "responses", ""]
    """For OpenAI, Azure and compatible servers."""
    max_tokens_field: Literal["max_tokens", "max_completion_tokens", ""]
    """What the server calls it in Chat Completions."""
    takes_json_schema: bool | None
    """If not, a step's schema goes only into the instructions."""
    takes_temperature: bool | None
    """If not, a step's temperature is ignored."""
    batch_discount: Decimal | str
    """The share of the price that the provider takes off in a batch: 0.5 is half, 0.25 a quarter."""
    batch_deployment: str
    """Only on Azure: the name of this model's Global Batch or Data Zone Batch deployment."""


class PatchedMemberRequest(TypedDict, total=False):
    roles: list[Literal["viewer", "auditor", "author", "operator", "approver", "admin"]]


class PatchedOrganizationRequest(TypedDict, total=False):
    name: str
    timezone: str
    """Budgets start their days and months in this zone."""
    frozen: bool
    """Defers every schedule and holds every unsent write."""
    require_second_reviewer: bool
    """Whoever last edited a schedule cannot be the one to enable it."""
    forbid_self_approval: bool
    """Whoever started a run cannot approve what it wants to send."""
    payload_retention: dt.timedelta | str
    content_retention: dt.timedelta | str
    history_retention: dt.timedelta | str | None
    """Older runs, approvals, deliveries and audit events are removed for good. Empty keeps them all."""
    allowed_origins: list[str]
    """Sites whose pages may call the API with an end user's token, such as https://app.example.com."""
    embedding_model: str | None
    """The key of the model by which documents are searched by meaning. Their text is sent to it."""
    brand: BrandRequest


class PatchedScheduleRequest(TypedDict, total=False):
    name: str
    description: str | None
    alerts: dict[str, Any] | None
    """Any of channels, mute, expected_over, deferred_after, approval_after, preflight, missing_allowed,
    empty_in_a_row. With `preflight`, such as 12h, what the schedule needs is tried from that long before each
    planned time. Left out, it is off.
    """
    key: str | None
    workflow: str
    version: int | None
    """A number pins, and null follows the latest. Left out of a new schedule, it pins the latest."""
    inputs: dict[str, Any] | None
    task: str | None
    acts_as: str | None
    tenant: str | None
    cron: str
    """A five-field cron expression, a shorthand such as @daily, or @NAME and its arguments for another timetable.
    Other timetables you can write here: @at 2027-03-02T15:00, @every 90m.
    """
    timezone: str
    starts_at: dt.datetime | str | None
    """Inclusive. @every counts from it: left out or null, it is set once, to the next whole minute."""
    ends_at: dt.datetime | str | None
    calendar: str | None
    on_day_off: Literal["skip", "previous", "next"]
    jitter: dt.timedelta | str
    catch_up: Literal["coalesce", "skip", "backfill"]
    max_window: dt.timedelta | str
    max_backfill: int
    grace: dt.timedelta | str
    stale_after: dt.timedelta | str | None
    overlap: Literal["forbid", "skip", "allow", "replace"]
    max_concurrent_runs: int
    max_failures: int
    max_daily_runs: int | None
    """Left out or null: twice the busiest day."""
    reserve_tokens: int
    daily_tokens: int | None
    """Left out or null: twice the busiest day."""
    reserve_usd: Decimal | str
    daily_usd: Decimal | str | None
    """Left out or null: twice the busiest day."""
    enabled: bool
    """Sending true is the caller's own review."""


class PatchedTenantRequest(TypedDict, total=False):
    key: str
    """The name that workflows and the API use."""
    name: str
    timezone: str
    attributes: dict[str, Any]
    archived: bool
    """Workflows that run once for each tenant leave this one out. Its history is kept."""
    listed_only: bool
    """Only a workflow that reads its own list of tenants selects this one, while it is on that list. Set for the
    tenants that such a list has added.
    """


class PatchedToolRequest(TypedDict, total=False):
    key: str
    """The name that workflows and the API use."""
    kind: str
    """More kinds may be added to these: http, sql, mcp, workflow."""
    description: str
    """What the model is told about the tool."""
    connection: str | None
    config: dict[str, Any]
    """The settings of the kind. A change replaces them all."""
    input_schema: dict[str, Any]
    """A JSON Schema for the arguments."""
    bound: dict[str, Any]
    """Arguments that templates fill in, not the model."""
    read_only: bool
    """It changes nothing, so it needs no approval."""
    writes_need_approval: bool
    owner: str
    """For a scoped MCP connection, the tenant or end user whose credential lists the server's tools."""


class PatchedTriggerRequest(TypedDict, total=False):
    """Runs a workflow for each event. It has either `webhook` and a `secret`, or `after`."""

    key: str
    name: str | None
    """By default, its key."""
    description: str | None
    workflow: str
    version: int | None
    """A number pins, and null follows the latest. Left out of a new trigger, it pins the latest."""
    webhook: TriggerWebhookRequest | None
    after: TriggerAfterRequest | None
    secret: str
    """A webhook's."""
    if_: str | None
    """An expression over `event`. An event for which it is false starts nothing."""
    once_per: str | None
    """A template. Events for which it is the same start one run."""
    inputs: dict[str, Any] | None
    """Values may be templates over `event`."""
    task: str | None
    acts_as: str | None
    """An end user's key, or a template over `event` that gives one."""
    tenant: str | None
    """A tenant's key, or a template over `event` that gives one."""
    max_concurrent_runs: int
    max_failures: int
    max_daily_runs: int | None
    """Left out or null: room for 1,000 runs, or for `max_daily_runs` if more."""
    reserve_tokens: int
    daily_tokens: int | None
    """Left out or null: room for 1,000 runs, or for `max_daily_runs` if more."""
    reserve_usd: Decimal | str
    daily_usd: Decimal | str | None
    """Left out or null: room for 1,000 runs, or for `max_daily_runs` if more."""
    enabled: bool
    """Sending true is the caller's own review."""


class PatchedWorkflowRequest(TypedDict, total=False):
    key: str
    """The name that workflows and the API use."""
    definition: str | dict[str, Any]
    """The draft, as YAML text or a JSON object. Returned as YAML."""
    archived: bool
    """It cannot run, and is listed only on request."""


class PreviewQueryRequest(TypedDict, total=False):
    cron: Required[str]
    """A five-field cron expression, a shorthand such as @daily, or @NAME and its arguments for another timetable.
    Other timetables you can write here: @at 2027-03-02T15:00, @every 90m.
    """
    timezone: str
    after: dt.datetime | str | None
    """Exclusive. By default, now."""
    count: int
    starts_at: dt.datetime | str | None
    """Inclusive. @every counts from it: left out or null, it is set once, to the next whole minute."""
    ends_at: dt.datetime | str | None
    calendar: str | None
    on_day_off: Literal["skip", "previous", "next"]
    workflow: str | None


class RehearseRequest(TypedDict, total=False):
    inputs: Any
    task: str
    acts_as: str | None
    tenant: str | None
    version: int | Literal["draft"] | None
    """The latest if left out."""
    window: WindowRequest | None
    """The last 24 hours if left out."""
    wait: dt.timedelta | str | None
    """How long to wait for the run to end."""
    stop_after: str | None
    """The id of the last step to play."""


class ResolutionRequest(TypedDict, total=False):
    resolution: Required[Literal["arrived", "send_again", "give_up"]]


class ReviewedRequest(TypedDict, total=False):
    revision: Required[int]
    """The revision that was reviewed."""
    id: Required[str]


class RevocationRequest(TypedDict, total=False):
    token: str
    """Omit it to revoke all of them."""


class RollbackRequest(TypedDict, total=False):
    version: int
    """By default, the one before the latest."""
    restore_tools: bool
    """For an admin: first give the version's tools the settings that they had in it."""


class RunsFilesQuery(TypedDict, total=False):
    cursor: str
    page_size: int


class RunsListQuery(TypedDict, total=False):
    acts_as: str
    cursor: str
    local_date: dt.date | str
    outcome: Literal[
        "approval_expired",
        "budget_denied",
        "cancelled",
        "empty",
        "error",
        "ok",
        "partial",
        "rejected",
        "replaced",
        "skipped",
    ]
    page_size: int
    parent: str
    rehearsal: bool
    schedule: str
    since: dt.datetime | str
    status: Literal["cancelled", "completed", "failed", "queued", "running", "waiting"]
    tenant: str
    trigger: str
    """The `id` of the trigger that started it."""
    until: dt.datetime | str
    workflow: str


class RunsTraceQuery(TypedDict, total=False):
    limit: int
    """The most entries. All by default."""
    offset: int
    """How many entries to pass over."""
    status: Literal["done", "skipped", "waiting", "failed"]
    step: str
    """Only this entry and those within it, as in `each/item-7`."""


class ScheduleRequest(TypedDict, total=False):
    name: Required[str]
    description: str | None
    alerts: dict[str, Any] | None
    """Any of channels, mute, expected_over, deferred_after, approval_after, preflight, missing_allowed,
    empty_in_a_row. With `preflight`, such as 12h, what the schedule needs is tried from that long before each
    planned time. Left out, it is off.
    """
    key: str | None
    workflow: Required[str]
    version: int | None
    """A number pins, and null follows the latest. Left out of a new schedule, it pins the latest."""
    inputs: dict[str, Any] | None
    task: str | None
    acts_as: str | None
    tenant: str | None
    cron: Required[str]
    """A five-field cron expression, a shorthand such as @daily, or @NAME and its arguments for another timetable.
    Other timetables you can write here: @at 2027-03-02T15:00, @every 90m.
    """
    timezone: str
    starts_at: dt.datetime | str | None
    """Inclusive. @every counts from it: left out or null, it is set once, to the next whole minute."""
    ends_at: dt.datetime | str | None
    calendar: str | None
    on_day_off: Literal["skip", "previous", "next"]
    jitter: dt.timedelta | str
    catch_up: Literal["coalesce", "skip", "backfill"]
    max_window: dt.timedelta | str
    max_backfill: int
    grace: dt.timedelta | str
    stale_after: dt.timedelta | str | None
    overlap: Literal["forbid", "skip", "allow", "replace"]
    max_concurrent_runs: int
    max_failures: int
    max_daily_runs: int | None
    """Left out or null: twice the busiest day."""
    reserve_tokens: int
    daily_tokens: int | None
    """Left out or null: twice the busiest day."""
    reserve_usd: Decimal | str
    daily_usd: Decimal | str | None
    """Left out or null: twice the busiest day."""
    enabled: bool
    """Sending true is the caller's own review."""


class SchedulesExplainQuery(TypedDict, total=False):
    at: Required[dt.datetime | str]


class SchedulesHistoryQuery(TypedDict, total=False):
    cursor: str
    outcome: Literal["enqueued", "coalesced", "skipped", "deferred", "duplicate"]
    page_size: int
    since: dt.datetime | str
    """Of `intended_at`, inclusive."""
    until: dt.datetime | str
    """Of `intended_at`, exclusive."""


class SchedulesListQuery(TypedDict, total=False):
    acts_as: str
    calendar: str
    cursor: str
    enabled: bool
    key: str
    page_size: int
    since: dt.datetime | str
    state: Literal["awaiting_review", "disabled", "enabled", "finished"]
    tenant: str
    until: dt.datetime | str
    version: int
    workflow: str


class SpendDownloadQuery(TypedDict, total=False):
    cost_center: str
    end: dt.date | str
    """The last day, included. Today by default."""
    end_user: str
    group_by: Literal["organization", "cost_center", "tenant", "end_user", "workflow", "schedule", "model", "day"]
    model: str
    schedule: str
    start: dt.date | str
    """A day in the organization's zone. The 1st by default."""
    tenant: str
    workflow: str


class SpendListQuery(TypedDict, total=False):
    cost_center: str
    cursor: str
    end: dt.date | str
    """The last day, included. Today by default."""
    end_user: str
    group_by: Literal["organization", "cost_center", "tenant", "end_user", "workflow", "schedule", "model", "day"]
    model: str
    page_size: int
    schedule: str
    start: dt.date | str
    """A day in the organization's zone. The 1st by default."""
    tenant: str
    workflow: str


class StartBacktestRequest(TypedDict, total=False):
    version: int | Literal["draft"]
    """A published version, or "draft", the default."""
    last: int
    """How many of the latest completed runs to play it over. By default 20."""
    runs: list[str]
    """In place of `last`, the very runs. A fan-out's parent stands for its children."""
    schedule: str | None
    """Only its runs. Give its id or key."""
    trigger: str | None
    """Only its runs. Give its id or key."""
    live_reads: bool
    """Make the reads that the record has no answer to."""
    max_cost_usd: Decimal | str
    """For all its cases together."""


class StartRequest(TypedDict, total=False):
    inputs: Any
    task: str
    acts_as: str | None
    tenant: str | None
    version: int | None
    window: WindowRequest | None
    """The last 24 hours if left out."""
    wait: dt.timedelta | str | None
    """How long to wait for the run to end."""


class TenantRequest(TypedDict, total=False):
    key: Required[str]
    """The name that workflows and the API use."""
    name: str
    timezone: str
    attributes: dict[str, Any]
    archived: bool
    """Workflows that run once for each tenant leave this one out. Its history is kept."""
    listed_only: bool
    """Only a workflow that reads its own list of tenants selects this one, while it is on that list. Set for the
    tenants that such a list has added.
    """


class TenantsListQuery(TypedDict, total=False):
    archived: bool
    cursor: str
    listed_only: bool
    page_size: int
    timezone: str


class TokenRequest(TypedDict, total=False):
    expires_in: dt.timedelta | str
    """"1h" unless given; at most "30d"."""


class ToolRequest(TypedDict, total=False):
    key: Required[str]
    """The name that workflows and the API use."""
    kind: Required[str]
    """More kinds may be added to these: http, sql, mcp, workflow."""
    description: str
    """What the model is told about the tool."""
    connection: str | None
    config: dict[str, Any]
    """The settings of the kind. A change replaces them all."""
    input_schema: dict[str, Any]
    """A JSON Schema for the arguments."""
    bound: dict[str, Any]
    """Arguments that templates fill in, not the model."""
    read_only: bool
    """It changes nothing, so it needs no approval."""
    writes_need_approval: bool
    owner: str
    """For a scoped MCP connection, the tenant or end user whose credential lists the server's tools."""


class ToolsGetReviewQuery(TypedDict, total=False):
    owner: str
    """For a scoped MCP connection, the tenant or end user whose credential lists the server's tools."""


class ToolsListQuery(TypedDict, total=False):
    cursor: str
    kind: str
    """More kinds may be added to these: http, sql, mcp, workflow."""
    page_size: int
    read_only: bool


class TriggerAfterRequest(TypedDict, total=False):
    """The workflow whose runs set it off as they end. A change replaces all of it."""

    workflow: Required[str]
    outcomes: list[
        Literal[
            "ok",
            "empty",
            "partial",
            "error",
            "budget_denied",
            "approval_expired",
            "rejected",
            "replaced",
            "skipped",
            "cancelled",
        ]
    ]
    """By default, `ok` and `empty`."""


class TriggerDiscardRequest(TypedDict, total=False):
    events: list[str]
    """By default, all that wait."""


class TriggerRequest(TypedDict, total=False):
    """Runs a workflow for each event. It has either `webhook` and a `secret`, or `after`."""

    key: Required[str]
    name: str | None
    """By default, its key."""
    description: str | None
    workflow: Required[str]
    version: int | None
    """A number pins, and null follows the latest. Left out of a new trigger, it pins the latest."""
    webhook: TriggerWebhookRequest | None
    after: TriggerAfterRequest | None
    secret: str
    """A webhook's."""
    if_: str | None
    """An expression over `event`. An event for which it is false starts nothing."""
    once_per: str | None
    """A template. Events for which it is the same start one run."""
    inputs: dict[str, Any] | None
    """Values may be templates over `event`."""
    task: str | None
    acts_as: str | None
    """An end user's key, or a template over `event` that gives one."""
    tenant: str | None
    """A tenant's key, or a template over `event` that gives one."""
    max_concurrent_runs: int
    max_failures: int
    max_daily_runs: int | None
    """Left out or null: room for 1,000 runs, or for `max_daily_runs` if more."""
    reserve_tokens: int
    daily_tokens: int | None
    """Left out or null: room for 1,000 runs, or for `max_daily_runs` if more."""
    reserve_usd: Decimal | str
    daily_usd: Decimal | str | None
    """Left out or null: room for 1,000 runs, or for `max_daily_runs` if more."""
    enabled: bool
    """Sending true is the caller's own review."""


class TriggerWebhookRequest(TypedDict, total=False):
    """How a request proves that its sender has the secret. A change replaces all of it."""

    verify: Required[Literal["hmac_sha256", "standard_webhooks", "bearer"]]
    header: str
    """For `hmac_sha256`, the header with the signature. By default, X-Signature."""


class TriggersEventsQuery(TypedDict, total=False):
    cursor: str
    page_size: int
    run: str
    """The run that the event started."""
    since: dt.datetime | str
    """Inclusive."""
    status: Literal["received", "waiting", "started", "filtered", "repeat", "failed", "skipped"]
    until: dt.datetime | str
    """Exclusive."""


class TriggersHistoryQuery(TypedDict, total=False):
    cursor: str
    outcome: Literal["enqueued", "deferred", "skipped", "event_failed", "replayed"]
    page_size: int
    since: dt.datetime | str
    """Inclusive."""
    until: dt.datetime | str
    """Exclusive."""


class TriggersListQuery(TypedDict, total=False):
    after: str
    """The workflow that it follows."""
    cursor: str
    enabled: bool
    page_size: int
    state: Literal["awaiting_review", "disabled", "enabled"]
    tenant: str
    workflow: str


class WindowRequest(TypedDict, total=False):
    start: Required[dt.datetime | str]
    end: Required[dt.datetime | str]


class WishRequest(TypedDict, total=False):
    sentence: Required[str]
    """What to make or change."""
    model: str
    """By default `default`, or else the first."""


class WorkflowRequest(TypedDict, total=False):
    key: Required[str]
    """The name that workflows and the API use."""
    definition: Required[str | dict[str, Any]]
    """The draft, as YAML text or a JSON object. Returned as YAML."""
    archived: bool
    """It cannot run, and is listed only on request."""


class WorkflowsListQuery(TypedDict, total=False):
    archived: bool
    cursor: str
    page_size: int


class WorkflowsVersionsQuery(TypedDict, total=False):
    archived: bool
    cursor: str
    page_size: int


class WriteOffsListQuery(TypedDict, total=False):
    cursor: str
    page_size: int


class WriteOffsPreviewQuery(TypedDict, total=False):
    budget: str
    """In place of days: what it counts in this period."""
    cost_center: str
    end: dt.date | str
    """The last day, included. Today by default."""
    end_user: str
    model: str
    schedule: str
    start: dt.date | str
    """A day in the organization's zone. The 1st by default."""
    tenant: str
    workflow: str
