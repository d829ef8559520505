"""`format: feed`: the items of an RSS or Atom feed, which is often not quite XML."""

import hashlib
import io
import re
from typing import Any
from urllib.parse import urljoin

import feedparser

from workflows.extraction import pages
from workflows.extraction.errors import Unreadable, WrongFormat
from workflows.extraction.sources import Kind, Source

_ROOT = re.compile(r"<((?:\w+:)?(?:rss|feed|RDF))[\s/>]", re.IGNORECASE)
_QUOTED = re.compile(r"<!\[CDATA\[.*?\]\]>|<!--.*?-->", re.DOTALL)
_ITEM = re.compile(r"<(?:atom:|rss:)?(?:item|entry)[\s/>]", re.IGNORECASE)
# One that only names a character or a few words is harmless, and older feeds have them.
_ENTITY_THAT_GROWS_OR_FETCHES = re.compile(r'<!ENTITY(?!\s+\w+\s+"(?:&#\w+;|[^&"]{0,200})"\s*>)')
_UTF_8 = {"content-type": "application/xml; charset=utf-8"}

# feedparser knows only American zones, and takes any other name for UTC.
_ZONES = {"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9}
_ZONES |= {"AWST": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "WEST": 1, "SAST": 2}
feedparser.datetimes.rfc822.timezone_names.update({name.lower(): hours for name, hours in _ZONES.items()})


def read(source: Source) -> dict[str, Any]:
    if source.kind is not Kind.FEED:
        raise source.is_not("an RSS or Atom feed")
    text = source.text(forgiving=True).strip()
    if not text.startswith("<?xml") and (declaration := text.find("<?xml ", 0, _start_of_root(text))) > 0:
        text = text[declaration:]
    markup = _QUOTED.sub("", text)
    _check_is_whole(markup)
    # Given a string, feedparser would fetch it as an address or open it as a path.
    parsed = feedparser.parse(
        io.BytesIO(text.encode()), response_headers=_UTF_8, sanitize_html=False, resolve_relative_uris=False
    )
    if len(parsed.entries) < (count := len(_ITEM.findall(markup))):
        raise Unreadable(f"This feed is damaged: only {len(parsed.entries)} of its {count} items can be read.")
    items = [_item(entry, base=parsed.feed.get("link", "")) for entry in parsed.entries]
    return {"items": items, "count": len(items)}


def _start_of_root(text: str) -> int:
    return found.start() if (found := _ROOT.search(text)) else 0


def _check_is_whole(markup: str) -> None:
    """feedparser would give whatever it can make out, which for these is fewer items than there are, or none."""
    if _ENTITY_THAT_GROWS_OR_FETCHES.search(markup):
        raise Unreadable("This feed defines XML entities, which can unpack without end or open other files.")
    root = _ROOT.search(markup)
    if root is None or f"</{root[1]}" not in markup:
        raise Unreadable("This feed is cut short: its closing tag is missing.")
    if not re.search(r"<(?:\w+:)?(?:channel|entry|title|id|updated)[\s/>]", markup, re.IGNORECASE):
        raise WrongFormat("This is XML, but not an RSS or Atom feed. To read it, use “format: data”.")


def _item(entry: Any, *, base: str) -> dict[str, Any]:
    title = " ".join(_words(entry.get("title_detail")).split())
    content = (entry.get("content") or [None])[0]
    summary = _words(entry.get("summary_detail")) or _words(content)
    moment = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
    published = moment and "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z".format(*moment)
    link = _link(entry, base)
    identity = entry.get("id") or link or hashlib.sha256(f"{title}\n{published}\n{summary}".encode()).hexdigest()
    return {"id": identity, "title": title, "link": link, "published": published, "summary": summary}


def _words(detail: Any) -> str:
    if not detail:
        return ""
    return pages.of_fragment(detail.value) if "html" in detail.type else detail.value.strip()


def _link(entry: Any, base: str) -> str | None:
    """The item's page or else, as in a podcast, its file. Only a web address counts."""
    links = [each for each in entry.get("links", []) if each.get("href")]
    # Where there is no link, feedparser gives the id, which is often no address and must not be made into one.
    has_page = any(each.get("rel") == "alternate" for each in links)
    files = [each["href"] for each in links if each.get("rel") == "enclosure"]
    try:
        page = urljoin(base, entry.get("link", "")) if has_page else entry.get("link", "")
        found = [page, *(urljoin(base, file) for file in files)]
    except ValueError:
        return None
    return next((each for each in found if re.match(r"https?://|/", each, re.IGNORECASE)), None)
