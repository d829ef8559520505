"""What is to be read: its bytes, what kind of file they really are, and their text."""

import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from w3lib.encoding import html_body_declared_encoding, html_to_unicode

from synapse.manifests import encodings
from workflows.extraction import limits
from workflows.extraction.errors import PastLimit, Unreadable, WrongFormat, quoted


class Kind(Enum):
    """Each with its name in a message, and the `format` that reads it."""

    PDF = "a PDF", "text"
    WORD = "a Word document", "text"
    HTML = "a web page", "text"
    WORKBOOK = "a workbook", "rows"
    FEED = "a feed", "feed"
    XML = "XML", "data"
    JSON = "JSON", "data"
    PLAIN = "plain text", ""


_UNSUPPORTED = {
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*"): "a picture, which has no text to read",
    (b"\x1f\x8b",): "compressed with gzip. Ask for it uncompressed",
    (b"{\\rtf",): "Rich Text (.rtf). Save it as .docx or PDF",
}
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # Also what wraps a newer Office file that has a password.
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
_FIRST_TAG = re.compile(r"(?:\s|<\?.*?>|<!--.*?-->|<!doctype[^[>]*(?:\[.*?\]\s*)?>)*+<([\w:.-]+)[\s/>]", re.I | re.S)
_PAGE = re.compile(r"<!doctype\s+html|<(?:html|head|body)[\s>]", re.IGNORECASE)
_HTML_TAG = re.compile(
    r"</(?:a|b|i|p|em|strong|span|div|h[1-6]|[uo]l|li|td|table|pre|section|article)>|<(?:p|br|hr) ?/?>", re.I
)
_HTML_ROOTS = {"html", "head", "title", "body", "div", "p", "h1", "h2", "br", "center", "meta", "script"}
_JSON = re.compile(r'\s*(?:\{\s*(?:"(?:[^"\\]|\\.)*+"\s*:|\})|\[\s*(?:[\[\]{"]|[-\d.]+\s*(?:,|\]\s*$)))')
_FEED_AFTER_WARNINGS = re.compile(r"<\?xml [^>]*>\s*<(?:rss|feed)[\s>]")
_SAMPLE = 65_536


@dataclass
class Source:
    data: bytes
    name: str = ""
    media_type: str = ""
    charset: str = ""  # As the server declared it.
    encoding: str = ""  # As the step names it.

    @cached_property
    def kind(self) -> Kind:
        """Told by the content, since servers give any type and name. Raises for what no format reads."""
        if self.data[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-"):
            return Kind.PDF
        if self.data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return _kind_of_archive(self.data)
        if self.data.startswith(_OLD_OFFICE):
            return _kind_of_old_office_file(self.data)
        for beginnings, what in _UNSUPPORTED.items():
            if self.data.startswith(beginnings):
                raise WrongFormat(f"This file is {what}.")
        if b"\0" in self.data[:1024] and not (self.data.startswith(_BYTE_ORDER_MARKS) or self._is_declared_wide):
            raise WrongFormat("This file holds NUL bytes: it is binary, damaged, or UTF-16 that does not say so.")
        return self._kind_of_text()

    @cached_property
    def beginning(self) -> str:
        """Enough of the text to tell what it is, even if its encoding is unknown."""
        label = (self.encoding or self.charset) if self._is_declared_wide else encodings.UTF_8
        return html_to_unicode(f"text/plain; charset={label}", self.data[:_SAMPLE])[1].lstrip("\ufeff")

    @property
    def first_tag(self) -> str:
        return found[1] if (found := _FIRST_TAG.match(self.beginning)) else ""

    def text(self, *, forgiving: bool = False) -> str:
        """By the byte-order mark, else as UTF-8 if it is that, else in a declared encoding. Nothing is guessed.

        `forgiving` lets UTF-8 have a few broken characters, as where a site has cut a teaser short.
        """
        declared = [self.encoding, self.charset, html_body_declared_encoding(self.data), encodings.UTF_8]
        line = 1
        for label in filter(None, declared):
            try:
                return encodings.decode(self.data, label).lstrip("\ufeff")
            except encodings.IsUtf8:
                return self.data.decode("utf-8-sig")
            except encodings.WrongEncoding as error:
                line = error.line
        if forgiving:
            text = self.data.decode("utf-8-sig", "replace")
            if len(text) - len(text.encode("ascii", "ignore")) > 2 * text.count("\ufffd"):
                return text
        raise Unreadable(
            f"Line {line} is not text in the encoding {self.encoding or self.charset or 'UTF-8'}. "
            "Save the file as UTF-8, or name its encoding in the step, as in “encoding: windows-1252”."
        )

    def is_not(self, wanted: str) -> WrongFormat:
        """The error for a file of another kind than `wanted`, such as "a feed"."""
        what, format = self.kind.value
        if self.kind is Kind.HTML:
            title = re.search(r"<(?:title|h1)[^>]*>([^<]+)", self.beginning, re.IGNORECASE)
            named = f" ({quoted(title[1])})" if title else ""
            return WrongFormat(f"This is {what}{named}, not {wanted}. It may be an error or sign-in page.")
        begins = f" It begins {quoted(self.beginning)}." if self.kind in (Kind.PLAIN, Kind.JSON, Kind.XML) else ""
        advice = f" To read it, use “format: {format}”." if format else ""
        return WrongFormat(f"This is {what}, not {wanted}.{begins}{advice}")

    @property
    def _is_declared_wide(self) -> bool:
        return (self.encoding or self.charset).lower().startswith("utf-16")

    def _kind_of_text(self) -> Kind:
        text, tag = self.beginning.lstrip(), self.first_tag.lower()
        if not text and len(self.data) <= _SAMPLE:
            raise Unreadable("There is nothing to read: the file or text is empty.")
        if tag.rpartition(":")[2] in ("rss", "feed") or (tag == "rdf:rdf" and "<channel" in text):
            return Kind.FEED
        if _JSON.match(text):
            return Kind.JSON
        if tag in _HTML_ROOTS or _PAGE.match(text):
            is_a_feed = not _PAGE.search(text[:1024]) and _FEED_AFTER_WARNINGS.search(text)  # As PHP prints them.
            return Kind.FEED if is_a_feed else Kind.HTML
        return Kind.XML if tag else Kind.PLAIN

    @property
    def has_html(self) -> bool:
        """Whether text that is no whole page is a piece of one."""
        if self.media_type in ("text/plain", "text/markdown", "text/csv"):
            return False
        return "html" in self.media_type or bool(_HTML_TAG.search(self.beginning))


def _kind_of_archive(data: bytes) -> Kind:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = archive.infolist()
            if (size := sum(part.file_size for part in parts)) > limits.UNPACKED_BYTES:
                raise PastLimit(
                    f"This file unpacks to {size // limits.MEGABYTE:,} MB; "
                    f"the limit is {limits.UNPACKED_BYTES // limits.MEGABYTE} MB."
                )
            if any(part.flag_bits & 1 for part in parts):
                raise Unreadable("This file is encrypted. Save it without a password.")
            if archive.testzip() is not None:  # Which also finds a part that is larger than it says.
                raise zipfile.BadZipFile
            if any(_defines_entities(archive, part) for part in parts):
                raise Unreadable("This file defines XML entities, which can unpack without end or open other files.")
            names = [part.filename.replace("\\", "/").lower() for part in parts]
            open_format = archive.read("mimetype") if "mimetype" in archive.namelist() else b""
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError):
        raise Unreadable("This file is damaged or cut short: it cannot be unpacked.") from None
    if any(name.startswith("word/document") for name in names):
        return Kind.WORD
    if any(name.startswith("xl/workbook") for name in names) or open_format.endswith(b".spreadsheet"):
        return Kind.WORKBOOK
    raise WrongFormat("This is a zip archive, or a kind of document other than Word (.docx) or a workbook.")


def _defines_entities(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> bool:
    with archive.open(part) as content:
        return part.filename.endswith((".xml", ".rels")) and b"<!ENTITY" in content.read(_SAMPLE)


def _kind_of_old_office_file(data: bytes) -> Kind:
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise Unreadable("This file is encrypted. Save it without a password.")
    if "WordDocument".encode("utf-16-le") in data and "Workbook".encode("utf-16-le") not in data:
        raise WrongFormat("This is a Word document in the old format (.doc). Save it as .docx or PDF.")
    return Kind.WORKBOOK
