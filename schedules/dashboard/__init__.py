"""The admin's first page. Its queries are fixed in number, and each reads a bounded part of an index."""
