import json
import pickle
from functools import partial

import numpy as np
import pytest

from cxkit import Estimate, complexity
from cxkit.symbolic import processes

X = processes.even().sample(2000, rng=0)
TABLE = X.reshape(-1, 4)


@pytest.mark.parametrize(
    ("measure", "data"),
    [
        (complexity.excess_entropy, X),
        (complexity.stochastic_complexity, X),
        (complexity.thermodynamic_depth, X),
        (complexity.fluctuation_complexity, X),
        (complexity.self_dissimilarity, X),
        (complexity.hierarchical_complexity, X),
        (complexity.tse, TABLE),
        (partial(complexity.information_flow, i=0, j=1), TABLE),
        (complexity.graph_complexity, np.roll(np.eye(5), 1, axis=1)),
    ],
)
def test_every_measure_is_a_float_with_its_evidence(measure, data):
    result = measure(data)
    value, (low, high), copied = result.value, result.interval, pickle.loads(pickle.dumps(result))
    assert isinstance(result, Estimate)
    assert type(value) is type(low) is type(result + 1) is float
    assert low <= result == pytest.approx(value) == copied
    assert result <= high
    assert (f"{result:.3f}", f"{result}", json.dumps(result)) == (f"{value:.3f}", str(value), str(value))
    assert np.array([result]).dtype == float
    assert repr(copied) == repr(result) != repr(value)
    with pytest.raises(AttributeError):
        result.value = 0


@pytest.mark.parametrize(
    ("measure", "data"),
    [
        (complexity.excess_entropy, X),
        (partial(complexity.excess_entropy, length=3), X),
        (complexity.thermodynamic_depth, X),
        (complexity.fluctuation_complexity, X),
        (complexity.self_dissimilarity, X),
        (partial(complexity.emergence, coarse=processes.golden_mean().sample(2000, rng=0)), X),
        (complexity.tse, TABLE),
        (partial(complexity.information_flow, i=0, j=1), TABLE),
        (complexity.graph_complexity, np.random.default_rng(0).random((12, 12)) < 0.3),
        (complexity.self_organization, np.where(np.arange(40)[:, None] < 9, X.reshape(40, 50), X[:50])),
    ],
)
def test_the_confidence_level_widens_the_interval_and_leaves_the_value(measure, data):
    narrow, usual, wide = (measure(data, confidence_level=level) for level in (0.5, 0.95, 0.999))
    assert float(narrow) == float(usual) == float(wide) == measure(data).value
    assert wide.interval[0] <= usual.interval[0] <= narrow.interval[0] <= narrow.interval[1] < usual.interval[1]
    assert usual.interval[1] < wide.interval[1]
    assert "99.9% interval" in repr(wide)
