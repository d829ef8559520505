"""Requests to language models. `turns.take` is the only way to one, and it always reserves first."""
