"""Public pages and feeds, on any host, read with no credentials."""
