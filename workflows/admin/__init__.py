"""Importing a module registers its pages."""

from workflows.admin import connections, language_models, workflows

__all__ = ["connections", "language_models", "workflows"]
