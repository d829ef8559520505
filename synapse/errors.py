"""Refusals that the API and the admin turn into messages. For bad input, raise Django's ValidationError."""


class Conflict(Exception):
    """The request is sound, but the current state does not allow it."""

    def __init__(self, message: str, *, code: str = "conflict") -> None:
        super().__init__(message)
        self.message = message
        self.code = code
