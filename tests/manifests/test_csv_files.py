"""Files as Excel and people save them."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from schedules.models import Schedule
from synapse.accounts.models import Tenant
from synapse.manifests import kinds
from synapse.manifests.entries import Refused
from synapse.manifests.sheets import importing, rows, tables

CLEAN = "key,name,timezone,attributes.zip,attributes.digest\nnorth,Café Müller,Europe/Oslo,02134,true\n"
NORTH = ("north", "Café Müller", "Europe/Oslo", {"zip": "02134", "digest": True})


@pytest.fixture
def load(actor):
    def load(content, kind="tenant"):
        text = tables.text_of(content.encode() if isinstance(content, str) else content)
        return importing.load(actor, kinds.listed()[kind], text, dry_run=False)

    return load


@pytest.fixture
def schedule(apply, load):
    apply("{kind: workflow, key: w, definition: {steps: [{id: a, set: {ok: true}}]}}")

    def schedule(column, cell):
        load(f"key;name;workflow;cron;timezone;{column}\na;A;w;@daily;America/Toronto;{cell}", "schedule")
        return getattr(Schedule.objects.get(), column)

    return schedule


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\r\n" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Customers, March\n\n" + CLEAN.replace("\n", ",,\n,,,,,,\n"),
        CLEAN.replace(",", " , ").replace("true", "TRUE").replace("key", "KEY").replace("timezone", "Time Zone"),
        CLEAN.replace(" ", "\xa0").replace("attributes.zip", "ATTRIBUTES.ZIP"),
        CLEAN + CLEAN.splitlines()[0],
        'Attributes,Name,Key,time_zone\n"{""zip"": ""02134"", ""digest"": true}","Café Müller",north,europe/oslo',
    ],
)
def test_they_load_alike(load, content):
    load(content)

    assert list(Tenant.objects.values_list("key", "name", "timezone", "attributes")) == [NORTH]


def test_a_heading_written_as_words_names_the_same_attribute(load):
    load("Key,Attributes.Digest Enabled\nnorth,TRUE")

    assert Tenant.objects.get().attributes == {"digest_enabled": True}


@pytest.mark.parametrize("seats", ["1,200", "1 200", "1200.0"])
def test_a_number_that_stays_text_is_pointed_out(load, seats):
    result = load(
        f"key;timezone;attributes.seats;attributes.zip\nnorth;UTC;7;02134\nsouth;UTC;{seats}\nwest;UTC;{seats}"
    )

    assert result.notes == [
        f"Row 3: attributes.seats: “{seats}” is kept as text. For a whole number, write digits only."
    ]


@pytest.mark.parametrize(("cell", "kept_as"), [("Yes", "text"), ("1", "a number"), ("WAHR", "text"), ("x", "text")])
def test_a_yes_that_is_not_true_is_pointed_out(load, cell, kept_as):
    result = load(f"key,timezone,attributes.flag\na,UTC,TRUE\nb,UTC,{cell}\nc,UTC,{cell}")

    assert result.notes == [
        f"Row 3: attributes.flag: “{cell}” is kept as {kept_as}, so “where: {{flag: true}}” does not select it. "
        "The same goes for 1 more. If it means yes or no, write true or false."
    ]


@pytest.mark.parametrize("day", ["25.03.2026", "25/03/2026", "3/25/26"])
def test_a_date_in_a_local_spelling_is_pointed_out(load, day):
    assert load(f"key,timezone,attributes.since\na,UTC,2026-03-25\nb,UTC,{day}").notes == [
        f"Row 3: attributes.since: “{day}” is kept as text. For a date, write the year first, as in 2027-03-25."
    ]


def test_it_is_pointed_out_in_a_json_cell_and_in_a_manifest_too(load, apply):
    assert "“FALSCH” is kept as text" in load('key;timezone;attributes\na;UTC;{"flag": "FALSCH"}').notes[0]
    assert "shop.yaml:1: attributes.flag: “yes” is kept" in apply("{kind: tenant, key: b, attributes: {flag: yes}}")


def test_a_country_or_a_count_is_not_taken_for_yes_or_no(load):
    assert load("key,timezone,attributes.country,attributes.seats\na,UTC,NO,1\nb,UTC,SE,12").notes == []


@pytest.mark.parametrize("text", ["key,timezone\nnew,\nnewer,", "key\nnew\nnewer\nnorth", "key,timezone\nnorth,\nnew,"])
def test_a_time_zone_that_falls_back_to_utc_is_pointed_out(load, text):
    load(CLEAN)

    [note] = load(text).notes

    assert note.startswith("Row 2: tenant n")
    assert "No time zone is given, so it will be UTC. The same goes for 1 more." in note
    assert load(text).notes == []


def test_a_column_of_ones_own_is_left_out_with_a_note(load):
    assert load("key,timezone,email\nnorth,UTC,a@example.com\n").notes == [
        "The column “email” is not imported. To keep it, rename it “attributes.email”."
    ]
    assert Tenant.objects.get().attributes == {}


def test_a_missing_column_stays_and_an_empty_cell_clears(load):
    load(CLEAN)

    load("key,name,attributes.zip,attributes.seats\nnorth,,,12\n")

    assert Tenant.objects.values_list("name", "timezone", "attributes").get() == (
        "",
        "Europe/Oslo",
        {"digest": True, "seats": 12},
    )


def test_every_fault_has_the_row_number_that_a_spreadsheet_shows(load):
    text = 'Title\nkey,name,timezone\na,"Two\nlines",UTC\n\nb,B,Mars\n,C,UTC\nd,D, Inc,UTC\na,A,UTC\n1.2E+11,E,UTC\n'

    with pytest.raises(Refused) as refusal:
        load(text)

    assert [fault.partition(":")[0] for fault in refusal.value.messages] == [f"Row {n}" for n in range(5, 10)]
    assert not Tenant.objects.exists()


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("north,North\n", "No row names the columns"),
        ("key,name\n", "no rows"),
        ("key,timezon\na,b\n", "Rename it “timezone”"),
        ("key,name,attributes.seats\na,A,2\nTotal,,2\n", "Row 3: This looks like a row of totals"),
        ("key,Name,name\na,b,c\n", "appears twice"),
        ('key,name\na,"Open\nb,B\n', "Row 2: This cannot be read"),
        (b"PK\x03\x04\x14\x00\x00\x00", "not a CSV file"),
        ("key\n" + "a\n" * 5_001, "at most 5,000 rows"),
        (b"a" * (tables.MAX_BYTES + 1), "at most 4 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_read_says_why(load, content, says):
    with pytest.raises(Refused, match=says):
        load(content)


@pytest.mark.parametrize(
    ("column", "cells", "value"),
    [
        ("reserve_tokens", ["20000", "20,000", "20.000", "20 000", "20000.00", "20.000,00"], 20000),
        ("reserve_usd", ["0.25", "0,25", "$0.25", ".25", "0,250"], Decimal("0.25")),
        ("daily_usd", ["1,234.50", "1.234,50", "1 234,5"], Decimal("1234.5")),
        ("catch_up", ["Skip"], "skip"),
        ("enabled", ["TRUE", "Yes", "1"], True),
        (
            "starts_at",
            ["2037-03-25 09:00", "25/03/2037 9:00", "3/25/2037 9:00 AM", "25 Mar 2037 09:00", "2037-03-25T13:00Z"],
            datetime(2037, 3, 25, 13, tzinfo=UTC),
        ),
        ("starts_at", ["2037-02-01", "2037/02/01", "1 February 2037"], datetime(2037, 2, 1, 5, tzinfo=UTC)),
    ],
)
def test_values_are_read_as_people_write_them(schedule, column, cells, value):
    assert [schedule(column, cell) for cell in cells] == [value] * len(cells)


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("starts_at", "01/02/2037"),
        ("starts_at", "25/03/37"),
        ("starts_at", "March 2037"),
        ("starts_at", "2037-03-25 09:00 CST"),
        ("starts_at", "50123"),
        ("daily_usd", "1,250"),
        ("reserve_tokens", "1,5"),
    ],
)
def test_a_doubtful_value_is_refused(schedule, column, cell):
    with pytest.raises(Refused, match=f"Row 2: .*{column}: "):
        schedule(column, cell)


def test_an_export_keeps_text_as_text_and_imports_back_unchanged(actor, apply, shop, load):
    apply(shop.replace("Morning brief", "'=1+1'\nreserve_usd: 1.125").replace("0 9 * * mon-fri", "'@daily'"))

    for name in ("tenant", "end_user", "schedule"):
        kind = kinds.listed()[name]
        text = rows.write(actor, kind, kind.rows(actor))
        result = load(text, name)
        assert (result.changes, result.unchanged) == ([], 1)
    assert ",'=1+1," in text


def test_preflight_is_set_by_a_manifest_or_a_column_and_is_otherwise_off(apply, export, shop, load):
    apply(shop)
    assert "preflight" not in export()
    apply(shop.replace("Morning brief", "Morning brief\nalerts: {preflight: 12 hours}"))
    schedule = Schedule.objects.get()
    assert schedule.alerts == {"preflight": "12h"} and "preflight: 12h" in export()
    for cell, stored in (("6h", {"preflight": "6h"}), ("off", {})):
        load(f"key,alerts.preflight\n{schedule.key},{cell}\n", "schedule")
        assert Schedule.objects.get().alerts == stored
