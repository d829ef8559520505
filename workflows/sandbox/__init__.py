"""Authors' Python, run by the Monty interpreter under helper processes. `pool` is the way in."""
