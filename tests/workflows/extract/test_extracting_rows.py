import io
import zipfile
from datetime import date, datetime, time

import pytest

from tests.support import samples

CSV = 'Id,Name,Unit price\n007,"Café, Ltd",19.90\n8,Bo,\n'
ROWS = [{"Id": "007", "Name": "Café, Ltd", "Unit price": "19.90"}, {"Id": "8", "Name": "Bo", "Unit price": ""}]
SEMICOLONS = "Id;Name;Unit price\n007;Café, Ltd;19.90\n8;Bo;\n"
AS_SAVED = {
    "plain": CSV,
    "semicolons": SEMICOLONS,
    "tabs in UTF-16": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "a byte-order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "empty rows": "\n" + CSV.replace("\n", "\n\n") + ",,\n",
    "a title": "Prices,,\n\n" + CSV,
    "a title with a comma": "Prices, by name\n" + SEMICOLONS,
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "trailing separators": CSV.replace("\n", ",\n"),
    "a row of units": CSV.replace("price\n", "price\n,,(EUR)\n"),
    "a repeated header": CSV.replace("8,", "Id,Name,Unit price\n8,"),
}


@pytest.mark.parametrize("columns", [[], ["Id"], ["Id", "Unit price"]])
@pytest.mark.parametrize("way", AS_SAVED)
def test_csv_gives_the_same_rows_however_it_was_saved(way, columns, extract):
    assert extract(AS_SAVED[way], "rows", columns=columns) == {"rows": ROWS, "count": 2}


def test_columns_find_the_header_and_give_it_their_spelling(extract):
    saved = "Exported,2027-01-04\n" + CSV.replace("Id,Name,Unit price", "ID,Name, UNIT_PRICE")
    assert extract(saved, "rows", columns=["Id", "Unit price"])["rows"] == ROWS


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("a,b\n", []),
        ("name\nBo\nLi, Jo\nAl\n", [{"name": "Bo"}, {"name": "Li, Jo"}, {"name": "Al"}]),
        ('name\n"Li, Jo"\n', [{"name": "Li, Jo"}]),
        ("a;price, EUR\nx;1,5\n", [{"a": "x", "price, EUR": "1,5"}]),
        ("region,2026\nN,1\n", [{"region": "N", "2026": "1"}]),
    ],
)
def test_unusual_tables_are_read_as_they_stand(content, rows, extract):
    assert extract(content, "rows")["rows"] == rows


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CSV, {"columns": ["Id", "Total"]}, "not_in_file: There is no column “Total”. Row 1 has “Id”, “Name”, “Unit"),
        ("a,b\n1,2,3\n4,5,6\n", {}, "Row 2: “3” stands in a column that has no name in row 1"),
        ("Prices,by name\n" + CSV, {}, "If row 1 is a title"),
        ("Prices,by name\n\na,b\n1,2\n", {}, "Either row 1 or row 3"),
        ("7,Bo\n8,Al\n", {}, "Row 1 should name the columns, but holds the value “7”"),
        ("a,a\n1,2\n", {}, "“a” appears twice"),
        ('a,b\n1,"2\n3,4\n', {}, "Row 2: This cannot be read"),
        (CSV.encode("cp1252"), {}, "Line 2 is not text in the encoding UTF-8"),
        (CSV, {"sheet": "A"}, "not a workbook"),
        (samples.ERROR_PAGE, {}, "wrong_format: This is a web page (“502 Bad Gateway”)"),
        ('{"error": "denied", "status": 403}', {}, "wrong_format: This is JSON"),
        ("Service unavailable\n", {}, "only one line"),
    ],
)
def test_what_is_not_plainly_a_table_names_the_cause(content, options, message, refusal):
    assert message in refusal(content, "rows", **options)


@pytest.mark.parametrize("ending", ["Total,,19.90\n", "\nExported by Ada,,\n", ",Total:,19.90\nPage 1\n"])
def test_totals_and_notes_are_rows_only_if_the_step_says_so(ending, extract, refusal):
    assert "“footer: drop”" in refusal(CSV + ending, "rows")
    assert extract(CSV + ending, "rows", footer="drop")["rows"] == ROWS
    assert extract(CSV + ending, "rows", footer="keep")["count"] > 2


def test_a_sheet_gives_each_cell_as_what_it_is(extract):
    moment = datetime.fromisoformat("2027-01-04T09:30:00")
    cells = ["007", 1, 19.9, 0.1 + 0.2, date(2027, 1, 4), moment, time(9, 30), True, None, 0]
    book = samples.workbook(A=[["Title"], [], list("abcdefghij"), cells])
    (row,) = extract(book, "rows")["rows"]
    expected = ["007", 1, 19.9, 0.3, "2027-01-04", "2027-01-04T09:30:00", "09:30:00", True, "", 0]
    assert repr(list(row.values())) == repr(expected)


def test_errors_and_leading_zeros_are_read_as_excel_shows_them(extract):
    def fill(book, sheet):
        sheet.write_row("B2", ["zip", "sum", "rate"])
        sheet.write("B3", 2134, book.add_format({"num_format": "00000"}))
        sheet.write_formula("C3", "=1+1", None, 2)
        sheet.write_formula("D3", "=1/0", None, "#DIV/0!")

    assert extract(samples.workbook(A=fill), "rows")["rows"] == [{"zip": "02134", "sum": 2, "rate": "#DIV/0!"}]


def test_a_formula_that_was_never_calculated_is_not_an_empty_cell(refusal):
    with zipfile.ZipFile(io.BytesIO(samples.workbook(A=[["a", "b"], [1, "=A2"]]))) as book:
        parts = {name: book.read(name).decode().replace("</f><v>0</v>", "</f><v/>") for name in book.namelist()}
    assert "Row 2 of the sheet “A” has a formula that was never" in refusal(samples.archive(parts), "rows")


def test_a_sheet_is_chosen_by_name_or_is_the_first_that_is_visible(extract, refusal):
    def shown(book, sheet):
        sheet.write_column("A1", ["n", 1])
        sheet.activate()

    book = samples.workbook(Lookup=lambda book, sheet: sheet.hide(), March=shown, April=[["n"], [2]])
    assert extract(book, "rows")["rows"] == [{"n": 1}]
    assert extract(book, "rows", sheet="APRIL")["rows"] == [{"n": 2}]
    assert "no sheet “May”. The sheets are “Lookup”, “March”, “April”" in refusal(book, "rows", sheet="May")
    assert "The sheet “Lookup” is empty" in refusal(book, "rows", sheet="Lookup")


@pytest.mark.parametrize("columns", [[], ["Id"]])
def test_a_cover_sheet_is_not_taken_for_the_table(columns, refusal):
    book = samples.workbook(About=[["Exported from the shop"], ["in March"]], Orders=[["Id"], [1]])
    assert "Name one under “sheet”: “About”, “Orders”" in refusal(book, "rows", columns=columns)
