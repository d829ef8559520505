"""What every starter's form shares: its name, where its message goes, and how answers become a document."""

import hashlib
import re
from collections.abc import Mapping
from email.utils import getaddresses
from functools import cached_property
from typing import Any, ClassVar

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.http import QueryDict
from unfold.widgets import UnfoldAdminSelectWidget

from synapse.accounts.actors import Actor
from synapse.channels.base import Channel
from synapse.formats import documents
from synapse.outbound import kinds
from synapse.web.admin.forms import Paragraph, text_box
from workflows.authoring import needs, offers, timetable_hints
from workflows.models import Connection, Workflow
from workflows.queries.values import literal

Step = dict[str, Any]
DAILY, WEEKLY = "0 8 * * *", "0 8 * * MON"


class Questions(forms.Form):
    """A starter. A subclass adds its fields in `ask`, and makes the workflow from `cleaned_data` in `document`.

    Later questions depend on earlier answers, as a table's columns do. So each method that adds a choice returns its
    present answer, and the form is made again when an answer that `decides` has changed.
    """

    key: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    icon: ClassVar[str]
    cron: ClassVar[str]  # The timetable to suggest.
    needs_a_model: ClassVar[bool] = False
    subject: ClassVar[str] = ""  # The name to suggest, where the title would not do as a message's subject.

    def __init__(self, actor: Actor, answers: QueryDict | None = None, *, is_final: bool = False) -> None:
        """Answers that are not final are shown again where they still fit, and are not judged."""
        super().__init__(answers if is_final else None, label_suffix="")
        self.actor, self.answers = actor, answers or QueryDict()
        self.workflow = Workflow(organization=actor.organization)
        self.zone = actor.organization.timezone
        self.needs: list[needs.Need] = []
        self.problems: list[str] = []
        self.decided: dict[str, str] = {}
        self._has_moved_on = False  # Whether the answers about columns were given for another table.
        help = "It names the workflow, and is the subject of its message."
        self.text("name", "Name", self.subject or self.title, help, most=100)
        self.ask()

    def ask(self) -> None:
        raise NotImplementedError

    def document(self) -> dict[str, Any]:
        """All but the description. Whatever was typed must go through `literal`. May raise ValidationError."""
        raise NotImplementedError

    def draft(self) -> str:
        document = {"description": self.cleaned_data["name"], **self.document()}
        return timetable_hints.line(self.cron) + documents.dump(document)

    def clean(self) -> None:
        if self.needs or self.problems:
            raise ValidationError("Nothing was made, because something that this starter needs is missing.")

    def shown(self) -> list[tuple[forms.BoundField, str]]:
        """Each question, with a mark that changes when its choices do."""
        about = {name: repr([name, getattr(field, "choices", ())]) for name, field in self.fields.items()}
        return [(field, hashlib.sha256(about[field.name].encode()).hexdigest()[:16]) for field in self]

    # Kinds of question

    def text(
        self, name: str, label: str, default: str = "", help: str = "", *, most: int = 2000, **options: Any
    ) -> None:
        """One line. With `is_long`, several."""
        field = forms.CharField(max_length=most, widget=text_box(autocomplete="off"))
        if options.get("is_long"):
            field = Paragraph(strip=True, max_length=most)
        field.label, field.help_text, field.required = label, help, options.get("required", True)
        self.fields[name], self.initial[name] = field, self.answers.get(name, default)

    def choice(
        self,
        name: str,
        label: str,
        choices: Mapping[str, str],
        default: str | None = None,
        help: str = "",
        *,
        decides: bool = False,
        of_a_table: bool = False,
    ) -> str:
        """The default is the first choice, unless it is given. If it is "" and that is no choice, one must be made."""
        default = next(iter(choices), "") if default is None else default
        given = None if of_a_table and self._has_moved_on else self.answers.get(name)
        answer = given if given is not None and given in choices else default
        unanswered = {} if default in choices else {"": "Choose…"}
        self.fields[name] = forms.ChoiceField(
            label=label,
            help_text=help,
            choices=list({**unanswered, **choices}.items()),
            required="" not in choices,
            widget=UnfoldAdminSelectWidget({"data-decides": decides}),
        )
        self.initial[name] = answer
        if decides:
            self.decided[name] = answer
            self._has_moved_on |= self.answers.get(f"decided-{name}", answer) != answer
        return answer

    def ticks(
        self, name: str, label: str, choices: Mapping[str, str], default: list[str], help: str = "", **options: Any
    ) -> None:
        self.fields[name] = forms.MultipleChoiceField(
            label=label, help_text=help, choices=list(choices.items()), widget=forms.CheckboxSelectMultiple, **options
        )
        kept = [each for each in self.answers.getlist(name) if each in choices]
        self.initial[name] = kept if kept and not self._has_moved_on else default

    def connection(
        self, name: str, label: str, fitting: list[Connection], what: str, kind: str = ""
    ) -> Connection | None:
        """In case there is none, `what` says what is needed, and `kind` which form adds it."""
        if not fitting:
            self.needs.append(needs.of_a_connection(what, kind))
            return None
        choices = {row.key: f"{row.key} ({kinds.of(row.kind).title})" for row in fitting}
        key = self.choice(name, label, choices, decides=True)
        return next(row for row in fitting if row.key == key)

    @cached_property
    def connections(self) -> list[Connection]:
        return [row for row in offers.connections(self.workflow) if row.is_shared]

    # Questions that several starters ask

    def ask_model(self, help: str) -> None:
        if models := offers.models(self.workflow):
            self.choice("model", "Model", {row.key: f"{row.key} ({row.name})" for row in models}, help=help)
        else:
            self.needs.append(needs.of_a_model(self.actor.organization))

    def ask_channel(self, *, only_email: bool = False) -> None:
        channels = {row: kind for row in self.connections if isinstance(kind := kinds.of(row.kind), Channel)}
        by_email = [row for row, kind in channels.items() if kind.recipients_are_emails]
        others = [] if only_email else [row for row in channels if row not in by_email]
        what = "a mail server" if only_email else "a way to send its message: mail, Slack or Teams"
        chosen = self.connection("channel", "Send it through", by_email + others, what, "email" if only_email else "")
        self.channel = channels[chosen] if chosen else None

    def ask_recipients(self) -> None:
        self.ask_channel()
        if self.channel and self.channel.has_recipients:
            mine = self.actor.user.email if self.actor.user and self.channel.recipients_are_emails else ""
            self.text("to", "Send it to", mine, "One address, or several with commas between them.")

    def clean_to(self) -> list[str]:
        typed = [part.strip() for part in re.split(r"[;,](?=(?:[^\"]*\"[^\"]*\")*[^\"]*$)", self.cleaned_data["to"])]
        found = [part for part in typed if part]
        if self.channel and self.channel.recipients_are_emails:
            found = [address for part in found for address in _addresses_in(part)]
        if not found:
            raise ValidationError("Say who gets it.")
        return list(dict.fromkeys(found))

    def send(self, blocks: list[Step], *, when: str = "", files: list[Step] | None = None, **more: Any) -> Step:
        """The step that sends the message. `files` are attached where the channel takes them."""
        to = [literal(each) for each in self.cleaned_data.get("to", ())]
        body = {
            "connection": self.cleaned_data["channel"],
            **({"to": to if to[1:] else to[0]} if to else {}),
            "subject": literal(self.cleaned_data["name"]),
            **more,
            "blocks": blocks,
            **({"attachments": files} if files and self.takes_files else {}),
        }
        return {"id": "send", **({"if": when} if when else {}), "deliver": body}

    @property
    def takes_files(self) -> bool:
        return bool(self.channel and self.channel.takes_files)

    def period_in_words(self) -> str:
        start, end = (f'{{{{ window.{each} | date("%-d %b %Y, %H:%M", "{self.zone}") }}}}' for each in ("start", "end"))
        return f"From {start} to {end} ({self.zone})."


def _addresses_in(typed: str) -> list[str]:
    """From “Ada <ada@example.com>”, or from plain addresses with spaces between them."""
    found = [address for _, address in getaddresses([typed])] if "<" in typed else typed.split()
    for address in found:
        try:
            validate_email(address)
        except ValidationError:
            raise ValidationError(f"“{typed[:100]}” is not an email address.") from None
    return found
