"""The database backend, and what keeps a stalled process from holding up the others."""
