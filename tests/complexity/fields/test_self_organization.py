import pickle

import numpy as np
import pytest

import cxkit as cx
from cxkit.complexity import local_causal_states, self_organization


def sticky(rng, shape, keep=0.9, bias=0.5):
    """Each cell keeps its value, or else is redrawn. `bias` may change with time."""
    field = rng.random(shape) < np.reshape(bias, (-1, *[1] * (len(shape) - 1)))
    for t, kept in enumerate(rng.random(shape)[1:] < keep):
        field[t + 1][kept] = field[t][kept]
    return field


STATIONARY = {
    "line": lambda rng: sticky(rng, (60, 200)),
    "tiny": lambda rng: sticky(rng, (20, 30)),
    "narrow": lambda rng: sticky(rng, (300, 20), 0.95),
    "plane with rare cones": lambda rng: sticky(rng, (40, 24, 24)),
    "trials": lambda rng: cx.trials(*(sticky(rng, (20, 60)) for _ in range(5))),
}


@pytest.mark.parametrize("name", STATIONARY)
def test_holds_its_level(name):
    rng = np.random.default_rng(0)
    assert sum(self_organization(STATIONARY[name](rng)).rises for _ in range(200)) <= 18  # 10, and 2.6 deviations


@pytest.mark.parametrize("runs", [1, 5])
def test_finds_a_slow_rise(runs):
    rng, bias = np.random.default_rng(0), np.linspace(0.25, 0.5, 60)
    fields = (cx.trials(*(sticky(rng, (60, 1000 // runs), 0.8, bias) for _ in range(runs))) for _ in range(40))
    assert sum(self_organization(field).rises for field in fields) >= 36


def test_a_fall_is_no_rise():
    test = self_organization(sticky(np.random.default_rng(0), (60, 1000), 0.8, np.linspace(0.5, 0.1, 60)))
    assert test.interval[1] < 0
    assert not test.self_organized


def copies(input, rng):
    return input


def spirals(input, rng):
    return cx.lattice.Automaton(cx.lattice.cyclic(4, 2), input).run(40)


def test_order_copied_from_the_input_is_not_self_organized():
    input = np.random.default_rng(0).integers(2, size=(60, 400))
    input[20:] = input[20]
    test = self_organization(copies, input)
    assert test.rises
    assert not test.with_noise.rises
    assert not test.self_organized
    assert self_organization(copies, input, noise=lambda input, rng: rng.permutation(input, axis=1)).self_organized


def test_spirals_grow_from_noise_too(ax):
    start = np.random.default_rng(0).integers(4, size=(50, 50))
    test, threaded = (self_organization(spirals, start, n_resamples=4, workers=workers) for workers in (1, 2))
    assert test.self_organized
    assert test.with_noise.rise == threaded.with_noise.rise == pytest.approx(test.rise, abs=1)
    assert repr(pickle.loads(pickle.dumps(test))) == repr(test)
    assert np.array_equal(test.plot(ax).lines[1].get_ydata(), test.with_noise.curve)


def test_lost_frames_are_passed_over():
    field = sticky(np.random.default_rng(0), (60, 1000), 0.8, np.linspace(0.1, 0.5, 60)).astype(float)
    field[[0, 50]] = np.nan
    test = self_organization(field, nan_policy="omit")
    assert test.rises
    assert (test.early, test.late) == (range(2, 3), range(58, 59))


FIELD = np.zeros((20, 20))


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ([FIELD[:6]], {}, ValueError, "needs 6 labelled times"),
        ([FIELD], {"window": 0.6}, ValueError, "at most 0.5"),
        ([FIELD], {"level": 0}, ValueError, "level"),
        ([FIELD, FIELD], {}, TypeError, "must be a function"),
        ([copies], {}, TypeError, "pass its input"),
        ([copies, FIELD], {"n_resamples": 1}, ValueError, "n_resamples"),
        ([local_causal_states(FIELD)], {"past": 2}, TypeError, "already fitted"),
    ],
)
def test_bad_input(arguments, options, error, message):
    with pytest.raises(error, match=message):
        self_organization(*arguments, **options)
