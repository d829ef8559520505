from synapse.alerts.admin import alerts, channels

__all__ = ["alerts", "channels"]
