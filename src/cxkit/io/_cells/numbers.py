"""Numbers as people write them: with decimal commas, grouped digits, and signs of percent or currency."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from cxkit._core.types import Array
from cxkit.io._layout import Layout, ambiguous

NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
#: Longer text is a code, and would overflow a float.
LONGEST = 64
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪]|(?:USD|EUR|GBP|CHF|JPY)\b)"
_WRITTEN = re.compile(
    rf"(?P<before>\(?[-+]? ?{_CURRENCY}? ?[-+]?)(?P<digits>\d(?:[\d.,' ]*\d)?\.?|[.,]\d+)(?P<power>[eEdD][-+]?\d+)?"
    rf" ?(?P<after>(?:[%‰]|{_CURRENCY})?[-)*#]?|(?P<unit>[a-zA-Zμ°][a-zA-Zμ°/]{{0,7}}[23]?))",
    re.ASCII,
)
#: For each decimal mark, the digits that it allows. The second way to group them is India's.
_NOTATIONS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([, ']\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?"),
}
_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
#: Where these differ from number to number, they are no units.
_SCALES = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "bn": 1e9}
#: Among this many decimals whose trailing zeros were dropped, 88% of the time one has fewer than three places.
_MANY_DECIMALS = 20


class Numbers(NamedTuple):
    """The value of each text, or NaN where it is no number; the `unit` written after them; and any `doubt`."""

    values: Array
    unit: str = ""
    doubt: ValueError | None = None


def parse_numbers(texts: Sequence[str], decimal: str | None) -> Numbers:
    """`texts` are distinct. `decimal` decides only where both marks fit all of them."""
    parts = [_WRITTEN.fullmatch(text) if len(text) <= LONGEST else None for text in texts]
    found = {i: part for i, part in enumerate(parts) if part}
    units = {part["unit"] for part in found.values()}
    scales = _SCALES if len(units) > 1 and units - {None} <= _SCALES.keys() else {}
    digits = [part["digits"] for part in found.values()]
    marks, doubt = _marks(digits, decimal)
    values = np.full(len(texts), np.nan)
    for (i, part), mark in zip(found.items(), marks, strict=True):
        if mark and part["before"].startswith("(") == part["after"].endswith(")"):
            size = float(part["digits"].translate(_PLAIN[mark]) + (f"e{part['power'][1:]}" if part["power"] else ""))
            negative = "-" in part["before"] or part["after"].endswith(("-", ")"))  # as accountants write them too
            size = float(f"{size * scales[part['unit']]:.15g}") if part["unit"] in scales else size
            values[i] = -size if negative else size
    signs = {re.sub(r"[-+()*# ]", "", part["before"] + part["after"]) for part in found.values()} - {"", *scales}
    if len(signs) > 1:
        doubt = ValueError(f"its numbers are in different units: {' and '.join(sorted(signs)[:3])}")
    return Numbers(values, max(signs) if signs else "", doubt)


def decimal_mark(cells: Collection[str]) -> str | None:
    """The mark that some of a file's cells can only be read with, unless others need the other."""
    digits = {part["digits"] for cell in cells if len(cell) <= LONGEST and (part := _WRITTEN.fullmatch(cell))}
    fitting = ([mark for mark, notation in _NOTATIONS.items() if notation.fullmatch(text)] for text in digits)
    needed = {marks[0] for marks in fitting if len(marks) == 1}
    return needed.pop() if len(needed) == 1 else None


def may_group_by_points(digits: Collection[str]) -> bool:
    """Whether numbers such as 26.610 beside 363 may be whole. Decimals would have the same places, or often fewer."""
    pointed = {text for text in digits if "." in text}
    return (
        any(text.isdecimal() and 0 < int(text) < 1000 for text in digits)
        and all(re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) for text in pointed)
        and (len(pointed) >= _MANY_DECIMALS or any(text.endswith("0") for text in pointed))
    )


def _marks(digits: list[str], decimal: str | None) -> tuple[list[str | None], ValueError | None]:
    """The decimal mark of each number, or None if it has no valid form; and the refusal, if the mark is in doubt."""
    fits = {mark: [bool(notation.fullmatch(text)) for text in digits] for mark, notation in _NOTATIONS.items()}
    mark, doubt = max(fits, key=lambda mark: (sum(fits[mark]), mark == decimal)), None
    if decimal is None and fits["."] == fits[","]:
        valid = [text for text, fit in zip(digits, fits["."], strict=True) if fit]
        if example := next((text for text in valid if "," in text), None):
            doubt = _doubt(example, "comma", decimals=",", thousands=".")
        elif may_group_by_points(valid):
            doubt = _doubt(next(text for text in valid if "." in text), "point", decimals=".", thousands=",")
    other = "." if mark == "," else ","
    # Typed columns mix 1,5 and 2.5. That is safe unless some number fits both marks and they disagree on it.
    mixed = not any(a and b and not text.isdecimal() for text, a, b in zip(digits, *fits.values(), strict=True))
    return [mark if a else other if b and mixed else None for a, b in zip(fits[mark], fits[other], strict=True)], doubt


def _doubt(example: str, name: str, decimals: str, thousands: str) -> ValueError:
    readings = {"decimals": Layout(decimal=decimals), "thousands": Layout(decimal=thousands)}
    return ambiguous(f"the {name} in {example!r} may mark decimals or thousands", readings)
