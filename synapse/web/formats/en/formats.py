"""How Django writes an instant that no page has spelled out: like the others, with its zone."""

DATETIME_FORMAT = "D j M Y, H:i T"
DATE_FORMAT = "D j M Y"
