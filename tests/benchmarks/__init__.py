"""Synapse beside its peers, on one PostgreSQL server with fsync on. docs/benchmarks.md gives the method."""
