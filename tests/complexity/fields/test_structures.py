"""Particles, spirals and defects, each found without the filter and then looked for in it."""

from functools import cache

import numpy as np
import pytest

import cxkit as cx
from cxkit.complexity import local_causal_states, self_organization


def chance_above(a, b):
    """How often a value from `a` exceeds one from `b`."""
    return np.searchsorted(np.sort(b), a).mean() / len(b)


def words(field, width):
    return sum(np.roll(field, width // 2 - i, 1).astype(int) << i for i in range(width))


@pytest.mark.parametrize(("rule", "tile"), [(54, "0001"), (110, "11111000100110")])
@pytest.mark.parametrize(("past", "future", "least"), [(3, 2, 0.8), (4, 4, 0.9), (8, 3, 0.85)])
def test_particles_stand_out(rule, tile, past, future, least):
    background, field = (
        cx.lattice.Automaton(cx.lattice.elementary(rule), start).run(600)
        for start in (list(map(int, tile)), np.random.default_rng(0).integers(2, size=600))
    )
    states = local_causal_states(field, past=past, future=future)
    particle = ~np.isin(words(field, 7), words(background, 7))[states.region]
    plain = np.isin(words(field, 17), words(background, 17))[states.region]
    assert chance_above(states.local_complexity[particle], states.local_complexity[plain]) > least


@cache
def cyclic(threshold, past=1):
    start = np.random.default_rng(0).integers(4, size=(150, 150))
    field = cx.lattice.Automaton(cx.lattice.cyclic(4, threshold), start).run(150)
    return field, local_causal_states(field, past=past)


def test_spirals_rise_furthest():
    oscillation, spirals, turbulence, fixation = (self_organization(cyclic(threshold)[1]) for threshold in (1, 2, 3, 4))
    assert spirals.self_organized
    assert spirals.rise > turbulence.rise + 1 > 2
    assert max(abs(oscillation.rise), abs(fixation.rise)) < 0.5
    assert spirals.curve[-30:].mean() > spirals.curve[:30].mean()


@pytest.mark.parametrize("past", [1, 2])
def test_defects_of_spirals_stand_out(past):
    field, states = cyclic(2, past)
    assert self_organization(states).rise > 3
    corners = np.array([np.roll(field[-2], shift, (0, 1)) for shift in ((0, 0), (0, -1), (-1, -1), (-1, 0))], int)
    steps = (np.roll(corners, -1, 0) - corners + 1) % 4 - 1
    defect = (steps != 2).all(0) & (steps.sum(0) != 0)
    assert defect.sum() > 20
    assert chance_above(states.local_complexity[-1][defect], states.local_complexity[-1][~defect]) > 0.85


def test_sandpile_rises_from_an_empty_table():
    field = cx.lattice.Sandpile(200, rng=0).run(160_000, every=800)
    test = self_organization(field, boundary="fixed")
    assert test.curve[0] == 0
    assert test.rises
