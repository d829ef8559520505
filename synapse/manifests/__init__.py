"""Configuration as code and as spreadsheets, saved through the same serializers as the API."""
