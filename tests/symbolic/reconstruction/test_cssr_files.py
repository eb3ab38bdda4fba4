import re
import shutil

import pytest

from cxkit.cli import main
from cxkit.symbolic import processes

DECIMAL = r"\d+\.\d+(?:e-\d+)?"


def same_but_for_rounding(ours, theirs):
    assert re.sub(DECIMAL + " *", "#", ours) == re.sub(DECIMAL + " *", "#", theirs)
    numbers = [list(map(float, re.findall(DECIMAL, text))) for text in (ours, theirs)]
    assert numbers[0] == pytest.approx(numbers[1], abs=0.004)


@pytest.mark.parametrize(("name", "arguments"), [("even", ["3"]), ("trials", ["2", "-m"])])
def test_writes_the_files_of_the_original_program(data, tmp_path, monkeypatch, name, arguments):
    monkeypatch.chdir(tmp_path)
    for file in ("alphabet", name):
        shutil.copy(data / "cssr_format" / file, tmp_path)
    assert main(["cssr", "alphabet", name, *arguments]) == 0

    def both(suffix):
        return [(folder / f"{name}_{suffix}").read_text() for folder in (tmp_path, data / "cssr_format")]

    ours, theirs = both("state_series")
    assert ours == theirs
    same_but_for_rounding(*both("inf.dot"))
    same_but_for_rounding(*("\n".join(sorted(text.split("\n"))) for text in both("results")))
    ours, theirs = (dict(line.split(": ") for line in text.splitlines()) for text in both("info"))
    assert list(ours) == list(theirs)
    if name == "trials":
        theirs["Variation"] = "0"  # the original's value is a fault
    for key, value in theirs.items():
        if re.fullmatch(r"[\d.e-]+", value):
            assert float(ours[key]) == pytest.approx(float(value), abs=0.004)
        else:
            assert ours[key] == value


def test_options_and_the_order_of_the_alphabet(tmp_path, capsys):
    text = "".join("AB"[a] for a in processes.golden_mean().sample(3000, rng=0))
    (tmp_path / "alphabet").write_text("BCA\r\n")
    (tmp_path / "my data.txt").write_text(f"{text[:1500]}\r\n{text[1500:]}\r\n")
    assert main(["cssr", str(tmp_path / "alphabet"), str(tmp_path / "my data.txt"), "2", "-s", "0.01", "-ch"]) == 0
    assert "P(B) = 1\tP(C) = 0\tP(A) = 0\t" in (tmp_path / "my data.txt_results").read_text()
    assert (
        "Level: 0.01\nMultiline Mode: false\nChi-squared test used: true" in (tmp_path / "my data.txt_info").read_text()
    )
    assert (tmp_path / "my data.txt_inf.dot").read_text().startswith('digraph "')
    assert (tmp_path / "my data.txt_state_series").read_text().count(";") == 3000

    (tmp_path / "bad").write_text("ABAB\nABxB\n")
    assert main(["cssr", str(tmp_path / "alphabet"), str(tmp_path / "bad"), "2"]) == 2
    assert "'x' in line 2" in capsys.readouterr().err
    assert not list(tmp_path.glob("bad_*"))
