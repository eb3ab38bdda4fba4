"""Dates and times of day, as seconds. Spellings that pandas does not know are rewritten into ones that it does."""

import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cxkit._core.types import Array
from cxkit.io._cells.labels import distinct_texts
from cxkit.io._layout import Layout, ambiguous

DAY, HOUR = 86_400, 3600
_TICKS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
#: Parsers of dates take more than linear time on longer text.
LONGEST = 80
#: The order of day and month is judged from this many dates.
_SAMPLE = 2000
#: Past this fraction of odd steps, dates are in no order, and one reading is as bad as another.
DISORDER = 0.25
#: How each month begins in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "jan|jän|ene|gen", "feb|f[eé]v", "m[aä]r|mrz|mrt|maa", "a[pvb]r", "ma[yig]|mei", "jun|juin|giu",
    "jul|juil|lug", "aug|ao[uû]|ago", "se[pt]", "o[ckut]t", "nov", "d[eéi][cz]",
)  # fmt: skip
_ENGLISH = "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"
_MONTH = re.compile(rf"(?:{'|'.join(f'({month})' for month in _MONTHS)})[^\W\d]{{0,7}}\.?", re.IGNORECASE)
_YEAR = r"((?:1[5-9]|2[01])\d\d)"
_DATE = re.compile(
    "|".join(
        [
            r"(\w+,? )?(\d+([-/.]) ?\d+\3 ?\d+|\d\d \d\d \d{4}$)",  # 31.01.2024, after any day of the week
            rf"(\w+,? )?(\d\d?\w?\w?\W{{0,2}}{_MONTH.pattern}\W*\d\d|{_MONTH.pattern}\W*\d)",  # 31st Jan 24, Jan 31
            rf"{_YEAR}(\W?[wqm]\d|\d{{4}}[t _]\d\d|[-/]\d{{1,3}}$|[-/ ]{_MONTH.pattern})",  # 2024-W05, 2024-01
            rf"(q[1-4]\W?|\d\d?/){_YEAR}$",  # Q1 2024, 1/2024
        ]
    ),
    re.IGNORECASE,
)
_CLOCK = re.compile(r"(\d{1,4}):(\d\d)(?::(\d\d))?([.,]\d+)? ?(?:([ap])\.?m\.?)?", re.IGNORECASE)
_NUMERIC = re.compile(r"^((?:[^\W\d]+,? )?)(\d\d?)[-/. ] ?(\d\d?)[-/. ] ?(\d{4}|\d\d)\b")
_ZONE = re.compile(r"(?<=[\dMm]) ?\(?\b(?![AP]M\b)([A-Z]{2,4}T|UTC|[A-Z]T|MES?Z|MSK)\)?(?= \d{4}$|$)")
_SUMMER = re.compile(r"[A-Z]+DT|[CEWM]ES[TZ]|BST")


class Dates(NamedTuple):
    """Seconds from 1970, or NaN. `local` times may jump when the clocks change. `dayfirst` is set where it mattered."""

    seconds: Array
    local: bool
    dayfirst: bool | None = None


def month_number(text: str) -> int | None:
    """From 1, for a month's name or its abbreviation."""
    match = _MONTH.fullmatch(text)
    return match.lastindex if match else None


def is_date(text: str) -> bool:
    return len(text) <= LONGEST and bool(_DATE.match(text))


def is_time_of_day(text: str) -> bool:
    return bool(_CLOCK.fullmatch(_ZONE.sub("", text[:LONGEST])))


def parse_times_of_day(texts: Sequence[str]) -> Array:
    """Seconds from midnight, or from the start. 12:30.5 has minutes and seconds, and 12:30 hours and minutes."""

    def seconds(text: str) -> float:
        if not (match := _CLOCK.fullmatch(_ZONE.sub("", text[:LONGEST]))):
            return np.nan
        first, second, third, fraction, half = match.groups()
        hour, minute, rest = (0, first, second) if fraction and not third else (int(first), second, third or 0)
        hour = hour % 12 + 12 * (half in "pP") if half else hour
        return hour * HOUR + int(minute) * 60 + int(rest) + float(f"0.{(fraction or '.0')[1:]}")

    return np.fromiter(map(seconds, texts), float, len(texts))


def parse_dates(texts: Sequence[str], dayfirst: bool | None) -> Dates:
    """`texts` are distinct, in the order in which they first occur."""
    if len(texts) > _SAMPLE and _CLOCK.fullmatch(texts[0].rpartition(" ")[2]) and texts[0].count(" ") == 1:
        # Few days and few times of day make up many dates, so each of those is read once.
        (days, by_day), (clocks, by_clock) = (
            distinct_texts([text.partition(" ")[j] for text in texts]) for j in (0, 2)
        )
        found, times = parse_dates(days, dayfirst), parse_times_of_day([clock or "0:00" for clock in clocks])
        if not np.isnan(times).any():
            return found._replace(seconds=found.seconds[by_day] + times[by_clock])
    texts = [text[:LONGEST] for text in texts]
    first = next((text for text in texts if is_date(text)), "")
    summer, local = np.zeros(1), not re.search(r"\d:?\d\d(\.\d+)? ?(Z|[-+]\d\d:?\d\d)$", first) or ":" not in first
    if _ZONE.search(first):
        # Names of zones are not unique, but only summer time changes the intervals.
        zones = [_ZONE.search(text) for text in texts]
        summer, local = np.array([HOUR * bool(zone and _SUMMER.fullmatch(zone[1])) for zone in zones]), False
        texts = [_ZONE.sub("", text) for text in texts]
    if match := _NUMERIC.match(first):
        order = _order(texts, dayfirst, short_year=len(match[4]) == 2)
        seconds, dayfirst = _numeric(texts, order), {"dmy": True, "mdy": False}.get(order)
    else:
        seconds, dayfirst = _named(texts, _ZONE.sub("", first)), None
    if not re.search(r"\d{4}", first):
        seconds = _across_centuries(seconds)
    return Dates(seconds - summer, local, dayfirst)


def seconds_of(stamps: Array) -> Array:
    """NumPy's dates, or durations, in seconds."""
    if np.datetime_data(stamps.dtype)[0] not in _TICKS:
        stamps = stamps.astype(f"{stamps.dtype.kind}8[s]")
    ticks = stamps.view(np.int64)
    seconds: Array = ticks / _TICKS[np.datetime_data(stamps.dtype)[0]]
    if ticks.min() == np.iinfo(np.int64).min:
        seconds[np.isnat(stamps)] = np.nan
    return seconds


def _parsed(texts: Sequence[str], spelling: str | None = None) -> Array:
    import pandas as pd

    def seconds(texts: Any, spelling: str | None) -> Array:
        dates = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True, cache=False)
        return seconds_of(dates.tz_localize(None).to_numpy())

    cells = np.array(texts, object)
    with warnings.catch_warnings(action="ignore"):  # that no one format fits
        found = seconds(cells, spelling)
        if spelling is None and (odd := [i for i in np.flatnonzero(np.isnan(found)).tolist() if is_date(texts[i])]):
            found[odd] = seconds(cells[odd], "mixed")
    return found


def _rewritten(pattern: str | re.Pattern[str], new: str | Callable[[Any], str], texts: Sequence[str]) -> list[str]:
    return list(map(partial(re.compile(pattern).sub, new), texts))


def _named(texts: list[str], first: str) -> Array:
    """Dates whose spelling says which part is which."""
    if re.fullmatch(rf"{_YEAR}\W?[wW]\d\d?(-?\d)?", first):
        week = r"^(\d{4})\W?[wW](\d\d?)-?(\d?)$"
        return _parsed(_rewritten(week, lambda m: f"{m[1]} {m[2]} {m[3] or 1}", texts), "%G %V %u")
    if re.search(r"[qQ][1-4]", first):
        texts = _rewritten(r"^([qQ]\d)\W?(\d{4})$", r"\2\1", texts)
        return _parsed(_rewritten(r"\W?[qQ](\d)", lambda m: f"-{3 * int(m[1]) - 2}", texts), "%Y-%m")
    if re.fullmatch(r"\d{4}\W?[mM]\d\d?", first):
        return _parsed(_rewritten(r"\W?[mM]", "-", texts), "%Y-%m")
    if re.search(r"[^\W\d]{3}", first):
        # Days of the week come before the date, and Spain's Tuesday, "mar", is spelled as a month.
        name = rf"(?i)(?<![^\W\d]){_MONTH.pattern}(?![^\W\d])"
        texts = _rewritten(name, lambda m: _ENGLISH[m.lastindex - 1], texts)
        if re.fullmatch(r"[^\W\d]+\W*\d\d?", first):  # Jan-21 is a month if the next is Feb-21, and else a day
            monthly = len({text[:3] for text in texts[:12]}) > 2
            texts = _rewritten(r"^(\w{3})\W*", r"\1 " if monthly else r"2000 \1 ", texts)
            return _parsed(texts, "%b %y" if monthly else "%Y %b %d")
        texts = _rewritten(r"^(\d\d?)\W?([A-Z][a-z]{2})\W?(\d\d)\b", lambda m: f"{m[1]} {m[2]} {_year(m[3])}", texts)
    return _parsed(texts)


def _year(digits: str) -> int:
    """Two digits stand for 1969 to 2068, as in POSIX."""
    return int(digits) if len(digits) > 2 else 1969 + (int(digits) - 69) % 100


def _numeric(texts: Sequence[str], order: str) -> Array:
    year, month, day = (order.index(part) + 2 for part in "ymd")
    texts = _rewritten(_NUMERIC, lambda m: f"{_year(m[year])}-{m[month]:0>2}-{m[day]:0>2}", texts)
    valid = re.compile(r"\d{4}-(0[1-9]|1[0-2])-")  # or pandas would try the month last
    return _parsed([text if valid.match(text) else "" for text in texts])


def _order(texts: list[str], dayfirst: bool | None, short_year: bool) -> str:
    """The order of day, month and year. Read in a wrong one, a series of dates has invalid ones, or jumps about."""
    if dayfirst is not None:
        return "dmy" if dayfirst else "mdy"
    days = list(dict.fromkeys(match[0] for match in map(_NUMERIC.match, texts) if match))[:_SAMPLE]
    readings = {order: _numeric(days, order) for order in ("mdy", "dmy", "ymd")[: 2 + short_year]}
    faults = {order: faults_of(seconds) for order, seconds in readings.items()}
    best, rival = sorted(faults, key=faults.__getitem__)[:2]
    if faults[best][:3] == faults[rival][:3] and not np.array_equal(
        np.argsort(readings[best]), np.argsort(readings[rival])
    ):
        choices = {"day first": Layout(dayfirst=True), "month first": Layout(dayfirst=False)}
        raise ambiguous(f"dates such as {days[1]} may have the day or the month first", choices)
    return best


def faults_of(seconds: Array) -> tuple[int, float, float, float]:
    """Invalid dates; the fractions of steps that are uneven, and that go against the usual direction; and the span."""
    known = seconds[~np.isnan(seconds)]
    if len(known) < 3:
        return len(seconds) - len(known), 0, 0, 0
    steps, spacing = np.diff(known), np.diff(np.sort(known))
    uneven = float(np.mean(np.abs(spacing - np.median(spacing)) > 0.15 * np.median(spacing)))
    against = float(min(np.mean(steps < 0), np.mean(steps > 0)))
    return len(seconds) - len(known), min(uneven, DISORDER), min(against, DISORDER), np.ptp(known)


def _across_centuries(seconds: Array) -> Array:
    """With years of two digits, a series in order that leaps by a century has only crossed from 1968 to 1969."""
    century = 36_525 * DAY
    leaps = np.nan_to_num(np.diff(seconds, prepend=np.nan) / century)
    leaps = np.where(np.abs(leaps) > 0.9, np.rint(leaps), 0)
    if not leaps.any() or np.count_nonzero(leaps) > 2:
        return seconds
    shifts = np.cumsum(leaps)
    return np.asarray(seconds - (shifts - shifts.min()) * century)
