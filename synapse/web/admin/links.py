"""The addresses of a model's pages in the admin."""

from django.db.models import Model
from django.urls import reverse


def to_model(model: type[Model], page: str = "changelist", *args: object) -> str:
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{page}", args=args)


def to_row(row: Model, page: str = "change") -> str:
    return to_model(type(row), page, row.pk)
