"""The watchdog's checks of runs, approvals and deliveries."""
