"""The API of triggers, with their review, history and events."""

from typing import Any

from django.db.models import QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from schedules import lifecycle
from schedules.api import messages, trigger_messages, trigger_serializers
from schedules.api.schedules import StarterViewSet
from schedules.api.trigger_messages import TriggerEventDetailSerializer, TriggerEventSerializer
from schedules.api.trigger_serializers import TriggerSerializer
from schedules.lifecycle import configuration, reach, review, trigger_reach
from schedules.models import Trigger, TriggerEvent
from schedules.on_request import events
from schedules.reporting import standing, trigger_events
from synapse.accounts.roles import Right
from synapse.web.api.serializers import Serializer

ONE_EVENT = r"events/(?P<event>[^/]+)"
EVENT_ID = OpenApiParameter("event", OpenApiTypes.UUID, OpenApiParameter.PATH)


class TriggerFilter(filters.FilterSet):
    enabled = filters.BooleanFilter()
    state = filters.ChoiceFilter(choices=trigger_serializers.STATES, method="in_state")
    workflow = filters.CharFilter("workflow__key")
    after = filters.CharFilter("after_workflow__key", help_text="The workflow that it follows.")
    tenant = filters.CharFilter("tenant__key")

    def in_state(self, triggers: QuerySet, name: str, state: str) -> QuerySet:
        return triggers.filter(standing.in_state(state, model=Trigger))


class TriggerViewSet(StarterViewSet):
    queryset = Trigger.objects.select_related(
        "workflow__latest_version", "version", "after_workflow", "tenant", "acts_as"
    )
    serializer_class = TriggerSerializer
    filterset_class = TriggerFilter
    lookup_field = "key"
    ordering: tuple[str, ...] = ("key",)

    @extend_schema(responses=trigger_messages.TriggerReviewSerializer)
    @action(detail=True, right=Right.READ_CONTENT)
    def review(self, request: Request, key: str) -> Response:
        """What to know before enabling it: who can set it off, what it may write, and what has changed."""
        trigger = self.get_object()
        version, before = trigger.version_to_run(), trigger.enabled_configuration
        reviewed = reach.last_reviewed(trigger, version)
        changed = configuration.differences(before, configuration.of(trigger)) if before else []
        answer = {
            "revision": trigger.revision,
            "version": version.number,
            "set_off_by": trigger_reach.set_off_by(trigger),
            "writes": reach.writes(version, reach.inputs_of(trigger)),
            "changed": list(dict.fromkeys(map(trigger_serializers.name_of, changed))),
            "reviewed_version": reviewed and reviewed.number,
            "added": reach.added_since(reviewed, version),
            "waiting_events": trigger.events.filter(status__in=TriggerEvent.OPEN).count(),
            "warnings": trigger_reach.warnings(trigger),
            "obstacle": None if trigger.enabled else review.obstacle_to(self.actor, trigger),
        }
        return Response(self.shown(trigger_messages.TriggerReviewSerializer, answer))

    @extend_schema(request=messages.EnableSerializer)
    @action(detail=True, methods=["post"])
    def enable(self, request: Request, key: str) -> Response:
        """Enable the revision that was reviewed. If `acts_as` or `tenant` is a template, only an admin may."""
        trigger = lifecycle.enable(self.actor, self.get_object(), **self.validated(messages.EnableSerializer))
        return Response(self.shown(TriggerSerializer, trigger))

    @extend_schema(request=messages.DisableSerializer)
    @action(detail=True, methods=["post"])
    def disable(self, request: Request, key: str) -> Response:
        """Take no more events. Those accepted already wait until it is enabled, and runs that have begun go on."""
        trigger = lifecycle.disable(self.actor, self.get_object(), **self.validated(messages.DisableSerializer))
        return Response(self.shown(TriggerSerializer, trigger))

    @extend_schema(
        parameters=[trigger_messages.TriggerHistoryQuerySerializer],
        responses=trigger_messages.TriggerHistoryRowSerializer(many=True),
    )
    @action(detail=True, ordering=("-id",), filter_backends=[])
    def history(self, request: Request, key: str) -> Response:
        """Each decision about its events, newest first, from the audit trail."""
        trigger, asked = self.get_object(), self.validated(trigger_messages.TriggerHistoryQuerySerializer)
        recorded = trigger_events.history(trigger, *filter(None, [asked.get("outcome")]))
        page = self._page(recorded, asked, since="at__gte", until="at__lt")
        rows = map(trigger_events.decision, page)
        return self.get_paginated_response(self.shown(trigger_messages.TriggerHistoryRowSerializer, rows, many=True))

    @extend_schema(
        parameters=[trigger_messages.TriggerEventQuerySerializer], responses=TriggerEventSerializer(many=True)
    )
    @action(detail=True, ordering=("-position",), filter_backends=[])
    def events(self, request: Request, key: str) -> Response:
        """Its events and what became of each, newest first, without their content."""
        trigger, asked = self.get_object(), self.validated(trigger_messages.TriggerEventQuerySerializer)
        lookups = {"since": "received_at__gte", "until": "received_at__lt", "status": "status", "run": "run_id"}
        page = trigger_events.with_fates(trigger, self._page(trigger_events.listed(trigger), asked, **lookups))
        return self.get_paginated_response(self.shown(TriggerEventSerializer, page, many=True))

    @extend_schema(parameters=[EVENT_ID], responses=TriggerEventDetailSerializer)
    @action(detail=True, url_path=ONE_EVENT)
    def event(self, request: Request, key: str, event: str) -> Response:
        """One event, with its content."""
        return Response(self.shown(TriggerEventDetailSerializer, self._event(event)))

    @extend_schema(parameters=[EVENT_ID], request=None, responses={201: TriggerEventSerializer})
    @action(detail=True, methods=["post"], url_path=f"{ONE_EVENT}/replay")
    def replay(self, request: Request, key: str, event: str) -> Response:
        """Put a copy of an event at the end of the line, to meet the present settings. It never counts as a repeat."""
        self.validated(Serializer)
        copy = events.replay(self.actor, self._event(event))
        return Response(self.shown(TriggerEventSerializer, self._event(copy.pk)), status=status.HTTP_201_CREATED)

    @extend_schema(
        request=trigger_messages.TriggerDiscardSerializer, responses=trigger_messages.TriggerDiscardedSerializer
    )
    @action(detail=True, methods=["post"])
    def discard(self, request: Request, key: str) -> Response:
        """Skip events that are still waiting. Each can be replayed later."""
        chosen = self.validated(trigger_messages.TriggerDiscardSerializer).get("events")
        return Response({"count": events.discard(self.actor, self.get_object(), chosen)})

    def _event(self, event_id: Any) -> TriggerEvent:
        trigger = self.get_object()
        with self.looking_in_history():
            found = get_object_or_404(trigger_events.listed(trigger), pk=event_id)
        [event] = trigger_events.with_fates(trigger, [found])
        return event

    def _page(self, rows: QuerySet, asked: dict[str, Any], **lookups: str) -> list[Any]:
        narrowed = rows.filter(**{lookup: asked[name] for name, lookup in lookups.items() if name in asked})
        return list(self.paginate_queryset(narrowed) or ())
