"""From cells of text to values: gaps, numbers, and labels with one spelling."""

import re
import unicodedata
from collections import defaultdict
from itertools import filterfalse

import numpy as np

from cxkit._core.data.labels import alphabet_array, code_dtype
from cxkit._core.results.style import counted
from cxkit._core.types import Array

NUMBER = re.compile(r"[-+]?(\d+(?:\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
UNKNOWN_BASES = "NRYKMSWBDHVX-.?*"
_MISSING = {"", "n/a", "nan", "null", "<na>", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
#: Each line that is not a plainly written integer, or decimal.
_NO_INTEGER = re.compile(r"\n(?!-?(?:0|[1-9]\d{0,17})\n)(.*)(?=\n)", re.ASCII)
_NO_DECIMAL = re.compile(r"\n(?!-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]?\d\d?)?\n)(.*)(?=\n)", re.ASCII)
_NEGATIVE = re.compile(r"^(?:\((\d[\d.,]*)\)|(\d[\d.,]*)-)$")
#: Ways to write numbers other than plainly: a pattern, and the replacements that make them plain.
_NOTATIONS = [
    (re.compile(rf"[-+]?(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)({point}\d+)?([eE][-+]?\d+)?", re.ASCII), table)
    for group, point, table in (
        (r"[. ']", ",", str.maketrans(",", ".", ". '")),
        (r"[, ']", r"\.", str.maketrans("", "", ", '")),
    )
]


def is_missing(cell: str) -> bool:
    return cell == "NA" or cell.casefold() in _MISSING  # "na" is a syllable, and "Na" an element


def tidy(cell: str) -> str:
    if cell.isascii() and cell[:1].isalnum() and cell[-1].isalnum():
        return cell
    cell = cell.strip().strip("\0")
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        cell = cell[1:-1]
    return unicodedata.normalize("NFKC", cell).replace("−", "-") if len(cell) > 1 else cell


def from_tokens(tokens: list[str], notes: list[str]) -> Array:
    """The values of `tokens`, masked at gaps."""
    if not tokens:
        raise ValueError("it holds no data")
    if len(set(tokens[:: len(tokens) // 5000 + 1])) > 1000 and (values := _many_numbers(tokens, notes)) is not None:
        return values
    index = {token: code for code, token in enumerate(dict.fromkeys(tokens))}
    codes = np.fromiter(map(index.__getitem__, tokens), code_dtype(len(index)), len(tokens))
    if len(index) > 1000 and (values := _many_numbers(list(index), [])) is not None:
        gap = np.ma.getmaskarray(values)
        return with_gaps(codes, np.asarray(values)[~gap], gap, notes)
    return from_codes(codes, [tidy(token) for token in index], notes)


def _many_numbers(tokens: list[str], notes: list[str]) -> Array | None:
    """Event times or measurements, too many to look at one by one, if all but the gaps are written plainly."""
    text = "\n".join(["", *tokens, ""])
    if text.count("\n") != len(tokens) + 1:
        return None
    if "," in text and "." not in text and re.search(r",(\d\d?|\d{4,})\n", text):  # no group of thousands
        tokens = (text := text.replace(",", ".")).split("\n")[1:-1]
    for pattern, kind in ((_NO_INTEGER, int), (_NO_DECIMAL, float)):
        gaps: set[str] = set()
        for match in pattern.finditer(text):
            if match[1] not in gaps and not is_missing(tidy(match[1])):
                break
            gaps.add(match[1])
        else:
            if not gaps:
                return np.fromiter(map(kind, tokens), kind, len(tokens))
            missing, values = np.fromiter(map(gaps.__contains__, tokens), bool), np.zeros(len(tokens), kind)
            values[~missing] = np.fromiter(map(kind, filterfalse(gaps.__contains__, tokens)), kind)
            # pandas writes a column of integers with gaps as 1.0, 2.0, ...
            if kind is float and (values == np.rint(values)).all() and np.abs(values).max() < 2**53:
                values = values.astype(np.int64)
            return masked(values, missing, notes)
    return None


def from_codes(codes: Array, labels: list[str], notes: list[str]) -> Array:
    """The values of labels[codes], masked at gaps."""
    counts = sum(np.bincount(codes[i : i + (1 << 20)], minlength=len(labels)) for i in range(0, len(codes), 1 << 20))
    assert isinstance(counts, np.ndarray)
    gap = np.array([is_missing(label) for label in labels])
    if gap.all():
        raise ValueError("every value is empty or marked as missing")
    present = [label for label, absent in zip(labels, gap, strict=True) if not absent]
    values = _numbers(present, counts[~gap])
    if values is None:
        if _are_bases(present, counts[~gap]):
            gap |= [label.upper() in UNKNOWN_BASES for label in labels]
            values = np.array([label for label, absent in zip(labels, gap, strict=True) if not absent])
            values = values if np.char.islower(values).all() else np.char.upper(values)
        else:
            values = alphabet_array(_one_spelling(present, counts[~gap], notes))
    elif values.dtype.kind == "f" and len(set(values.tolist())) < len(set(present)) <= 32:
        notes.append("Took numbers that differ only in how they are written, such as 1.1 and 1.10, as one.")
    return with_gaps(codes, values, gap, notes)


def with_gaps(codes: Array, values: Array, gap: Array, notes: list[str]) -> Array:
    """`gap` marks the codes that are gaps, and `values` are those of the others."""
    data: Array = values[np.maximum(np.cumsum(~gap) - 1, 0)][codes]
    return masked(data, gap[codes], notes) if gap.any() else data


def masked(data: Array, missing: Array, notes: list[str]) -> Array:
    notes.append(f"Missing or unknown values are gaps: {missing.sum():,} of {len(data):,}.")
    return np.ma.MaskedArray(data, missing)


def _numbers(labels: list[str], counts: Array) -> Array | None:
    if len(labels) > 20:  # as accountants write negative numbers
        labels = [_NEGATIVE.sub(r"-\1\2", label) if label[-1] in ")-" else label for label in labels]
    labels = _plain_numbers(labels)
    numeric = np.fromiter(map(bool, map(NUMBER.fullmatch, labels)), bool)
    if not numeric.all():
        odd = [label for label, ok in zip(labels, numeric, strict=True) if not ok]
        infinite = all(label.casefold().lstrip("+-") in ("inf", "infinity") for label in odd)
        if counts[numeric].sum() >= 0.9 * counts.sum() and (numeric.sum() > 20 or infinite):
            raise ValueError(f"{odd[0][:40]!r} stands among numbers; correct it, or leave it empty to make it a gap")
        return None
    if any(re.fullmatch(r"0\d+", label) or len(label) > 300 for label in labels):  # codes such as 01 are not 1
        return None
    numbers = [int(label) if label.lstrip("+-").isdigit() else float(label) for label in labels]
    if not np.isfinite(np.array(numbers, float)).all():
        raise ValueError("a number is too large for floating point")
    if not all(number == int(number) and (isinstance(number, int) or abs(number) < 2**53) for number in numbers):
        return np.array(numbers, float)
    values = alphabet_array([int(number) for number in numbers])
    return values.astype(np.int8) if values.min() >= -128 and values.max() < 128 else values


def _plain_numbers(labels: list[str]) -> list[str]:
    """Rewrite decimal commas and grouped digits, if one notation fits every label."""
    odd = next((label for label in labels if not NUMBER.fullmatch(label)), None)
    tables = [] if odd is None else [table for pattern, table in _NOTATIONS if all(map(pattern.fullmatch, labels))]
    if len(tables) > 1 and (comma := next((label for label in labels if "," in label), None)):
        raise ValueError(f"the comma in {comma!r} may mark decimals or thousands; write a point, or remove it")
    return [label.translate(tables[-1]) for label in labels] if tables else labels


def _are_bases(labels: list[str], counts: Array) -> bool:
    if len(labels) > 50:
        return False
    letters = [label[:9].upper() for label in labels]
    known = counts[np.isin(letters, list("ACGTUN"))].sum()
    return set(letters) - set(UNKNOWN_BASES) in (set("ACGT"), set("ACGU")) and known > 0.95 * counts.sum()


def _one_spelling(labels: list[str], counts: Array, notes: list[str]) -> list[str]:
    """Spell Rain, RAIN and "rain." as the commonest of them. Case keeps short labels, such as a and A, apart."""
    keys = [label if label[0].isdigit() else _key(label) for label in labels]
    if len(set(keys)) == len(keys):
        return labels
    spellings: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for key, label, count in zip(keys, labels, counts.tolist(), strict=True):
        spellings[key][label] += count
    usual = {key: max(found, key=found.__getitem__) for key, found in spellings.items()}
    changed = sorted({(label, usual[key]) for label, key in zip(labels, keys, strict=True) if label != usual[key]})
    if changed:
        others = f", and {counted(len(changed) - 1, 'other spelling')} likewise" if len(changed) > 1 else ""
        notes.append(f"Took {changed[0][0]!r} as {changed[0][1]!r}{others}.")
    return [usual[key] for key in keys]


def _key(label: str) -> str:
    word = label.removesuffix(".")
    ordinary = word in (word.lower(), word.upper(), word.title(), word.capitalize())
    is_word = ordinary and word.replace(" ", "").isalpha() and (len(word) > 2 or word.lower() in ("no", "on", "up"))
    # Case tells a major chord from a minor one.
    return word.casefold() if is_word and word.lower() not in ("iii", "vii") else label
