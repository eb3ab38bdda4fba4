import numpy as np
import pandas as pd
import pytest

import cxkit as cx
from cxkit._core.data.symbols import as_symbols

X = np.random.default_rng(0).integers(3, size=500)
WORDS = np.array(["fog", "rain", "sunshine"])


def read_only(array):
    array.flags.writeable = False
    return array


FORMS = {
    "list": X.tolist(),
    "signed list": (X * 100 - 100).tolist(),
    "list past a byte": (X * 100).tolist(),
    "iterator": None,
    "signed": X - 1,
    "near 10^9": X + 10**9,
    "far apart": X * 2**32,
    "extremes": np.array([-(2**63), 0, 2**63 - 1])[X],
    "unsigned": np.array([1, 2**63, 2**64 - 1], np.uint64)[X],
    "bytes across the sign": np.array([0, 127, 255], np.uint8)[X],
    "huge": [[-1, 2**63, 2**63 + 1][i] for i in X],
    "big-endian": X.astype(">i4"),
    "int16": X.astype(np.int16),
    "float32": X.astype(np.float32),
    "fractions": X * 0.25 + 0.1,
    "signed zero": np.where(X == 0, np.resize([0.0, -0.0], 500), X),
    "strided": np.repeat(X, 2)[::2],
    "read-only": read_only(X.astype(np.uint8)),
    "column": np.asfortranarray(X[:, None]),
    "string": "".join("aβ🐦"[i] for i in X),
    "words": WORDS[X],
    "word list": WORDS[X].tolist(),
    "string dtype": WORDS[X].astype(np.dtypes.StringDType()),
    "series": pd.Series(X, index=np.arange(500)[::-1] * 3),
    "categorical": pd.Series(WORDS[X], dtype="category"),
    "nullable": pd.Series(X + 2**60, dtype="Int64"),
    "frame": pd.DataFrame({"x": WORDS[X]}),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_spelling_gives_the_same_codes_and_measures(form):
    def x():
        return iter(X.tolist()) if form == "iterator" else FORMS[form]

    assert as_symbols(x()).codes.tolist() == X.tolist()
    assert cx.info.mutual_information(x(), np.roll(X, 1)) == pytest.approx(cx.info.mutual_information(X, np.roll(X, 1)))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([], "data is empty"),
        ([0.0, 1.0, np.nan], "data has nan at position 2"),
        (np.array([0, np.inf]), "data has inf at position 1"),
        (["a", None, "b"], "None at position 1"),
        (["a", "b", float("nan")], "nan at position 2"),
        (pd.Series([1, pd.NA], dtype="Int64"), "position 1"),
        (cx.trials([0, 1], [0, np.nan]), "trial 1 of data has nan at position 1"),
        (np.zeros((3, 500), int), r"cx.trials\(\*array\)"),
        ([[0, 1], [0, 1, 1]], "cx.trials"),
        (np.zeros((500, 2), int), "2 columns"),
        (np.random.default_rng(0).normal(size=500), "measurements"),
        (np.arange(65_537), "limit of 65,536"),
        ([1, "1"], "one type"),
        (cx.trials([0, 1], "01"), "one type"),
        (7, "must be a sequence"),
        ([1j, 2j], "real numbers or text"),
    ],
)
def test_bad_input_is_named(bad, message):
    with pytest.raises((ValueError, TypeError), match=message):
        as_symbols(bad)


def test_categories_are_symbols_whatever_their_values():
    halves = pd.Series(np.arange(100) % 50 + 0.5, dtype="category")
    assert as_symbols(halves).k == 50
    assert cx.info.entropy(halves) == pytest.approx(np.log2(50))
    assert as_symbols(pd.cut(X, [-1, 0, 2])).alphabet.tolist() == ["(-1, 0]", "(0, 2]"]


def test_a_model_knows_its_symbols_in_other_spellings():
    assert as_symbols(["rain", "Sun", "x"], alphabet=np.array(["Rain", "Sun", "X"])).codes.tolist() == [0, 1, 3]
    assert as_symbols("10", alphabet=np.arange(2)).codes.tolist() == [1, 0]


def test_infinity_is_not_a_gap():
    with pytest.raises(ValueError, match="inf at position 1"):
        as_symbols([np.nan, np.inf, 1], nan_policy="omit")


def test_gaps_and_trials_cut_segments():
    gappy = np.ma.masked_equal([9, 0, 1, 9, 9, 1], 9)
    symbols = as_symbols(cx.trials(gappy, [], [1, None, 0, 0]), nan_policy="omit")
    assert symbols.codes.tolist() == [0, 1, 1, 1, 0, 0]
    assert symbols.bounds.tolist() == [0, 2, 3, 4, 6]
    parts = symbols.scatter(np.arange(6), -1)
    assert [part.tolist() for part in parts] == [[-1, 0, 1, -1, -1, 2], [], [3, -1, 4, 5]]


def test_parts_keep_the_segments_apart():
    symbols = as_symbols(cx.trials(*np.arange(100).reshape(10, 10)))
    assert symbols.between(15, 40).bounds.tolist() == [0, 5, 15, 25]
    part = symbols.spread(40)
    assert len(part) == 40
    for segment in np.split(part.codes.astype(int), part.bounds[1:-1]):
        assert (np.diff(segment) == 1).all()
        assert segment[0] // 10 == segment[-1] // 10
