"""The ways in which a table's cell can be read. Each raises ValueError for a cell that it does not fit."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache, partial
from typing import Any

Cell = str | int | float | date  # a workbook's cells have types of their own

# These mean "no value" among numbers, dates and booleans, and only themselves among words.
MISSING = frozenset("n/a na nan null none - – — \\n #n/a #div/0! #value! #ref! #num! #name? #null!".split())
BOOLEANS = dict.fromkeys(("true", "yes", "wahr", "vrai"), True) | dict.fromkeys(
    ("false", "no", "falsch", "faux"), False
)
UNITS = "$€£¥₹%"
MOST_DIGITS = 17  # that a float can tell apart
PHONE_NUMBER = re.compile(r"\+[\d ]{7,}|\d{3}( \d{3}){2,}")
LINK = re.compile(
    r"([a-z][a-z0-9+.-]*://|www\.|~?/[\w.])\S+|[a-z]:\\.+|[\w.-]+(/[\w.-]+)+\.[a-z]\w{1,3}", re.IGNORECASE
)

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:.+)?")
DATE_AND_TIME = re.compile(r"(.{6,30}?)(?:,? +(\d\d?:\d\d[\d:.]*) ?([AP]M)?)?", re.IGNORECASE)
CLEAR_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y"),
    *(form.replace("%b", month) for month in ("%b", "%B") for form in ("%d %b %Y", "%b %d, %Y", "%b %d %Y")),
    *("%d-%b-%Y", "%d-%b-%y"),
)
ORDERED_DATES = {
    "dmy": ("%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", *CLEAR_DATES),
    "mdy": ("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", *CLEAR_DATES),
}


def as_text(cell: Cell) -> str:
    if isinstance(cell, date):
        return cell.isoformat()
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def _boolean(cell: Cell) -> bool:
    if (value := BOOLEANS.get(str(cell).lower())) is None:
        raise ValueError
    return value


def _number_reader(point: str, thousands: str) -> Callable[[Cell], int | float]:
    """No zero may lead, as in a code; and an exponent needs a fraction or a sign, as 12E3 is a code too."""
    pattern = re.compile(
        rf"(?P<sign>[-+−]?)(?:[{UNITS}]\s?(?P<inner>-?))?"
        rf"(?P<whole>0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{thousands}'’\s][0-9]{{3}})+|(?=[{point}][0-9]))"
        rf"(?:[{point}](?P<fraction>[0-9]+))?(?P<exponent>[eE](?(fraction)[-+]?|[-+])[0-9]+)?(?:\s?[{UNITS}])?"
    )

    def read(cell: Cell) -> int | float:
        if type(cell) is int or type(cell) is float:
            return cell
        if not isinstance(cell, str) or not (found := pattern.fullmatch(cell)) or PHONE_NUMBER.fullmatch(cell):
            raise ValueError
        sign, inner, whole, fraction, exponent = found.groups("")
        sign = "-" if inner or sign in ("-", "−") else ""
        whole = whole if whole.isdigit() else re.sub(r"\D", "", whole)
        if not (fraction or exponent):
            if abs(integer := int(sign + whole)) < 2**63:
                return integer
        elif len((whole + fraction).strip("0")) <= MOST_DIGITS and math.isfinite(
            number := float(f"{sign}{whole}.{fraction}{exponent}")
        ):
            return number
        raise ValueError

    return read


def _date(order: str, cell: Cell) -> date:
    if isinstance(cell, date):
        return cell
    if isinstance(cell, str) and ISO_DATE.fullmatch(cell) and not cell.endswith(("M", "m")):
        return (date if len(cell) == 10 else datetime).fromisoformat(cell.replace(" UTC", "Z"))
    if not isinstance(cell, str) or not (found := DATE_AND_TIME.fullmatch(cell)):
        raise ValueError
    day, clock, half = _day(order, found[1]), found[2], found[3] or ""
    if not clock:
        return day
    form = ("%I:%M" if half else "%H:%M") + ":%S" * (clock.count(":") > 1) + ".%f" * ("." in clock) + "%p" * bool(half)
    return datetime.combine(day, datetime.strptime(clock + half, form).time())


@lru_cache(maxsize=2**14)
def _day(order: str, text: str) -> date:
    for form in ORDERED_DATES[order]:
        with suppress(ValueError):
            return datetime.strptime(text, form).date()
    raise ValueError


def _link(cell: Cell) -> str:
    if not (isinstance(cell, str) and LINK.fullmatch(cell)):
        raise ValueError
    return cell


READINGS: dict[str, Callable[[Cell], Any]] = {
    "bool": _boolean,
    "point": _number_reader(".", ","),
    "comma": _number_reader(",", "."),
    "dmy": partial(_date, "dmy"),
    "mdy": partial(_date, "mdy"),
    "link": _link,
}
KINDS = {"bool": "bool", "point": "number", "comma": "number", "dmy": "datetime", "mdy": "datetime", "link": "keyword"}
