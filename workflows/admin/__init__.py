"""Importing a module registers its pages."""

from workflows.admin import workflows

__all__ = ["workflows"]
