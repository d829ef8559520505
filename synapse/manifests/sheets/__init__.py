"""CSV import and export, in the admin."""
