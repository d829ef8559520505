"""Find checkpoints by what their `details` say, without loading them. The column is compact JSON, kept as text."""

from django.db.models import Q, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import Contains


def holding(text: str, *, column: str = "details") -> Q:
    """A condition, such as `holding('"handled":true')`. No string can imitate it, since its quotes are escaped."""
    return Q(Contains(Cast(column, TextField()), text))
