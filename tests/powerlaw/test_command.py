import json

import numpy as np
import pytest

from cxkit.cli import main
from cxkit.powerlaw import PowerLaw, fit

SIZES = PowerLaw(2.3, discrete=True).sample(300, rng=0)


@pytest.fixture
def run(tmp_path, capsys):
    def command(text, *options, name="sizes.txt"):
        (tmp_path / name).write_text(text)
        return main(["powerlaw", str(tmp_path / name), *options]), *capsys.readouterr()

    return command


def test_sorted_values_are_sizes(run):
    x = np.sort(PowerLaw(2.5).sample(300, rng=0))
    found, expected = json.loads(run("\n".join(map(str, x)), "--json")[1]), fit(x)
    assert list(found["alpha"].values()) == pytest.approx([expected.alpha, *expected.interval])
    assert (found["xmin"]["value"], found["pvalue"]) == pytest.approx((expected.xmin, expected.test().pvalue))


def test_column_with_zeros_and_gaps(run):
    text = "name,size\n" + "".join(f"n{i},{size}\n" for i, size in enumerate([0, -2, "", *SIZES]))
    status, output, _ = run(text, "--column", "size", "--xmin", "1", name="sizes.csv")
    assert status == 0
    assert f"{fit(SIZES, xmin=1).alpha:.4f}" in output
    assert output.endswith("Left out 1 zero.\nLeft out 1 negative value.\nLeft out 1 gap.\n")


def test_magnitudes_up_to_a_largest(run):
    x = PowerLaw(2, -1, log_base=10, step=0.1).sample(500, rng=0)
    found = json.loads(run("\n".join(map(str, x)), "--json", "--log-base", "10", "--xmax", "0.5")[1])
    assert (found["xmax"], found["step"], found["n_above"]) == (0.5, 0.1, (x > 0.5).sum())
    assert found["alpha"]["low"] < 2 < found["alpha"]["high"]


def test_rows_are_pooled(run):
    text = "\n".join(" ".join(map(str, row)) for row in np.split(SIZES, [120]))
    found = json.loads(run(text, "--json", "--no-discrete")[1])
    assert (found["n"], found["discrete"]) == (300, False)


@pytest.mark.parametrize(
    ("text", "message"),
    [("1\n20\n3\n", "too few data"), ("a,b\n" + "5,2\n3,7\n" * 20, "--column: a, b"), ("cat\ndog\ncat\n", "numbers")],
)
def test_bad_files(run, text, message):
    status, output, error = run(text)
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert message in error
