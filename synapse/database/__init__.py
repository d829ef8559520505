"""The database backend, and what carries processes through stalls and outages, on either side."""
