from rest_framework.pagination import LimitOffsetPagination

from synapse.web.api.paging import Paging


class SumsPaging(LimitOffsetPagination):
    """For lines that are summed on request, and so have no column for a cursor."""

    default_limit = Paging.page_size
    max_limit = Paging.max_page_size
    limit_query_param = "page_size"
