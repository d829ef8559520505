"""The tick boxes with which an approver leaves messages out. The ticks are carried from page to page in the form."""

from functools import cached_property
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.http import QueryDict

from workflows.admin.previews import Message
from workflows.models import Approval
from workflows.steps.previews import Preview
from workflows.writes import labels


class Box(NamedTuple):
    position: int
    to: str
    is_ticked: bool


class Ticks:
    """What a request says of the ticks, and of which messages to show.

    `leave_out` holds the ticks of the page that was shown, and `left_out` those of all others. `go` is the button that
    was pressed in place of a decision: a page's number, "search" or "all".
    """

    def __init__(self, given: QueryDict, approval: Approval) -> None:
        self._approval, go = approval, given.get("go")
        self.is_browsing = go is not None
        self.page_number = go if self.is_browsing else given.get("page")
        typed = "" if go == "all" else given.get("search" if go == "search" else "found", "")
        self.search = typed.strip()[: labels.MAX_SEARCH_LENGTH]
        self._ticked = {*given.getlist("leave_out"), *given.get("left_out", "").split(",")} - {""}

    def positions(self) -> list[int]:
        """Raises ValidationError for a tick that cannot be read, which must not pass as no tick."""
        try:
            return sorted(map(int, self._ticked))
        except ValueError:
            raise ValidationError("The ticks could not be read, so nothing was approved. Tick them again.") from None

    def found_among(self, messages: list[Message]) -> list[Message]:
        """The messages to the recipients that were searched for, each with only their positions."""
        words = self.search.casefold().split()
        found = []
        for message in messages:
            positions = [at for at in message.positions if all(word in self._to(at).casefold() for word in words)]
            if positions:
                found.append(message._replace(positions=positions))
        return found

    def on_page(self, shown: list[Message], previews: list[Preview], *, among: list[Message]) -> dict[str, Any]:
        """For the template: each shown message with its boxes, and the ticks that are not among those."""
        boxes = [[Box(at, self._to(at), str(at) in self._ticked) for at in message.positions] for message in shown]
        here = {box.position for of_message in boxes for box in of_message}
        everywhere = [at for message in among for at in message.positions]
        elsewhere = sorted(at for at in everywhere if str(at) in self._ticked and at not in here)
        return {
            "messages": list(zip(previews, boxes, strict=False)),  # There are no previews once the content is removed.
            "elsewhere": [str(at) for at in elsewhere],
            "recipients_elsewhere": [self._to(at) for at in elsewhere],
            "total": len(everywhere),
            "search": self.search,
        }

    def _to(self, position: int) -> str:
        return self._writes[position]["to"]

    @cached_property
    def _writes(self) -> list[dict[str, Any]]:
        return self._approval.packed_content
