"""The cells of an .xlsx sheet that calamine would misread.

It gives an error such as #N/A, and a formula that was never calculated, as an empty cell. It gives 7 for a number that
the format 000 shows as 007.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from workflows.extraction.errors import Unreadable, quoted

_ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|</(?:\w+:)?f>(?!<(?:\w+:)?v>[^<])""")
_PLACE = re.compile(r"([A-Z]+)(\d+)")
_PADDED = re.compile(r"0{2,}(?:[ -]0+)*")


def of_sheet(data: bytes, name: str) -> Iterator[tuple[int, int, str]]:
    """Each such cell's row and column, from 0, and its text as Excel shows it."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        xml, paddings = archive.read(_path_of_sheet(archive, name)), _paddings(archive)
    if not (paddings or _ERROR_OR_FORMULA.search(xml)):
        return
    row = -1
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag.rpartition("}")[2] != "row":
            continue
        row, column = int(element.get("r", row + 2)) - 1, -1
        namespace = element.tag.removesuffix("row")
        for cell in element:
            place = _PLACE.match(cell.get("r", ""))
            column = _column_index(place[1]) if place else column + 1
            kind, value = cell.get("t", "n"), cell.findtext(f"{namespace}v")
            if kind == "e":
                yield row, column, value or "#N/A"
            elif not value and kind not in ("str", "inlineStr") and cell.find(f"{namespace}f") is not None:
                raise Unreadable(
                    f"Row {row + 1} of the sheet {quoted(name)} has a formula that was never calculated. "
                    "Open the workbook in a spreadsheet program, and save it."
                )
            elif kind == "n" and value and value.isdigit() and (padding := paddings.get(cell.get("s", "0"))):
                yield row, column, _padded(value, padding)
        element.clear()


def _path_of_sheet(archive: zipfile.ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    return posixpath.join("/xl", next(each.attrib["Target"] for each in links if each.get("Id") == link))[1:]


def _paddings(archive: zipfile.ZipFile) -> dict[str, str]:
    """The formats that add leading zeros, such as 00000 or 00000-0000, by the index of each style that has one."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = {each.get("numFmtId"): re.sub(r'[\\"]', "", each.get("formatCode", "")) for each in formats}
    by_style = (codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(index): code for index, code in enumerate(by_style) if _PADDED.fullmatch(code)}


def _padded(digits: str, padding: str) -> str:
    places = padding.count("0")
    digits = digits.zfill(places)
    return digits[:-places] + padding.replace("0", "{}").format(*digits[-places:])


def _column_index(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1
