"""Planned times, and the tick that turns each into one run or a reason."""
