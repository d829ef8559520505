"""What every app of Synapse stands on: settings, time, accounts, the web plumbing and the ways out."""

import zoneinfo

__version__ = "0.1.0"

# Zone rules come from the pinned tzdata package alone; the system's files may be older.
zoneinfo.reset_tzpath([])
