from django_filters import rest_framework as filters

from audit.models import Event
from synapse.accounts.roles import Right
from synapse.web.api.filters import InstantFilter
from synapse.web.api.serializers import ModelSerializer
from synapse.web.api.viewsets import ReadOnlyViewSet


class AuditEventSerializer(ModelSerializer):
    class Meta:
        model = Event
        fields = ["id", "at", "action", "actor", "subject_kind", "subject_id", "planned_at", "data"]


class EventFilters(filters.FilterSet):
    since = InstantFilter("at", "gte")
    until = InstantFilter("at", "lt")

    class Meta:
        model = Event
        fields = ["action", "actor", "subject_kind", "subject_id"]


class EventViewSet(ReadOnlyViewSet):
    """Every change of configuration, decision and approval, newest first."""

    queryset = Event.objects.all()
    serializer_class = AuditEventSerializer
    filterset_class = EventFilters
    read_right = Right.AUDIT
