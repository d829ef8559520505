"""Importing a module registers its pages."""

from workflows.admin import approvals, connections, deliveries, language_models, runs, workflows

__all__ = ["approvals", "connections", "deliveries", "language_models", "runs", "workflows"]
