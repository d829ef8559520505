import pytest
from django.core.exceptions import ValidationError

from synapse.alerts import preferences


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ({"channels": "HOOK, hook;"}, {"channels": ["hook"]}),
        ({"expected_over": "48 Hours", "approval_after": "0s"}, {"expected_over": "2d", "approval_after": "0s"}),
        ({"empty_in_a_row": " 3", "missing_allowed": 0}, {"empty_in_a_row": 3, "missing_allowed": 0}),
        ({"mute": [" Run_Failed"], "channels": [], "deferred_after": None}, {"mute": ["run_failed"]}),
    ],
)
def test_alert_settings_are_stored_in_one_spelling(organization, hook, given, stored):
    assert preferences.clean(organization.pk, given) == stored


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["hook"], "names with values"),
        ({"channel": "hook"}, "no such alert setting. Use channels"),
        ({"channels": ["pager"]}, "is no alert channel. Choose from hook"),
        ({"channels": [1]}, "Give a list"),
        ({"mute": ["clock_silent"]}, "that a schedule can mute"),
        ({"expected_over": 26}, "a whole number and a unit"),
        ({"expected_over": "1m"}, "from 30m to 35d"),
        ({"empty_in_a_row": 0}, "from 1 to 1,000"),
        ({"empty_in_a_row": True}, "from 1 to 1,000"),
    ],
)
def test_a_bad_setting_says_what_to_write(organization, hook, given, message):
    with pytest.raises(ValidationError, match=message):
        preferences.clean(organization.pk, given)


def test_another_organizations_channel_cannot_be_named(other_organization, hook):
    with pytest.raises(ValidationError, match="Add one first"):
        preferences.clean(other_organization.pk, {"channels": ["hook"]})
