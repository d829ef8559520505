import weakref

import pytest
from django.core.exceptions import ValidationError

from synapse import zones


@pytest.mark.parametrize(
    ("typed", "zone"),
    [
        ("america/new_york", "America/New_York"),
        ("  America / New York\N{NO-BREAK SPACE}", "America/New_York"),
        ("EUROPE\\PARIS", "Europe/Paris"),
        ("utc", "UTC"),
        ("GMT", "UTC"),
        ("Asia/Calcutta", "Asia/Calcutta"),
        ("etc/gmt+5", "Etc/GMT+5"),
    ],
)
def test_a_zone_is_accepted_as_people_type_it(typed, zone):
    assert zones.canonical(typed) == zone


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("EST", "abbreviation.*America/New_York"),
        ("pdt", "abbreviation.*America/Los_Angeles"),
        ("Eastern Standard Time", "Windows.*America/New_York"),
        ("Tonga Standard Time", "Windows.*area and a city"),
        ("UTC+2", "offset"),
        ("-05:00", "offset"),
        ("America/New_Yrok", "Did you mean America/New_York"),
        ("Toronto", "Did you mean America/Toronto"),
        ("America", "not a known time zone"),
        ("../../etc/passwd", "not a known time zone"),
        ("", "Name a time zone"),
        ("x" * 5000, "at most 100"),
    ],
)
def test_a_refusal_names_the_cause_and_the_fix(typed, advice):
    with pytest.raises(ValidationError, match=advice):
        zones.canonical(typed)


def test_every_zone_on_offer_or_advised_is_accepted_unchanged():
    assert zones.names()[0] == "UTC"
    assert all(zones.canonical(name) == name for name in (*zones.names(), *zones.FAMILIAR))


def test_a_zone_stays_loaded_however_many_others_are_used():
    first = weakref.ref(zones.load("Pacific/Chatham"))

    for name in sorted(zones.names())[:20]:
        zones.load(name)

    assert first() is zones.load("Pacific/Chatham")
