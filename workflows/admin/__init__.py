"""Importing a module registers its pages."""

from workflows.admin import connections, workflows

__all__ = ["connections", "workflows"]
