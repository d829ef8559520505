"""An admin's tour of every page, and the links and forms found on the way."""

import re
from urllib.parse import parse_qsl

from django.contrib import admin

from tests.access import routes
from tests.access.probes import TICKS, Page, probe


class Visit:
    def __init__(self, world):
        self.world, self.pages = world, {}
        self._links, self._forms, self._asked, self._long_texts = {}, {}, {}, set()
        for route in routes.of_the_admin():
            for url in route.urls(world) if route.name.endswith("/change/") else [route.url(world)]:
                self._open(url)
        self.links = [link for link in self._links.values() if link not in self.pages]
        for link in self.links:
            self._open(link)
        self.forms = list(self._forms.values())

    def _open(self, url):
        seen = self.pages[url] = probe(self.world.browser["admin"], "GET", url)
        page = Page(url, seen.text if seen.status == 200 else "")
        self._asked |= page.queries
        self._long_texts |= page.long_texts
        for link in page.links:  # One of each shape.
            if not re.search(r"[?&](o|_popup|_to_field|_changelist_filters|next)=", link):
                self._links.setdefault(_shape(link), link)
        for action, fields in page.forms:
            buttons = [value for value in fields.values() if isinstance(value, str)]
            self._forms.setdefault((_shape(action.partition("?")[0]), *fields, *buttons), (action, fields))

    def filled_forms(self):
        """The forms, with a new row's empty key and name typed in, so that more of them get as far as saving."""
        for url, fields in self.forms:
            yield url, fields | {name: ["typed"] for name in ("key", "name", "title") if fields.get(name) == [""]}

    def queries(self):
        """Each address that takes a query: the lists, and what links and GET forms ask for."""
        lists = [url for url in self.pages if re.fullmatch(r"/admin/\w+/\w+/", url)]
        for url in [*lists, *self.links]:
            path, _, query = url.partition("?")
            yield path, dict(parse_qsl(query))
        yield from self._asked.items()

    def is_long_text(self, name):
        return name in self._long_texts

    def references(self, url, fields, other):
        """The fields of a form that name rows, each with a value that names a row of the other world."""
        models = {model._meta.model_name: model for model in admin.site._registry}
        found = {}
        for name, values in fields.items():
            if name in TICKS:
                found[name] = [other.row(models[url.split("/")[3]]).pk]
            elif model := models.get(_ALIASES.get(name, name).replace("_", "").removesuffix("s")):
                row = other.row(model)
                by_number = any(value.isdecimal() for value in values) or not values
                found[name] = [row.pk if by_number else getattr(row, "key", "") or row.pk]
        return found


_ALIASES = {"acts_as": "enduser", "subject": "enduser", "owner": "tenant"}


def _shape(url):
    return re.sub(r"(?<==)[^&]*|(?<=/)(\d+|[0-9a-f-]{36})(?=/)", "*", url)
