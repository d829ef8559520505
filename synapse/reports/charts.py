"""A chart as a picture, and in words for whoever cannot see it."""

import json
import math
from dataclasses import asdict
from functools import lru_cache

from synapse.messages.blocks import NO_DATA, Chart, Series
from synapse.messages.brand import Brand
from synapse.outbound.errors import OutboundError
from synapse.reports import drawing, limits

LISTED_IN_FULL = 8  # Alt text gives this many values one by one, and sums up more.


def png(chart: Chart, brand: Brand, *, name: str) -> bytes:
    """Draw a chart, 1,200 pixels wide and as high as it needs. `name` is what an OutboundError calls the block."""
    check(chart, name=name)
    try:
        return _drawn(json.dumps({"chart": asdict(chart), "color": brand.color}))
    except OutboundError as error:
        raise OutboundError(f"{name}: {error.message}", code=error.code, transient=error.transient) from None


def check(chart: Chart, *, name: str) -> None:
    """Raise OutboundError if the chart's figures cannot be drawn truthfully."""
    if len(chart.labels) > limits.CHART_ROWS:
        fault = f"It has {len(chart.labels):,} rows; the limit is {limits.CHART_ROWS:,}. Group or filter them first."
        raise OutboundError(f"{name}: {fault}", code="message_too_large")
    if len(chart.series) > limits.CHART_SERIES:
        fault = f"It has {len(chart.series)} series; the limit is {limits.CHART_SERIES}. Split it into several charts."
        raise OutboundError(f"{name}: {fault}", code="message_too_large")
    if fault := _fault_in_values(chart):
        raise OutboundError(f"{name}: {fault}", code="invalid_message")


def alt_text(chart: Chart) -> str:
    """Such as “Bar chart: By region. Total: North $5, South $3.”"""
    heading = f"{chart.type.capitalize()} chart" + (
        f": {_short(chart.title, 120).rstrip('.')}." if chart.title else "."
    )
    if chart.is_empty:
        return f"{heading} {NO_DATA}"
    return " ".join([heading, *(_in_words(chart, series) for series in chart.series)])


@lru_cache(maxsize=16)  # A mail and its PDF draw the same chart.
def _drawn(request: str) -> bytes:
    return drawing.ask("chart", json.loads(request))


def _fault_in_values(chart: Chart) -> str:
    if chart.type == "pie" and len(chart.series) > 1:
        return "A pie shows one column of numbers. Give “y” one column, or use a bar chart."
    for series in chart.series:
        for label, value, text in _points(chart, series):
            if math.isnan(value) or abs(value) > limits.CHART_VALUE:
                return f"The value for “{label}” is {text}, which cannot be drawn. Leave that row out."
            if chart.type == "pie" and value < 0:
                return f"A pie cannot show a negative number, and “{label}” is {text}. Use a bar chart."
    return ""


def _in_words(chart: Chart, series: Series) -> str:
    points = _points(chart, series)
    lead = f"{_short(series.name)}: " if series.name else ""
    if not points:
        return f"{lead}no values."
    if len(chart.labels) * len(chart.series) <= LISTED_IN_FULL or len(points) <= 2:
        return lead + "; ".join(f"{label} {text}" for label, _, text in points) + "."
    named = {"highest": max(points, key=lambda point: point[1]), "lowest": min(points, key=lambda point: point[1])}
    if chart.type == "line":
        named = {"first": points[0], "last": points[-1]} | named
    parts = [f"{word} {text} ({label})" for word, (label, _, text) in named.items()]
    return f"{lead}{len(points):,} values; {'; '.join(parts)}."


def _points(chart: Chart, series: Series) -> list[tuple[str, float, str]]:
    rows = zip(chart.labels, series.values, series.texts, strict=True)
    return [(_short(label), value, _short(text)) for label, value, text in rows if value is not None]


def _short(text: str, most: int = 60) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"
