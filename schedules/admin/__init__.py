from schedules.admin import calendars, schedules

__all__ = ["calendars", "schedules"]
