"""Workflows, their published versions, and the runs that carry them out."""
