import numpy as np
import pytest

import cxkit as cx
from cxkit._core.parallel.seeding import spawnable

SEQUENCE = np.random.SeedSequence(5)
SEEDS = {
    "jumped": lambda: np.random.Generator(np.random.PCG64(0).jumped()),
    "keyed": lambda: np.random.Generator(np.random.Philox(key=1)),
    "Mersenne": lambda: np.random.Generator(np.random.MT19937(2)),
    "one sequence, used twice": lambda: SEQUENCE,
}


@pytest.mark.parametrize("make", SEEDS.values(), ids=SEEDS)
def test_analyze_repeats_with_any_seed(make):
    x = cx.symbolic.processes.even().sample(500, rng=0)
    assert cx.analyze(x, rng=make()).to_dict() == cx.analyze(x, rng=make()).to_dict()


def test_an_integer_and_its_generator_spawn_as_in_numpy():
    expected = np.random.default_rng(3).spawn(2)[1].random()
    assert spawnable(3).spawn(2)[1].random() == spawnable(np.random.default_rng(3)).spawn(2)[1].random() == expected
