"""What `workflows` adds to Synapse. `plugins.App` says what each declaration means."""

from importlib import import_module

from synapse import plugins


class WorkflowsConfig(plugins.App):
    name = "workflows"
    built_in = True

    connections = {
        "http": "workflows.connections.http.kind.Http",
        "postgres": "workflows.connections.postgres.kind.Postgres",
        "mysql": "workflows.connections.mysql.kind.MySql",
        "mcp": "workflows.connections.mcp.kind.Mcp",
        "model": "workflows.connections.model.kind.ModelProvider",
        "web": "workflows.connections.web.kind.Web",
        "s3": "workflows.connections.s3.kind.S3",
        "sftp": "workflows.connections.sftp.kind.Sftp",
    }
    steps = {
        "set": "workflows.steps.set.SetStep",
        "http": "workflows.steps.http.HttpStep",
        "sql": "workflows.steps.sql.SqlStep",
        "tool": "workflows.steps.tool.ToolStep",
        "model": "workflows.steps.model.ModelStep",
        "agent": "workflows.steps.agent.AgentStep",
        "wait": "workflows.steps.wait.WaitStep",
        "check": "workflows.steps.check.CheckStep",
        "files": "workflows.steps.files.FilesStep",
        "extract": "workflows.steps.extract.ExtractStep",
        "code": "workflows.steps.code.CodeStep",
        "unseen": "workflows.steps.unseen.UnseenStep",
        "deliver": "workflows.steps.deliver.DeliverStep",
    }

    watchdog_first = ["workflows.writes.deliveries.mark_overdue"]
    watchdog_checks = [
        "workflows.watch.endings.run_failed",
        "workflows.watch.endings.steps_failed",
        "workflows.watch.endings.tenant_missed",
        "workflows.watch.endings.empty_despite_activity",
        "workflows.watch.endings.empty_in_a_row",
        "workflows.watch.pauses.connection_paused",
        "workflows.watch.lapses.grant_lapsed",
        "workflows.watch.hooks.failing",
        "workflows.watch.embedding.stuck",
        "workflows.watch.waits.queue_stalled",
        "workflows.watch.waits.delivery_unknown",
        "workflows.watch.waits.approval_requested",
        "workflows.watch.waits.approval_waiting",
    ]
    watchdog_chores = [
        "workflows.runs.erasure.finish",
        "workflows.runs.retention.purge_runs",
        "workflows.backtests.retention.purge_copies",
        "workflows.backtests.identities.remove_expired",
        "workflows.authoring.tried_drafts.remove_expired",
        "workflows.runs.retention.purge_deliveries",
        "workflows.runs.retention.purge_approvals",
        "workflows.batches.results.sweep",
        "workflows.content.store.remove_unheld",
        "workflows.seen.settling.settle_ended",
        "workflows.seen.forgetting.forget_old",
        "workflows.writes.drafts.sweep",
        "workflows.hooks.posting.give_up_old",
        "workflows.connections.consent.links.delete_expired",
        "workflows.meaning.background.remove_unused",
        "workflows.meaning.background.embed_due",
    ]
    metrics = ["workflows.metrics.collect"]
    manifests = ["workflows.manifests"]
    manifests_position = 30
    api_urls = "workflows.api.urls"
    public_urls = "workflows.admin.connecting"
    deletion_blockers = [
        "workflows.authoring.in_use.versions_needing",
        "workflows.meaning.choosing.organization_using",
        "workflows.hooks.editing.hooks_naming",
    ]
    budget_subjects = {"workflow": "workflows.Workflow"}
    provides = {
        "approval_requests": "workflows.watch.asking.Requests",
        "embedding_models": "workflows.meaning.choosing.Models",
        "left_without_member": "workflows.writes.approvers.left_without",
        "workflow_keys": "workflows.authoring.catalog.workflow_keys",
    }
    pages = {
        "workflows.Approval": plugins.Page(
            "Approvals",
            "approval",
            when_empty="A run asks here before it sends or changes anything.",
            position=20,
            badge="workflows.admin.sidebar.approvals_badge",
            manual="approvals",
        ),
        "workflows.Run": plugins.Page(
            "Runs",
            "play_circle",
            when_empty="Enable a schedule, or press Run on a workflow's page.",
            position=40,
            manual="runs",
        ),
        "workflows.Delivery": plugins.Page(
            "Deliveries",
            "send",
            when_empty="Whatever a run sends is kept here, with who approved it.",
            position=50,
            manual="approvals#deliveries",
        ),
        "workflows.Workflow": plugins.Page(
            "Workflows",
            "account_tree",
            when_empty="A workflow says what to read, ask and send. Begin with one of the starters.",
            section="Build",
            position=10,
            manual="workflows",
        ),
        "workflows.Backtest": plugins.Page(
            "Backtests",
            "history",
            when_empty="A backtest plays a draft over past runs. Start one from a workflow's page.",
            section="Build",
            position=15,
            manual="trying-a-change#backtests",
        ),
        "workflows.Connection": plugins.Page(
            "Connections",
            "cable",
            when_empty="Connect a database, an API, a mail server or a model provider for workflows to use.",
            section="Build",
            position=20,
            manual="connections",
        ),
        "workflows.LanguageModel": plugins.Page(
            "Models",
            "neurology",
            when_empty="Add a model provider under Connections, then name one of its models here.",
            section="Build",
            position=30,
            manual="models",
        ),
        "workflows.Tool": plugins.Page(
            "Tools",
            "build",
            when_empty="A tool is a call or a query that an agent may decide to make.",
            section="Build",
            position=40,
            manual="agents#registering-a-tool",
        ),
        "workflows.Document": plugins.Page(
            "Documents",
            "description",
            when_empty="Add files or texts for agents to search, such as a handbook.",
            section="Build",
            position=50,
            manual="documents",
        ),
        "workflows.EventHook": plugins.Page(
            "Event hooks",
            "webhook",
            when_empty="An event hook tells another app when a run ends, or when an approval is requested.",
            section="Administration",
            position=45,
            manual="event-hooks",
        ),
    }

    def ready(self) -> None:
        import_module("workflows.authoring.in_use")  # It connects the receiver that refuses to delete what is in use.
        import_module("workflows.backtests.identities")  # And this the one that keeps what a tenant or end user was.
