from synapse.alerts.models.alerts import Alert, Kind, Notice
from synapse.alerts.models.channels import AlertChannel
from synapse.alerts.models.progress import Bookmark, Pulse

__all__ = ["Alert", "AlertChannel", "Bookmark", "Kind", "Notice", "Pulse"]
