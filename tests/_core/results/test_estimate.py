import math
import pickle
from dataclasses import dataclass

import numpy as np
import pytest

import cxkit as cx


@dataclass(frozen=True, eq=False, repr=False)
class Rate(cx.Estimate):
    n: int

    def _unit(self):
        return "bits"

    def _details(self):
        return [f"from {self.n} words"]


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Rate(1 / 3, (0.25, math.inf), 7), "<Rate: 0.3333 bits (95% interval 0.25 to inf), from 7 words>"),
        (Rate(None, None, 7, reason="all words are new"), "<Rate: none, because all words are new>"),
        (cx.Estimate(2.0, (2.0, 2.0)), "<Estimate: 2>"),
        (cx.Estimate(-0.0, None), "<Estimate: 0>"),
        (cx.Estimate(0.5, (0.0, 1.0), confidence_level=None), "<Estimate: 0.5 (bounds 0 to 1)>"),
        (cx.Estimate(3e5, (1e5, 4e5), confidence_level=0.9), "<Estimate: 300,000 (90% interval 100,000 to 400,000)>"),
        (cx.Estimate(1.000013, (1.00001, 1.000016)), "<Estimate: 1.000013 (95% interval 1.00001 to 1.000016)>"),
        (cx.Estimate(np.ones(2), (np.zeros(2), np.ones(2))), "<Estimate: [1. 1.] (95% interval [0. 0.] to [1. 1.])>"),
    ],
)
def test_repr(estimate, text):
    assert repr(estimate) == repr(pickle.loads(pickle.dumps(estimate))) == text


def test_float_is_the_value_or_raises_the_reason():
    assert float(Rate(0.5, (0, 1), 3)) == 0.5
    with pytest.raises(ValueError, match="no value, because all words are new"):
        float(Rate(None, None, 3, reason="all words are new"))
