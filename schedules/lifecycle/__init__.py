"""Every change that a person makes to a schedule. Each locks the row, checks, writes and audits in one transaction."""

from schedules.lifecycle import bulk
from schedules.lifecycle.editing import create, delete, edit
from schedules.lifecycle.review import disable, enable

__all__ = ["bulk", "create", "delete", "disable", "edit", "enable"]
