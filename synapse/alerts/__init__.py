"""Noticing what went wrong or did not happen, and telling someone."""
