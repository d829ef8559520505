"""Has what a schedule needs tried before its planned times, and raises an alert for each fault."""
