"""Puts the words of a language into a `strftime` format."""

import re
from datetime import datetime
from typing import Any

from babel import Locale, UnknownLocaleError, dates

_CODE = re.compile(r"%(?P<flags>[-_0^#]*)(?P<letter>.)", re.DOTALL)


def translated(format: str, moment: datetime, name: Any) -> str:
    """The format with each code that depends on the language, such as %B, replaced by its words for this moment."""
    locale = _locale(name)
    # Polish, for one, has "marzec" alone and "14 marca" after a day.
    month = "M" if any(code["letter"] in "de" for code in _CODE.finditer(format)) else "L"
    patterns = {"A": "EEEE", "a": "EEE", "B": month * 4, "b": month * 3, "h": month * 3, "p": "a"}
    day, time = locale.date_formats["short"].pattern, locale.time_formats["medium"].pattern
    patterns |= {"x": day, "X": time, "c": f"{locale.date_formats['medium'].pattern} {time}"}

    def words(code: re.Match[str]) -> str:
        if code["letter"] not in patterns:
            return code[0]
        text = dates.parse_pattern(patterns[code["letter"]]).apply(moment, locale)
        return (text.upper() if "^" in code["flags"] else text).replace("%", "%%")

    return _CODE.sub(words, format)


def _locale(name: Any) -> Locale:
    try:
        return Locale.parse(str(name).strip().replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        raise ValueError(f"“{str(name)[:40]}” is not a locale. Write one such as fr, de-CH or pt-BR") from None
