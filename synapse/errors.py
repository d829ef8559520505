"""Refusals that the API and the admin turn into messages. For bad input, raise Django's ValidationError."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError


class Conflict(Exception):
    """The request is sound, but the current state does not allow it."""

    def __init__(self, message: str, *, code: str = "conflict") -> None:
        super().__init__(message)
        self.message = message
        self.code = code


def message_of(refusal: ValidationError | Conflict) -> str:
    return refusal.message if isinstance(refusal, Conflict) else " ".join(refusal.messages)


@contextmanager
def under_field(name: str) -> Iterator[None]:
    """Report bad input within the block as a fault of this field."""
    try:
        yield
    except ValidationError as error:
        raise ValidationError({name: error.messages}) from None
