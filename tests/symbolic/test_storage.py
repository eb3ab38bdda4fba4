import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from cxkit.symbolic import ContextTree, Machine, causal_states, cssr, hmm, load, markov_chain, oom, processes, psr, vlmm

SAVED = Path(__file__).parent / "saved"
X = processes.foulkes().sample(400, rng=3)
FITS = [causal_states, lambda x: cssr(x, 3), vlmm, lambda x: vlmm(x, method="context"), markov_chain]
FITS += [lambda x: hmm(x, 2, restarts=1), oom]
ALPHABETS = [[False, True], [-1, 1], [0.1, 0.7], ["é", 'a "b"\n'], [b"a", b"\xff"], [2**70, -1], np.float32([0.1, 2])]


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("alphabet", ALPHABETS)
def test_save_then_load_is_the_same_model(tmp_path, fit, alphabet):
    x = np.array(alphabet)[X]
    model = fit(x)
    model.save(tmp_path / "a.json")
    for twin in (type(model).load(tmp_path / "a.json"), pickle.loads(pickle.dumps(model))):
        twin.save(tmp_path / "b.json")
        assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
        assert twin.alphabet.dtype == model.alphabet.dtype
        assert np.array_equal(twin.surprisal(x), model.surprisal(x))
        assert np.array_equal(twin.sample(100, rng=0), model.sample(100, rng=0))


def test_version_1_files_open_whole():
    # These files stay as they are for good: every later release must read them.
    machine, tree = Machine.load(SAVED / "machine_v1.json"), ContextTree.load(SAVED / "tree_v1.json")
    fields = json.loads((SAVED / "machine_v1.json").read_text())
    assert machine.probabilities.tolist() == fields["probabilities"]
    assert machine.evidence.counts.tolist() == fields["evidence"]["counts"]
    assert len(machine.evidence.rivals) == len(fields["evidence"]["rivals"]) > 0
    assert tree.contexts == [(), ("a",), ("b",)]
    assert tree.predict_proba("a") == pytest.approx(np.array([20.5, 30.5, 10.5]) / 61.5)


def test_version_1_hidden_state_files_open_whole(tmp_path):
    for path in [*SAVED.glob("[hopw]*_v1.json"), SAVED / "transducer_v1.json"]:
        load(path).save(tmp_path / "again.json")
        assert json.loads((tmp_path / "again.json").read_text()) == json.loads(path.read_text())
    for name in ("hmm", "oom", "weighted_trees"):  # of the even process
        assert load(SAVED / f"{name}_v1.json").predict_proba("ab")[1] > 0.95
    for name in ("psr", "transducer"):  # a delay
        assert load(SAVED / f"{name}_v1.json").predict_proba("r", [0])[0, 1] > 0.95
    assert load(SAVED / "hmm_poisson_v1.json").word_probability([0]) == pytest.approx((2 / np.e + np.exp(-6)) / 3)
    assert load(SAVED / "hmm_gaussian_v1.json").log_likelihood([[0, 1]]) == pytest.approx(
        -np.log(2 * np.pi * 1.75**0.5)
    )


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("emission", ["gaussian", "poisson"])
def test_models_of_numbers_come_back_bit_for_bit(tmp_path, emission, columns):
    x = np.random.default_rng(0).poisson(30 + 40 * X[:, None], (len(X), columns))
    model = hmm(x, 2, emission=emission, restarts=2)
    model.save(tmp_path / "m.json")
    for twin in (load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(twin.posterior(x), model.posterior(x))
        assert np.array_equal(twin.sample(50, rng=0), model.sample(50, rng=0))
        assert (vars(twin.evidence), twin.n_parameters) == (vars(model.evidence), model.n_parameters)


def test_a_psr_comes_back_bit_for_bit(tmp_path):
    model = psr(X[1:] == 1, X[:-1])
    model.save(tmp_path / "m.json")
    for twin in (load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(twin.surprisal(X[1:] == 1, X[:-1]), model.surprisal(X[1:] == 1, X[:-1]))


def test_intervals_survive(tmp_path):
    machine = causal_states(X)
    machine.save(tmp_path / "m.json")
    assert load(tmp_path / "m.json").intervals() == machine.intervals()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[1]", "not a saved model"),
        ('{"format": "cxkit-model", "version": 99}', "upgrade cxkit"),
        ('{"format": "cxkit-model", "version": 1}', "damaged"),
        ('{"format": "cxkit-model", "version": 1, "kind": "new"}', "upgrade cxkit"),
    ],
    ids=range(6),
)
def test_other_files_are_refused(tmp_path, text, message):
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "m.json")


def places(node, path=()):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


@pytest.mark.parametrize(
    "name", ["machine_v1.json", "tree_v1.json", "hmm_v1.json", "hmm_gaussian_v1.json", "oom_v1.json"]
)
def test_a_damaged_file_is_refused_or_still_works(tmp_path, name):
    fields, refusals = json.loads((SAVED / name).read_text()), []
    for *path, key in list(places(fields))[:150]:
        for value in (-2, 0, 10**6, 10**30, "x", None, []):
            damaged = node = copy.deepcopy(fields)
            for step in path:
                node = node[step]
            node[key] = value
            (tmp_path / name).write_text(json.dumps(damaged))
            try:
                model = load(tmp_path / name)
            except ValueError as error:
                refusals.append(str(error))
                continue
            assert np.isfinite(model.log_likelihood(model.sample(50, rng=0)))
    assert len(refusals) > 100
    assert all(name in refusal for refusal in refusals)


def test_a_version_2_file_opens_whole(tmp_path):
    machine = Machine.load(SAVED / "machine_v2.json")  # of trials that pass from 0 through 1 to 2
    machine.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads((SAVED / "machine_v2.json").read_text())
    assert machine.log_likelihood([0, 0, 1, 1, 2]) == pytest.approx(-4.070483695024311)
    assert machine.entropy_rate is None
