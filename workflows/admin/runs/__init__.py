"""The list of runs, and a run's page."""

from workflows.admin.runs import pages

__all__ = ["pages"]
