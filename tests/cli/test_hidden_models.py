import json

import numpy as np
import pytest

import cxkit as cx
from cxkit.cli import main


@pytest.mark.parametrize("name", ["hmm", "generator", "oom", "hmm_gaussian", "hmm_poisson"])
def test_sample_then_score(root, tmp_path, capsys, name):
    path, drawn = root / f"tests/symbolic/saved/{name}_v1.json", tmp_path / "drawn.txt"
    assert main(["sample", str(path), "300", "--seed", "1"]) == 0
    drawn.write_text(capsys.readouterr().out)
    model = cx.symbolic.load(path)
    x = model.sample(300, rng=1)
    assert main(["score", str(path), str(drawn), "--json"]) == 0
    scored = json.loads(capsys.readouterr().out)
    assert (scored["n"], scored["log_likelihood"]) == (300, pytest.approx(model.log_likelihood(x)))
    assert main(["score", str(path), str(drawn), "--each"]) == 0
    assert np.array(capsys.readouterr().out.split(), float) == pytest.approx(model.surprisal(x), rel=1e-5)


def test_a_model_that_needs_inputs_is_refused(root, capsys):
    assert main(["sample", str(root / "tests/symbolic/saved/psr_v1.json"), "5"]) == 2
    assert "needs a sequence of inputs" in capsys.readouterr().err
