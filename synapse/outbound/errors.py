"""The one error that every call to the outside raises."""

from typing import Literal

Reach = Literal["", "connection", "credential", "recipient"]


class OutboundError(Exception):
    """A call that failed. The message is fit to store and show: it never holds a secret.

    `transient`: the same call may work later, after `retry_after` seconds if the receiver named a time.
    `maybe_accepted`: false only when the receiver certainly did not act on the call.
    `status`: the HTTP status, if there was a reply.
    `turned_away`: set if the service was down or busy, to whom that applies. "connection" means that it could not be
    reached, "credential" that it answered, and "recipient" that other messages may go. A scheduled run then waits.
    """

    def __init__(
        self,
        message: str,
        *,
        code: str,
        transient: bool = False,
        maybe_accepted: bool = False,
        retry_after: float | None = None,
        status: int | None = None,
        turned_away: Reach = "",
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.transient = transient
        self.maybe_accepted = maybe_accepted
        self.retry_after = retry_after
        self.status = status
        self.turned_away = turned_away

    @property
    def was_turned_away(self) -> bool:
        """Whether the call cost nothing and changed nothing, so that it is not one of the three attempts."""
        return bool(self.turned_away) and self.transient and not self.maybe_accepted

    @classmethod
    def within(cls, error: BaseException | None) -> "OutboundError | None":
        """Find the guarded client's error inside whatever an SDK wrapped it in."""
        if error is None or isinstance(error, cls):
            return error
        members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
        return next(filter(None, map(cls.within, (*members, error.__cause__))), None)
