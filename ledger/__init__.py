"""Budgets, and the reservations and charges of model requests."""
