from typing import Any

from rest_framework.pagination import CursorPagination
from rest_framework.request import Request


class Paging(CursorPagination):
    """In the view's `ordering`, which should start with a unique column."""

    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000

    def get_ordering(self, request: Request, queryset: Any, view: Any) -> tuple[str, ...]:
        return tuple(view.ordering)
