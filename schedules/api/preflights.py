"""What preflight last found for a schedule, as the API spells it."""

from rest_framework import serializers

from schedules.reporting.preflights import State
from synapse.web.api.fields import InstantField
from synapse.web.api.serializers import Serializer
from workflows.preflight.results import State as ResultState


class PreflightResultSerializer(Serializer):
    kind = serializers.CharField(help_text="workflow, connection, tool, model or budget.")
    title = serializers.CharField()
    state = serializers.ChoiceField(ResultState.choices, help_text="Only `passed` says that something was proved.")
    summary = serializers.CharField()
    detail = serializers.CharField(allow_null=True, help_text="The test's own words, for those who may read content.")
    tried_at = InstantField(allow_null=True, help_text="When the service was called. Of many calls, the oldest.")


class PreflightSerializer(Serializer):
    state = serializers.ChoiceField(State.choices)
    sentence = serializers.CharField()
    checked_at = InstantField(allow_null=True)
    planned_at = InstantField(allow_null=True, help_text="The planned time that it was checked for.")
    next_at = InstantField(allow_null=True, help_text="When it is next checked.")
    results = PreflightResultSerializer(many=True)
