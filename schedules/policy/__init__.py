"""What a tick does with one schedule, as pure functions: no database, no clock."""
