"""Dates that are written as one number, such as 20240131, 202405 for a month or a week, or 310124."""

from collections.abc import Iterator

from cxkit._core.types import Array

#: The forms of each number of digits, the likeliest first. A number may have lost a leading zero.
_FORMS = {
    6: ("YYYYmm", "YYYYww", "YYmmdd", "ddmmYY", "mmddYY"),
    7: ("YYYYjjj", "ddmmYYYY", "mmddYYYY"),
    8: ("YYYYmmdd", "ddmmYYYY", "mmddYYYY"),
    10: ("YYYYmmddHH",),
    12: ("YYYYmmddHHMM",),
    14: ("YYYYmmddHHMMSS",),
}
_FIELDS = {
    "Y": ("year", 1500, 2199),
    "m": ("month", 1, 12),
    "w": ("week", 0, 53),
    "j": ("day of the year", 1, 366),
    "d": ("day", 1, 31),
    "H": ("hour", 0, 24),
    "M": ("minute", 0, 59),
    "S": ("second", 0, 60),
}


def readings(numbers: Array) -> Iterator[tuple[str, dict[str, Array]]]:
    """Each form in which all the numbers are dates, with its parts. NaN is no date, and stays so."""
    known = numbers[numbers == numbers]
    if not len(known) or not 1e4 <= known.min() <= known.max() < 1e14 or (known % 1).any():
        return
    for form in _FORMS.get(max(len(str(int(known.max()))), 6), ()):
        parts = {}
        for letter in dict.fromkeys(form):
            name, least, most = _FIELDS[letter]
            part = numbers // 10.0 ** (len(form) - form.rindex(letter) - 1) % 10 ** form.count(letter)
            if (letter != "Y" or form.count("Y") == 4) and ((part < least) | (part > most)).any():
                break
            parts[name] = part
        else:
            yield form, parts
