"""Importing a module registers its pages."""

from ledger.admin import budgets, spend  # noqa: F401
