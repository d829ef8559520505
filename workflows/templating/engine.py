"""minijinja, as Synapse sets it up. Only the helper process imports this."""

import difflib
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any

import minijinja

from synapse.messages import markdown
from workflows.templating import (
    escapes,
    filters,
    guards,
    limits,
    operators,
    removed_replies,
    rewriting,
    stray_nulls,
    syntax,
    values,
)
from workflows.templating.errors import TemplateError
from workflows.templating.markdown import marks

GLOBALS = {"range", "dict", "namespace", "cycler", "joiner", "null"}
# Only for suggestions: the engine is asked whether a filter exists.
COMMON_FILTERS = "length join first last lower upper title trim replace map select selectattr unique items".split()  # noqa: SIM905

_DOES_NOT_EXIST = "does not exist. Check the spelling, or add `| default(…)` if it may be missing."
_PYTHONS_ERRORS = (ValueError, TypeError, ArithmeticError, AttributeError, LookupError, re.error)

_evaluated: list[Any] = []


def _environment(finalizer: Callable[[Any], Any], *, escaping: str = "") -> minijinja.Environment:
    environment = minijinja.Environment(
        fuel=limits.FUEL,
        undefined_behavior="strict",
        pycompat=False,
        debug=False,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
        filters=filters.ALL | guards.FILTERS,
        tests=filters.TESTS | operators.TESTS | guards.TESTS,
        globals={"null": None, **guards.GLOBALS},
        finalizer=finalizer,
        auto_escape_callback=lambda name: escaping or False,
    )
    environment.remove_global("debug")
    return environment


def _escaping(escape: Callable[[Any], str]) -> minijinja.Environment:
    def finalize(value: Any) -> str:
        return value if isinstance(value, minijinja.Markup) else minijinja.safe(escape(value))

    return _environment(finalize, escaping="html")


def _unmarked(value: Any) -> Any:
    return "".join(value) if isinstance(value, minijinja.Markup) else value


def _keep(value: Any) -> str:
    _evaluated.append(value)
    return ""


# The engine's own eval_expr gives null for a misspelt name. Printing the expression is strict.
_TYPED = _environment(_keep)
_TEXT = _environment(values.text)
_HTML = _escaping(escapes.html_value)
for _name, _filter in filters.IN_HTML.items():
    _HTML.add_filter(_name, _filter)
_PATH = _escaping(escapes.path_value)
_MARKDOWN = _environment(marks.printed, escaping="markdown")
_MARKDOWN.add_filter("as_markdown", marks.as_markdown)
_MARKDOWN.add_filter("_item_number", marks.item_number)
# These would give a value back marked as safe, which here would make it the author's own text.
_MARKDOWN.add_filter("safe", lambda value: value)
_MARKDOWN.add_filter("urlencode", lambda value: "".join(filters.url_encoded(value)))
_MARKDOWN.add_filter("split", lambda text, *arguments: filters.ALL["split"](_unmarked(text), *arguments))
_MARKDOWN.add_filter("lines", lambda text: filters.ALL["lines"](_unmarked(text)))
_MARKDOWN.add_filter("_plus", lambda left, right: guards.FILTERS["_operator"](_unmarked(left), "+", _unmarked(right)))


def render(source: str, context: dict[str, Any], escape: str) -> Any:
    prepared = marks.prepared(source) if escape == "markdown" else source
    guarded, values.Record._any_missed = rewriting.guarded(prepared), False
    removed_replies.begin_template()
    try:
        result = values.plain(_render(guarded, context, escape))
    except (minijinja.TemplateError, *_PYTHONS_ERRORS) as error:
        if isinstance(error, minijinja.TemplateError):
            message = _explained(error, source, ran=guarded)
        else:
            message = f"In “{_excerpt(source)}”: {str(error)[:300].rstrip('.')}."
        raise TemplateError(f"{message} {removed_replies.why_not_known()}".rstrip()) from None
    if (why := removed_replies.why_not_known()) and not _does_without_the_reply(prepared, context, escape, result):
        raise TemplateError(f"In “{_excerpt(source)}”: {why}")
    if values.Record._any_missed and (marked := rewriting.guarded(prepared, mark=stray_nulls.MARK)) != guarded:
        with suppress(minijinja.TemplateError, *_PYTHONS_ERRORS):  # Then the missing item is not simply passed on.
            if (name := stray_nulls.name_in(values.plain(_render(marked, context, escape)), result)) is not None:
                raise TemplateError(f"In “{_excerpt(source)}”: {name or 'a value'} {_DOES_NOT_EXIST}")
    return result


def _does_without_the_reply(source: str, context: dict[str, Any], escape: str, result: Any) -> bool:
    with removed_replies.with_stand_ins(), suppress(minijinja.TemplateError, *_PYTHONS_ERRORS):
        return bool(values.plain(_render(rewriting.guarded(source, null_test="_null"), context, escape)) == result)
    return False


def _render(source: str, context: dict[str, Any], escape: str) -> Any:
    if escape == "html":
        escapes.check_html_source(source)
        return escapes.html_whole(_HTML.render_str(source, **context))
    if escape == "url_path":
        return escapes.path_whole(_PATH.render_str(source, **context))
    if escape == "markdown":
        from workflows.templating.markdown import filling

        if syntax.is_one_expression(source.strip()):  # A value that is the whole text is Markdown itself.
            return markdown.unfenced(_TEXT.render_str(source.strip(), **context))
        return filling.whole(_MARKDOWN.render_str(source, **context))
    if syntax.is_one_expression(source):
        _TYPED.render_str(source, **context)
        return _evaluated.pop()
    return _TEXT.render_str(source, **context)


def inspect(source: str) -> dict[str, Any]:
    """A template's faults and the names that it needs, as the fields of an `Inspection`."""
    try:
        _TEXT.add_template("inspected", source)
    except minijinja.TemplateError as error:
        return {"faults": [(error.line or 1, _explained(error, source, ran=source))], "names": []}
    faults = [
        (source.count("\n", 0, tag.start) + 1, fault) for tag in syntax.tags(source) for fault in _unknown_words(tag)
    ]
    return {"faults": faults, "names": sorted(_TEXT.undeclared_variables_in_template("inspected") - GLOBALS)}


def _unknown_words(tag: syntax.Tag) -> list[str]:
    faults = []
    for before, word in pairwise(token for token in tag.tokens if token != "not"):
        if before == "|" and word.isidentifier() and not _TEXT.eval_expr("word is filter", word=word):
            close = difflib.get_close_matches(word, [*filters.ALL, *COMMON_FILTERS], n=1)
            faults.append(f"There is no filter “{word}”." + (f" Did you mean “{close[0]}”?" if close else ""))
        elif before == "is" and word.isidentifier() and not _TEXT.eval_expr("word is test", word=word):
            faults.append(f"There is no test “{word}”. Try “is none” or “is defined”, or compare with ==.")
    return faults


def _explained(error: minijinja.TemplateError, source: str, *, ran: str) -> str:
    """The engine's error as a message for the author.

    The error points into `ran`, the rewritten template. The message quotes the same tag of the author's `source`.
    """
    if error.kind == "OutOfFuel":
        return "The template does too much work. Make its loops smaller."
    start, end = error.range or (0, 0)
    offset = len(ran.encode()[:start].decode(errors="ignore"))  # The engine counts bytes.
    tags = zip(syntax.tags(source), syntax.tags(ran), strict=False)
    place = _excerpt(next((source[tag.start : tag.end] for tag, twin in tags if twin.end > offset), source))
    if error.kind == "UndefinedError":
        name = _as_written(ran.encode()[start:end].decode(errors="ignore"), source) or "a value"
        return f"In “{place}”: {name} {_DOES_NOT_EXIST}"
    if error.kind == "SyntaxError" and re.search("[“”„‘’]", place):  # noqa: RUF001
        return f"In “{place}”: {error.detail}. If those curly quotes are meant as quotes, type straight ones."
    detail = (error.detail or error.message.partition(" (in ")[0])[:300]
    if "plain object" in detail:  # The engine's name for it.
        advice = "Write it with `| round(2)` or `| money`, or convert it with `| int`, `| number` or `| string`"
        detail = f"{detail.replace('plain object', 'exact decimal')}. {advice}"
    elif "'string' cannot be formatted" in detail:
        detail += ". Write a decimal with `| round(2)` or `| money`"
    return f"In “{place}”: {detail}."


def _as_written(name: str, source: str) -> str:
    """A name that the engine missed, or its last part if guards stand within it."""
    if re.search(r"(^|\s)else\s", name):  # In `a if b else c`, the engine does not say which of them it missed.
        return ""
    name = name if name in source else re.split(r"[()|]", name)[-1].lstrip(".")
    return _excerpt(name) if name in source else ""


def _excerpt(source: str) -> str:
    line = " ".join(source[:800].split())
    return line if len(line) <= 80 else line[:79] + "…"
