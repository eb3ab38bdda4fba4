"""Values as they are written."""

import numpy as np
import pandas as pd
import pytest

RNG = np.random.default_rng(0)
X = RNG.normal(15, 6, 300).round(1)
SIZES = np.ceil(RNG.pareto(1.1, 300) * 300).astype(int)
GAPS = np.isin(np.arange(300), [0, 1, 57, 200, 299])


def column(cells, separator=";"):
    return f"t{separator}x\n" + "".join(f"{i}{separator}{cell}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    "code",
    [
        -99.99,
        -999,
        -9999.0,
        9999.9,
        999.9,
        99999,
        1e20,
        "-1.0E+30",
        9.96921e36,
        -32768,
        "***",
        "-",
        ".",
        "#NULL!",
        "n.a.",
        "M",
    ],
)
@pytest.mark.parametrize("gaps", [GAPS, np.arange(300) == 150, np.arange(300) < 200], ids=["some", "one", "most"])
def test_codes_are_gaps(read, code, gaps):
    recording = read(
        column(code if gap else x for gap, x in zip(gaps, X, strict=True)), missing="M" if code == "M" else None
    )
    assert recording.data.tolist() == np.where(gaps, None, X).tolist()


@pytest.mark.parametrize("sizes", [SIZES, np.abs(X), RNG.poisson(30, 300), RNG.geometric(0.2, 300) - 1], ids=range(4))
def test_minus_one_among_sizes_is_a_gap(read, sizes):
    assert read(column(np.where(GAPS, -1, sizes))).data.tolist() == np.where(GAPS, None, sizes).tolist()


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.choice([-1, 0, 1], 300),
        lambda rng: np.clip(rng.normal(12, 5, 300).round(), -1, None),
        lambda rng: rng.integers(100, size=300),
        lambda rng: np.minimum(rng.normal(80, 12, 300).round(), 99),
        lambda rng: np.append(np.minimum(rng.zipf(1.8, 2000), 800), 999),
        lambda rng: np.append(rng.normal(0, 40, 300).clip(-95).round(1), -99.9),
        lambda rng: rng.choice([1, 2, 9], 300),
        lambda rng: 10 ** rng.uniform(0, 25, 300),
    ],
)
def test_data_that_look_like_codes_stay(read, draw):
    assert sum(np.ma.is_masked(read(column(draw(np.random.default_rng(seed)))).data) for seed in range(20)) <= 1


def test_the_user_has_the_last_word_on_codes(read):
    table = pd.DataFrame({"size": np.where(GAPS, -1, SIZES), "change": np.where(GAPS, -1, X - 15.05)})
    found = read(table)
    assert (found.channels().isna().sum().tolist(), found.layout.missing) == ([5, 0], (("size", -1),))
    assert read(table, flags=found.layout.flags).channels().isna().sum().tolist() == [5, 0]
    assert read(table, missing={"change": -1}).channels().isna().sum().tolist() == [0, 5]
    assert read(table, flags="--missing -1").channels().isna().sum().tolist() == [5, 5]
    assert read(table, flags="--missing none").channels().isna().sum().tolist() == [0, 0]
    assert read(column(["EU", "NA", "?"] * 9), missing=()).data.tolist() == ["EU", "NA", "?"] * 9


def german(text):
    return text.translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    ("spell", "unit"),
    [
        ("{:.1f}%".format, "%"),
        (lambda x: german(f"{x:.1f} %"), "%"),
        (lambda x: f"{'-' * (x < 0)}${abs(x):,.2f}", "$"),
        (lambda x: german(f"{x:,.2f} €"), "€"),
        (lambda x: f"{x:,.1f}".replace(",", "\u202f"), None),
        (lambda x: f"{x:,.1f}".replace(",", "'"), None),
        ("{:.1f} °C".format, "°C"),
        (lambda x: f"{x:.6e}".replace("e", "D"), None),
        ("{:08.1f}".format, None),
        (lambda x: f"{x / 1000:.4f}K" if x > 1000 else f"{x:.1f}", None),
        (lambda x: german(f"{x:.1f}") if x > 1000 else f"{x:.1f}", None),
    ],
)
@pytest.mark.parametrize("shape", [column, "\n".join])
def test_notations(read, spell, unit, shape):
    values = (X * 99.9).round(1).tolist()
    recording = read(shape([spell(x) for x in values]))
    assert (recording.kind, recording.data.tolist()) == ("measurements", pytest.approx(values))
    assert list(recording.units.values()) == [unit] * bool(unit)


def test_a_decimal_comma_in_one_column(read):
    table = pd.DataFrame({"a": X, "b": [german(str(x)) for x in X]})
    assert read(table).channels().to_numpy().T.tolist() == [X.tolist()] * 2


def test_thousands_or_decimals(read, offers):
    text = column(german(f"{size:,}") for size in SIZES.clip(max=900_000))
    decimals, thousands = offers(text, "point in '.*' may mark decimals or thousands")
    assert (decimals.data.max() < 1000, thousands.data.tolist()) == (True, SIZES.clip(max=900_000).tolist())
    assert read(text + "300;1.234.567\n").data[-1] == 1_234_567
    assert read(column(f"{x:.3f}" for x in np.abs(X) + 1)).data.tolist() == pytest.approx(np.abs(X) + 1)


def test_commas_in_a_single_column(read, offers):
    cells = [german(str(x)) for x in np.abs(X)]
    assert read("\n".join(["v", *cells])).data.tolist() == np.abs(X).tolist()
    one, two = offers("\n".join(cells), "may mark decimals or part two columns")
    assert (one.data.tolist(), two.data.shape) == (np.abs(X).tolist(), (300, 2))
    with pytest.raises(ValueError, match="decimal commas need quotes"):
        read("date,v\n" + "".join(f"2020-01-{i + 1:02d},{cell}\n" for i, cell in enumerate(cells[:30])))


@pytest.mark.parametrize("word", ["trace", "<0.1", "12..5", "inf"])
@pytest.mark.parametrize("fraction", [0.005, 0.4])
def test_numbers_among_words_are_never_labels_unasked(offers, word, fraction):
    odd = np.random.default_rng(1).random(300) < fraction
    odd[100] = True
    as_gaps, *_ = offers(column(word if gap else x for gap, x in zip(odd, X, strict=True)), "stands among numbers")
    assert as_gaps.data.tolist() == np.where(odd, None, X).tolist()


def test_a_few_numbers_among_words_are_labels(read):
    stages = RNG.choice(["W", "1", "2", "3", "R"], 300).tolist()
    assert read(column(stages)).data.tolist() == stages


def test_a_short_row_between_spaces_is_refused(read):
    rows = [f"{i} {x} {-x}" for i, x in enumerate(X)]
    with pytest.raises(ValueError, match="has 2 cells, not 3"):
        read("\n".join([*rows[:50], "50 3.5", *rows[51:]]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252", "koi8-r", "utf-16-le"])
def test_encodings_in_a_long_file(read, encoding):
    labels = ["sun", "fog"] * 40_000 + ["дождь" if encoding == "koi8-r" else "grêle"] * 2
    given = encoding if encoding in ("koi8-r", "utf-16-le") else None
    assert read(column(labels).encode(encoding), encoding=given).data.tolist() == labels
