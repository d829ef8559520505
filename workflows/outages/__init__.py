"""Pauses and paces the calls through a connection, across all workers, while its service turns them away."""
