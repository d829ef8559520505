"""What the API answers. Written by `python sdk/generate.py`: do not edit."""

from __future__ import annotations

import datetime as dt
from decimal import Decimal
from typing import Any, Literal

from synapse_sdk.reading import Model


class Alert(Model):
    id: str
    kind: str
    """More kinds may be added to these: run_failed, steps_failed, schedule_disabled, schedule_set_aside,
    schedule_stopped, trigger_event_failed, trigger_stopped, trigger_held_back, runs_missing, preflight_failed,
    tenant_missed, clock_silent, queue_stalled, connection_paused, grant_lapsed, event_hook_failing,
    embedding_stuck, deferred_too_long, empty_despite_activity, empty_in_a_row, delivery_unknown,
    approval_requested, approval_waiting, budget_warning, budget_exhausted.
    """
    status: Literal["open", "resolved"] | str
    summary: str
    url: str
    """The admin page where one deals with it."""
    schedule: str | None
    run: str | None
    tenant: str | None
    channels: list[str]
    raised_at: dt.datetime
    resolved_at: dt.datetime | None
    title: str
    state: str
    """Open, or how it ended: open, fixed, approved, rejected, expired, withdrawn, arrived, sending_again, not_sent,
    new_period, superseded, lapsed, unwatched, ended.
    """
    ending_summary: str | None
    """How it ended, in words."""
    reach: Reach
    """Whether its messages got through."""


class AlertChannel(Model):
    key: str
    """The name that workflows and the API use."""
    kind: str
    """More kinds may be added to these: email, slack, teams, webhook."""
    config: Any
    """As for a connection of the same kind."""
    to: list[str]
    """For a kind with recipients, such as email."""
    has_secret: bool
    is_default: bool
    """Except those of a schedule that names its own channels."""


class AlertMessage(Model):
    channel: str
    """Its key. An approver emailed without a channel has installation:mail, or connection: and its key."""
    to: str
    """Empty if its channel has no recipients."""
    about: str
    """The start or end of an alert, or a test."""
    fate: str
    """One of sent, waiting, retrying, failed, dropped."""
    at: dt.datetime | None
    """Of the latest attempt."""
    error: str


class ApiKey(Model):
    id: int
    name: str
    roles: list[Literal["viewer", "auditor", "author", "operator", "approver", "admin"] | str]
    prefix: str
    made_by: str
    created_at: dt.datetime
    expires_at: dt.datetime | None
    revoked_at: dt.datetime | None
    workflows: list[str] | None
    """The keys of the only workflows that it reaches. Null for all. Not for an admin's key."""


class Applied(Model):
    applied: bool
    """False for a dry run."""
    changes: list[AppliedChange]
    unchanged: int
    notes: list[str]
    diff: str
    """As `synapse apply` prints it."""


class AppliedChange(Model):
    action: str
    """`created`, `changed` or `deleted`."""
    kind: str
    key: str


class Approval(Model):
    id: str
    run: str
    workflow: str
    tenant: str | None
    step: str
    status: Literal["pending", "approved", "rejected", "expired", "cancelled"] | str
    connection: str | None
    content: Any
    content_hash: str
    approvers: list[str]
    created_at: dt.datetime
    expires_at: dt.datetime
    decided_by: str | None
    decided_at: dt.datetime | None
    comment: str
    address: str
    standing: RecordStanding
    in_turn: bool
    """It is in a loop's body, so a rejection ends only its item's turn."""
    item: str
    """In a loop, the item that it is about."""
    left_out: list[int]
    """The positions in `content`, from 0, of the messages that the approver left out."""
    editable: bool
    """Its step lets whoever may approve it edit it while it is pending."""
    subject: str | None
    """With `editable`, the subject, if the channel sends one."""
    texts: list[str] | None
    """With `editable`, the text of each `markdown` block that is shown, or else the body."""
    edits: int
    """How many edits its content has had, including those of earlier requests."""
    edited_by: str | None
    replaces: str | None
    """The approval that was edited to make this one."""
    replaced_by: str | None
    """The approval that an edit of this one made."""


class AuditEvent(Model):
    id: int
    at: dt.datetime
    action: str
    actor: str
    subject_kind: str
    subject_id: str
    planned_at: dt.datetime | None
    data: Any


class Backfill(Model):
    count: int
    first: dt.datetime | None
    last: dt.datetime | None
    reserved_tokens: int
    reserved_usd: Decimal
    spare_runs_today: int
    has_quota: bool
    warnings: list[str]
    """Of windows that another run covers."""
    dry_run: bool


class Backtest(Model):
    id: str
    workflow: str
    version: int
    """0 for a draft."""
    status: str
    """`queued`, `running`, `completed` or `cancelled`."""
    schedule: str | None
    trigger: str | None
    live_reads: bool
    max_cost_usd: Decimal
    cost_usd: Decimal
    """What it has paid, for the requests that differed."""
    counts: dict[str, int]
    """How many cases have each result."""
    created_at: dt.datetime
    finished_at: dt.datetime | None
    cases: list[BacktestCase]
    """Newest first."""


class BacktestCase(Model):
    run: str
    """The past run."""
    result: Literal["changed", "failed", "needs_live_read", "same"] | str | None
    """Null until it ends, or if cancelled."""
    differences: list[str]
    """Of `writes`, `order`, `key`, `approval`, `not_sent`, `output`, `outcome`, `notes`, `tenants`."""
    error: str | None
    error_code: str | None
    played_as: str
    """The run that played it again, which has a trace."""
    paid_usd: Decimal
    before: BacktestSide
    after: BacktestSide


class BacktestSide(Model):
    writes: list[BacktestWrite] | None
    write_count: int | None
    output: Any
    cost_usd: Decimal
    """For `after`, what a real run would have cost."""


class BacktestStarted(Model):
    id: str


class BacktestWrite(Model):
    step: str
    connection: str
    to: str
    content: Any
    """As the workflow wrote it, before any edit."""
    fate: str
    """One of `sent`, `already_sent`, `left_out`, `rejected`, `not_sent`."""
    edited: bool
    """An approver edited it before it went out."""


class Brand(Model):
    """The look of the organization's messages. A part that is left out stays as it is."""

    logo: str | None
    """A PNG, JPEG, WebP or GIF, as a data: URI or in base64. It is kept as a small PNG. Null removes it."""
    color: str
    """Such as #00aa55. Empty for the default."""
    footer: str
    """Plain text, at the end of each message."""


class Budget(Model):
    """The figures are of the current period and, under `*`, of the subject that is nearest to the limit."""

    key: str
    """The name that workflows and the API use."""
    scope: Literal["organization", "cost_center", "tenant", "end_user", "workflow", "schedule"] | str
    subject: str | None
    """A key, a schedule's id, or * to give each one its own. None for the organization."""
    period: Literal["day", "month", "total"] | str
    limit_usd: Decimal | None
    limit_tokens: int | None
    spent_usd: Decimal
    reserved_usd: Decimal
    spent_tokens: int
    reserved_tokens: int
    used_up: bool
    """It is spent, or has denied a request this period."""
    state: str
    """One of ok, nearly_spent, denied, spent."""


class BudgetRisk(Model):
    budget: str
    scope: str
    could_run_out_on: dt.date
    """A day in the organization's zone."""
    message: str


class BulkResult(Model):
    decided: list[str]
    refused: dict[str, str]
    """Why not, by id."""


class BulkRetryResult(Model):
    results: list[RetryResult]


class Calendar(Model):
    key: str
    """The name that workflows and the API use."""
    name: str
    weekend: list[Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"] | str]
    country: str
    """A country, such as US, or a region, such as CA-ON."""
    dates: list[dt.date]


class ChangedSchedules(Model):
    results: list[Schedule]


class ChannelTest(Model):
    detail: str


class Check(Model):
    faults: list[Fault]
    warnings: list[Fault]
    """What does not stop publishing, but may not be meant, such as a schedule that stops. Left out if there is
    none.
    """


class ConnectLink(Model):
    url: str
    """Shown this once."""
    expires_at: dt.datetime


class Connection(Model):
    key: str
    """The name that workflows and the API use."""
    kind: str
    """More kinds may be added to these: http, postgres, mysql, mcp, model, web, s3, sftp, email, slack, teams,
    webhook.
    """
    scope: Literal["internal", "tenant", "end_user"] | str
    config: dict[str, Any]
    """The settings of the kind. A change replaces them all. `auth` says how it signs in: `bearer`, `basic`,
    `header`, `oauth2`, `oauth2_code`, `jwt_bearer` or `none` for HTTP and MCP, and `oauth2` in place of a
    password or key for email and Azure models.
    """
    has_secret: bool
    writes_need_approval: bool
    deduplicates_for: str | None
    """How long the receiver ignores a repeat of the same idempotency key."""
    allowed_recipients: list[str]
    """Addresses, or whole domains as @example.com, that a model may choose without approval."""
    allowed_workflows: list[str]
    """The keys of the workflows that may use this connection. Empty allows all."""
    max_concurrent_calls: int | None
    max_calls_per_minute: int | None
    """Calls are spread evenly, across all runs and credentials. A run waits for its turn."""
    revision: int
    pause: Pause | None
    grant: Grant | None
    redirect_url: str | None
    """With `auth: oauth2_code`, the address to register with the service."""


class Conversation(Model):
    id: str
    workflow: str
    schedule: str | None
    status: Literal["queued", "running", "waiting", "completed", "failed", "cancelled"] | str
    created_at: dt.datetime
    finished_at: dt.datetime | None
    messages: list[ConversationMessage]


class ConversationMessage(Model):
    role: Literal["user", "assistant"] | str
    content: Any


class CostCenter(Model):
    key: str
    """The name that workflows and the API use."""
    name: str


class Credential(Model):
    tenant: str | None
    end_user: str | None


class Delivery(Model):
    id: str
    run: str
    workflow: str
    tenant: str | None
    local_date: dt.date | None
    step: str
    key: str
    status: Literal["pending", "sending", "sent", "failed", "unknown"] | str
    connection: str
    to: str
    content: Any
    content_hash: str
    approval: str | None
    """Null if approval was waived."""
    approved_by: str | None
    approved_at: dt.datetime | None
    sends: int
    error: str
    created_at: dt.datetime
    deadline: dt.datetime | None
    sent_at: dt.datetime | None
    given_up_at: dt.datetime | None
    """When a person said that it should not be sent. While this is set, no run sends it."""
    subject: str
    address: str
    standing: RecordStanding
    not_before: dt.datetime | None
    left_out: bool
    """An approver left it out, at `given_up_at`. It is never sent."""


class DiffLine(Model):
    change: str
    """same, removed, added, or gap for lines left out."""
    text: str
    old_number: int | None
    new_number: int | None


class Document(Model):
    key: str
    """The name that workflows and the API use."""
    title: str
    content: str
    public: bool
    tenants: list[str]
    end_users: list[str]


class EmbeddingProgress(Model):
    state: Literal["off", "unavailable", "preparing", "stuck", "ready"] | str
    detail: str
    """The same in words, with the reason if it is stuck or unavailable."""
    passages: int
    embedded: int
    """How many can be found by meaning."""
    refused: int
    """How many the model refused. Only their words find them."""


class EndUser(Model):
    key: str
    """The name that workflows and the API use."""
    name: str
    tenant: str | None
    cost_center: str | None
    attributes: dict[str, Any]
    erased_at: dt.datetime | None


class EstimatesOfModel(Model):
    model: str
    requests: int
    tokens: int
    usd: Decimal
    first_at: dt.datetime
    last_at: dt.datetime


class EventHook(Model):
    key: str
    """The name that workflows and the API use."""
    url: str
    has_secret: bool
    events: list[str]
    """Any of run.completed, run.failed, run.cancelled, approval.requested."""
    workflows: list[str]
    """Keys. Empty for all."""


class EventHookStanding(Model):
    waiting: int
    """Events that the address has not taken yet."""
    error: str | None
    """Why the oldest of them that was tried failed."""
    last_sent_at: dt.datetime | None
    last_given_up_at: dt.datetime | None


class EventHookTest(Model):
    detail: str


class Explanation(Model):
    outcome: str
    reason: str
    sentence: str
    run: str | None


class Fault(Model):
    line: int | None
    message: str


class File(Model):
    name: str
    type: str
    size: int
    sha256: str


class Finding(Model):
    ok: bool
    """Nothing failed. `verdict` says whether that shows that a run would work."""
    verdict: Literal["works", "unproven", "fails"] | str
    code: str
    detail: str


class Forecast(Model):
    start: dt.datetime
    end: dt.datetime
    planned_times: int
    """Without days off."""
    runs: int
    """As many of the planned times as the daily limits admit."""
    child_runs: int
    tenants_known: bool
    """False until a fan-out's `from` has been read. Children and their cost are then not counted."""
    tenants_listed_at: dt.datetime | None
    """When the `from` that the counts go by was read."""
    reserved_tokens: int
    """At admission."""
    reserved_usd: Decimal
    """At admission. Not money spent."""
    run_ceiling_usd: Decimal
    """For one run, or one child of a run that fans out."""
    cost_ceiling_usd: Decimal
    expected_usd: Decimal | None
    """At the mean cost of the workflow's recent runs."""
    batch_saving_usd: Decimal | None
    """How much less expected_usd is for batches. Null if no step waits for one."""
    budgets: list[BudgetRisk]
    """Those that could run out."""
    warnings: list[str]


class Forgotten(Model):
    items: int


class Grant(Model):
    owner: str | None
    """The tenant's or end user's key. Null if it is shared."""
    status: Literal["connected", "lapsed", "not_connected"] | str
    connected_at: dt.datetime | None
    lapsed_at: dt.datetime | None
    scopes: list[str]
    missing_scopes: list[str]
    """Those of the connection that were not confirmed."""
    can_refresh: bool
    """The service gave a refresh token."""


class HistoryRow(Model):
    outcome: Literal["enqueued", "coalesced", "skipped", "deferred", "duplicate"] | str
    reason: str
    """on_time, late, backfill, backfill_requested, day_off, stale, missed, beyond_max_window, max_backfill,
    disabled, days_off_changed, overlap, frozen, replacing, failure_pause, max_concurrent_runs, max_daily_runs,
    daily_tokens, daily_usd, quota_kept_for_today, already_ran
    """
    intended_at: dt.datetime
    through: dt.datetime
    count: int
    local_time: str
    timezone: str
    utc_offset: str
    tzdata_version: str
    recorded_at: dt.datetime
    catch_up: str
    overlap: str
    cursor_before: dt.datetime | None
    cursor_after: dt.datetime | None
    run: str | None
    blocked_by: str | None


class Invitation(Model):
    email: str
    roles: list[Literal["viewer", "auditor", "author", "operator", "approver", "admin"] | str]
    expires_at: dt.datetime


class LanguageModel(Model):
    """A new model with no prices follows the provider's list prices, if they are known. Giving a price ends that."""

    key: str
    """The name that workflows and the API use."""
    connection: str
    name: str
    """The provider's name for the model, or the Azure deployment."""
    input_usd_per_million: Decimal | None
    output_usd_per_million: Decimal | None
    cache_read_usd_per_million: Decimal | None
    cache_write_usd_per_million: Decimal | None
    follows_list_prices: bool
    """Charge each request the provider's list price for its date, hour and length."""
    api: Literal["chat_completions", "responses", ""] | str
    """For OpenAI, Azure and compatible servers."""
    max_tokens_field: Literal["max_tokens", "max_completion_tokens", ""] | str
    """What the server calls it in Chat Completions."""
    takes_json_schema: bool | None
    """If not, a step's schema goes only into the instructions."""
    takes_temperature: bool | None
    """If not, a step's temperature is ignored."""
    batch_discount: Decimal
    """The share of the price that the provider takes off in a batch: 0.5 is half, 0.25 a quarter."""
    batch_deployment: str
    """Only on Azure: the name of this model's Global Batch or Data Zone Batch deployment."""


class ListedBacktest(Model):
    id: str
    workflow: str
    version: int
    """0 for a draft."""
    status: str
    """`queued`, `running`, `completed` or `cancelled`."""
    schedule: str | None
    trigger: str | None
    live_reads: bool
    max_cost_usd: Decimal
    cost_usd: Decimal
    """What it has paid, for the requests that differed."""
    counts: dict[str, int]
    """How many cases have each result."""
    created_at: dt.datetime
    finished_at: dt.datetime | None


class Member(Model):
    email: str
    name: str
    roles: list[Literal["viewer", "auditor", "author", "operator", "approver", "admin"] | str]


class MySchedule(Model):
    id: str
    name: str
    description: str
    workflow: str
    cron: str
    timezone: str
    enabled: bool
    state: Literal["awaiting_review", "enabled", "disabled", "finished"] | str
    next_run_at: dt.datetime | None


class NewApiKey(Model):
    id: int
    name: str
    roles: list[Literal["viewer", "auditor", "author", "operator", "approver", "admin"] | str]
    prefix: str
    made_by: str
    created_at: dt.datetime
    expires_at: dt.datetime | None
    revoked_at: dt.datetime | None
    workflows: list[str] | None
    """The keys of the only workflows that it reaches. Null for all. Not for an admin's key."""
    api_key: str
    """Shown this once."""


class NewInvitation(Model):
    email: str
    roles: list[Literal["viewer", "auditor", "author", "operator", "approver", "admin"] | str]
    expires_at: dt.datetime
    url: str | None
    """To pass on; null if it went by email."""


class NewerVersion(Model):
    version: int | None
    latest_version: int
    diff: list[DiffLine]


class Note(Model):
    key: str
    value: str
    updated_at: dt.datetime


class Offer(Model):
    changed: bool
    description: str
    input_schema: dict[str, Any]
    fingerprint: str


class Organization(Model):
    key: str
    name: str
    timezone: str
    """Budgets start their days and months in this zone."""
    frozen: bool
    """Defers every schedule and holds every unsent write."""
    require_second_reviewer: bool
    """Whoever last edited a schedule cannot be the one to enable it."""
    forbid_self_approval: bool
    """Whoever started a run cannot approve what it wants to send."""
    payload_retention: str
    content_retention: str
    history_retention: str | None
    """Older runs, approvals, deliveries and audit events are removed for good. Empty keeps them all."""
    allowed_origins: list[str]
    """Sites whose pages may call the API with an end user's token, such as https://app.example.com."""
    embedding_model: str | None
    """The key of the model by which documents are searched by meaning. Their text is sent to it."""
    embedding_warning: str | None
    """Why the database cannot use that model, so that documents are searched by words alone."""
    brand: Brand


class Pause(Model):
    since: dt.datetime
    cause: Literal["down", "failing", "throttled"] | str
    what: str
    """Which calls are paused, in words, such as "all calls"."""
    runs_waiting: int
    """The runs in its line. A few more may be waiting."""
    next_try_at: dt.datetime | None
    """Null when a call is trying it now, or the next one may."""
    error: str
    """Of the latest refusal."""
    error_code: str
    sentence: str


class Preflight(Model):
    state: Literal["off", "not_tried", "waiting", "failed", "no_fault"] | str
    sentence: str
    checked_at: dt.datetime | None
    planned_at: dt.datetime | None
    """The planned time that it was checked for."""
    next_at: dt.datetime | None
    """When it is next checked."""
    results: list[PreflightResult]


class PreflightResult(Model):
    kind: str
    """workflow, connection, tool, model or budget."""
    title: str
    state: Literal["failed", "waiting", "unproven", "passed"] | str
    """Only `passed` says that something was proved."""
    summary: str
    detail: str | None
    """The test's own words, for those who may read content."""
    tried_at: dt.datetime | None
    """When the service was called. Of many calls, the oldest."""


class Preview(Model):
    description: str
    warnings: list[str]
    times: list[PreviewTime]


class PreviewTime(Model):
    utc: dt.datetime
    local: dt.datetime


class Proposal(Model):
    definition: str
    """YAML. To keep it, save it as the draft."""
    faults: list[str]
    """What would keep it from being published."""
    notes: list[str]
    requests: int
    cost_usd: str


class Published(Model):
    version: int
    warnings: list[Fault]
    """What does not stop publishing, but may not be meant, such as a schedule that stops. Left out if there is
    none.
    """


class Reach(Model):
    state: str
    """One of sent, waiting, partly_failed, failed, none."""
    messages: list[AlertMessage]
    """Not for viewers."""


class RecordStanding(Model):
    label: str
    """A few words, such as "All 9 failed". They may change."""
    tone: str
    """good, info, plain, warn or bad."""
    sentence: str


class Remembered(Model):
    name: str
    memories: int
    """One for each schedule or trigger, tenant and end user."""
    seen: int
    unfinished: int
    """Items that a run is working on, or that may be offered again."""


class RetryResult(Model):
    id: str
    retried: bool
    code: str | None
    """Why it was refused, such as `overlap` or `not_failed`."""
    detail: str | None
    """The refusal in words, or what a fan-out left out."""


class Revocation(Model):
    revoked: int


class Run(Model):
    id: str
    status: Literal["queued", "running", "waiting", "completed", "failed", "cancelled"] | str
    waiting_for: (
        Literal["approval", "retry", "children", "delivery", "freeze", "earlier_run", "budget", "connection"]
        | str
        | None
    )
    outcome: (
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
        | str
        | None
    )
    error: str | None
    error_code: str | None
    workflow: str
    version: int
    """0 for a rehearsal of a draft."""
    schedule: str | None
    parent: str | None
    tenant: str | None
    acts_as: str | None
    triggered_by: str
    rehearsal: bool
    intended_at: dt.datetime | None
    local_date: dt.date | None
    window: Window
    created_at: dt.datetime
    started_at: dt.datetime | None
    finished_at: dt.datetime | None
    cost_usd: Decimal
    inputs: Any
    task: str | None
    output: Any
    standing: RecordStanding
    waiting_detail: str | None
    """While it is waiting, what for, in words. Null where `waiting_for` says it all."""
    stop_after: str | None
    """The last step that a rehearsal plays, if not all."""


class Schedule(Model):
    id: str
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
    starts_at: dt.datetime | None
    """Inclusive. @every counts from it: left out or null, it is set once, to the next whole minute."""
    ends_at: dt.datetime | None
    calendar: str | None
    on_day_off: Literal["skip", "previous", "next"] | str
    jitter: str
    catch_up: Literal["coalesce", "skip", "backfill"] | str
    max_window: str
    max_backfill: int
    grace: str
    stale_after: str | None
    overlap: Literal["forbid", "skip", "allow", "replace"] | str
    max_concurrent_runs: int
    max_failures: int
    max_daily_runs: int | None
    """Left out or null: twice the busiest day."""
    reserve_tokens: int
    daily_tokens: int | None
    """Left out or null: twice the busiest day."""
    reserve_usd: Decimal
    daily_usd: Decimal | None
    """Left out or null: twice the busiest day."""
    enabled: bool
    """Sending true is the caller's own review."""
    state: Literal["awaiting_review", "enabled", "disabled", "finished"] | str
    revision: int
    latest_version: int
    next_run_at: dt.datetime | None
    consecutive_failures: int
    disabled_reason: str
    paused_until: dt.datetime | None
    deferred_reason: str
    set_aside_error: str
    warnings: list[str]


class Seen(Model):
    names: list[Remembered]


class Spend(Model):
    key: str | None
    """Null for spend that has no subject of this kind."""
    requests: int
    input_tokens: int
    output_tokens: int
    spent_usd: Decimal
    estimated_usd: Decimal
    """The part of spent_usd that no provider confirmed."""
    written_off_usd: Decimal
    """Estimates that an admin wrote off. No part of spent_usd."""
    saved_by_batches_usd: Decimal
    """What batches took off the full price, less what was paid for in a batch and then asked live too."""
    admitted_runs: int | None
    """Only by schedule, as are the next two."""
    admission_tokens: int | None
    admission_usd: Decimal | None
    """What its runs reserved at admission. Not money spent."""


class Standing(Model):
    spent_usd: Decimal
    reserved_usd: Decimal
    spent_tokens: int
    reserved_tokens: int
    used_up: bool
    """It is spent, or has denied a request this period."""
    state: str
    """One of ok, nearly_spent, denied, spent."""
    subject: str


class Table(Model):
    schema: str
    """In MySQL, the database."""
    name: str
    columns: list[TableColumn]


class TableColumn(Model):
    name: str
    type: str
    """In the database's own words."""


class Tables(Model):
    tables: list[Table]
    truncated: bool
    """There are more tables than these."""


class Tenant(Model):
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


class Token(Model):
    token: str
    """Shown this once."""
    expires_at: dt.datetime


class Tool(Model):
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


class Trace(Model):
    run: str
    steps: list[TraceEntry]


class TraceEntry(Model):
    name: str
    kind: str
    status: Literal["done", "skipped", "waiting", "failed"] | str
    input: Any
    output: Any
    details: Any
    error: str
    failures: int
    started_at: dt.datetime
    finished_at: dt.datetime | None


class Trigger(Model):
    """Runs a workflow for each event. It has either `webhook` and a `secret`, or `after`."""

    id: str
    key: str
    name: str | None
    """By default, its key."""
    description: str | None
    workflow: str
    version: int | None
    """A number pins, and null follows the latest. Left out of a new trigger, it pins the latest."""
    webhook: TriggerWebhook | None
    after: TriggerAfter | None
    has_secret: bool
    url: str | None
    """Where a webhook's sender posts."""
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
    reserve_usd: Decimal
    daily_usd: Decimal | None
    """Left out or null: room for 1,000 runs, or for `max_daily_runs` if more."""
    enabled: bool
    """Sending true is the caller's own review."""
    state: Literal["awaiting_review", "enabled", "disabled"] | str
    revision: int
    latest_version: int
    consecutive_failures: int
    disabled_reason: str
    deferred_reason: str
    set_aside_error: str
    warnings: list[str]


class TriggerAfter(Model):
    """The workflow whose runs set it off as they end. A change replaces all of it."""

    workflow: str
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
        | str
    ]
    """By default, `ok` and `empty`."""


class TriggerDiscarded(Model):
    count: int


class TriggerEvent(Model):
    """Something that a trigger was told, and what became of it."""

    id: str
    status: Literal["received", "waiting", "started", "filtered", "repeat", "failed", "skipped"] | str
    reason: (
        Literal[
            "template_failed",
            "invalid_inputs",
            "unknown_identity",
            "disabled",
            "discarded",
            "source_changed",
            "deleted",
            "erased",
        ]
        | str
        | None
    )
    """If failed or skipped."""
    sentence: str
    error: str | None
    """Why it could not start a run."""
    received_at: dt.datetime
    settled_at: dt.datetime | None
    run: str | None
    after_run: str | None
    """The run whose end it is."""
    repeat_of: str | None
    replay_of: str | None
    has_content: bool
    """False once it has been removed. It then cannot be replayed."""


class TriggerEventDetail(Model):
    """An event with its content."""

    id: str
    status: Literal["received", "waiting", "started", "filtered", "repeat", "failed", "skipped"] | str
    reason: (
        Literal[
            "template_failed",
            "invalid_inputs",
            "unknown_identity",
            "disabled",
            "discarded",
            "source_changed",
            "deleted",
            "erased",
        ]
        | str
        | None
    )
    """If failed or skipped."""
    sentence: str
    error: str | None
    """Why it could not start a run."""
    received_at: dt.datetime
    settled_at: dt.datetime | None
    run: str | None
    after_run: str | None
    """The run whose end it is."""
    repeat_of: str | None
    replay_of: str | None
    has_content: bool
    """False once it has been removed. It then cannot be replayed."""
    payload: dict[str, Any] | None
    """A webhook's `event`, with its `body`, or how a run ended."""


class TriggerHistoryRow(Model):
    outcome: Literal["enqueued", "deferred", "skipped", "event_failed", "replayed"] | str
    reason: str | None
    count: int
    """Of events, where several were skipped together."""
    event: str | None
    run: str | None
    recorded_at: dt.datetime


class TriggerObstacle(Model):
    code: str
    """Such as `admin_required`, `second_reviewer_required` or `needs_editing`."""
    detail: str


class TriggerReview(Model):
    revision: int
    """To send to `enable/`."""
    version: int
    """The version that would run now."""
    set_off_by: list[str]
    """Who can start its runs, and what they choose."""
    writes: list[TriggerWrite]
    changed: list[str]
    """The fields that have changed since it was last enabled."""
    reviewed_version: int | None
    """The one last enabled, if another."""
    added: str
    """In words, what `version` reaches that `reviewed_version` did not."""
    waiting_events: int
    """They go ahead when it is enabled."""
    warnings: list[str]
    """What is allowed, and may not be what was meant."""
    obstacle: TriggerObstacle | None
    """Why the caller could not enable it now."""


class TriggerWebhook(Model):
    """How a request proves that its sender has the secret. A change replaces all of it."""

    verify: Literal["hmac_sha256", "standard_webhooks", "bearer"] | str
    header: str
    """For `hmac_sha256`, the header with the signature. By default, X-Signature."""


class TriggerWrite(Model):
    step: str
    what: str
    where: str
    needs_approval: bool | None
    """Null if the step's plug-in is missing."""


class Version(Model):
    version: int
    source: str
    definition: Any
    scope: Literal["internal", "tenant", "end_user"] | str
    fans_out: bool
    footprint: dict[str, list[str]]
    published_at: dt.datetime
    published_by: str


class Window(Model):
    start: dt.datetime
    end: dt.datetime


class Workflow(Model):
    key: str
    """The name that workflows and the API use."""
    definition: str | dict[str, Any]
    """The draft, as YAML text or a JSON object. Returned as YAML."""
    latest_version: int | None
    has_unpublished_changes: bool
    archived: bool
    """It cannot run, and is listed only on request."""


class WriteOff(Model):
    id: int
    at: dt.datetime
    by: str
    """As the audit trail names them."""
    reason: str
    requests: int
    tokens: int
    usd: Decimal


class WriteOffPreview(Model):
    as_of: dt.datetime
    lines: list[EstimatesOfModel]
