from django.http import HttpRequest
from unfold.sites import UnfoldAdminSite

from synapse.web.admin import membership


class Site(UnfoldAdminSite):
    """`django.contrib.admin.site`, open to the members of an organization."""

    def has_permission(self, request: HttpRequest) -> bool:
        return membership.is_member(request)
