import pickle
import signal
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cxkit.lattice import Sandpile

shapes = st.tuples(st.integers(1, 12), st.integers(1, 12))
seeds = st.integers(0, 1000)


def settle(heights):
    """Topples all unstable sites together until there are none, in place. Returns size, area and duration."""
    topplings, rounds = np.zeros_like(heights), 0
    while (unstable := heights >= 4).any():
        rim = np.pad(unstable, 1).astype(int)
        heights += rim[:-2, 1:-1] + rim[2:, 1:-1] + rim[1:-1, :-2] + rim[1:-1, 2:] - 4 * unstable
        topplings += unstable
        rounds += 1
    return topplings.sum(), np.count_nonzero(topplings), rounds


@given(shapes, seeds, st.integers(0, 3))
def test_avalanches_equal_brute_force(shape, seed, least):
    rng = np.random.default_rng(seed)
    heights, sites = rng.integers(least, 4, shape), rng.integers(shape, size=(20, 2))
    pile = Sandpile(shape, heights=heights)
    avalanches = pile.drop(sites=sites)
    for site, *measures in zip(sites, avalanches.size, avalanches.area, avalanches.duration, strict=True):
        heights[tuple(site)] += 1
        assert tuple(measures) == settle(heights)
    assert np.array_equal(pile.heights, heights)


@given(shapes, seeds, st.sampled_from([0.03, 1]))
def test_unstable_heights_settle_as_by_brute_force(shape, seed, share):
    rng = np.random.default_rng(seed)
    heights = rng.integers(4, size=shape) + rng.integers(round(12 / share), size=shape) * (rng.random(shape) < share)
    pile = Sandpile(shape, heights=heights)
    settle(heights)
    assert np.array_equal(pile.heights, heights)


@given(shapes, seeds)
def test_order_of_grains_does_not_matter(shape, seed):
    rng = np.random.default_rng(seed)
    sites, together = rng.integers(shape, size=(500, 2)), np.zeros(shape, int)
    np.add.at(together, tuple(sites.T), 1)
    one, other = Sandpile(shape), Sandpile(shape)
    assert one.drop(sites=sites).size.sum() == other.drop(sites=rng.permutation(sites)).size.sum()
    assert np.array_equal(one.heights, other.heights)
    assert np.array_equal(one.heights, Sandpile(shape, heights=together).heights)


def test_mean_height_in_the_bulk_tends_to_17_eighths():
    errors = []
    for side in (8, 16, 64):
        pile, bulk = Sandpile(side, heights=3, rng=0), slice(side // 4, -side // 4)
        errors.append(abs(pile.run(400_000, every=200)[100:, bulk, bulk].mean() - 17 / 8))
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.003


def test_mean_size_is_dhars():
    """The mean number of topplings at j after a grain at i is the inverse of the toppling matrix."""
    line = 2 * np.eye(12) - np.eye(12, k=1) - np.eye(12, k=-1)
    expected = np.linalg.inv(np.kron(line, np.eye(12)) + np.kron(np.eye(12), line)).sum() / 144
    assert Sandpile(12, heights=3, rng=0).drop(200_000).size.mean() == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("every", [1, 7, 2000, 70_000])
def test_run_and_drop_give_the_same_pile(every):
    pile = Sandpile((20, 33), heights=2, rng=0)
    twin = pickle.loads(pickle.dumps(pile))
    frames = pile.run(3 * every + every // 2, every=every)
    assert frames.shape == (4, 20, 33)
    for frame, n in zip(frames, [0, every, every, every], strict=True):
        assert len(twin.drop(n)) == n
        assert np.array_equal(frame, twin.heights)
    twin.drop(every // 2)
    assert np.array_equal(pile.heights, twin.heights)


def test_one_site_takes_all_grains():
    pile, tower = Sandpile(31), np.zeros((31, 31))
    tower[15, 15] = 1000
    assert len(pile.drop(1000, sites=(15, 15))) == 1000
    assert pile.heights.sum() == 1000
    assert np.array_equal(pile.heights, Sandpile(31, heights=tower).heights)
    assert (len(pile.drop()), len(pile.drop(sites=[]))) == (1, 0)


def test_tallest_heights_do_not_overflow():
    """Doubling and settling in turn reaches the same pile through small numbers."""
    pile = Sandpile((9, 14), heights=1)
    for _ in range(30):
        pile.heights = 2 * pile.heights
    assert np.array_equal(pile.heights, Sandpile((9, 14), heights=1 << 30).heights)


def test_interrupt_within_an_avalanche_leaves_the_pile_as_it_was():
    pile = Sandpile(2000, heights=3)
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        pile.drop(sites=(1000, 1000))
    assert (pile.heights == 3).all()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Sandpile((3, 0)), ValueError, "shape"),
        (lambda: Sandpile(10**6), ValueError, "past the limit"),
        (lambda: Sandpile((1 << 31, 1)), ValueError, "too long"),
        (lambda: Sandpile(2, heights=-1), ValueError, "heights must be"),
        (lambda: Sandpile(2, heights=[[0, 1], [2.5, 3]]), ValueError, r"2.5 at \(1, 0\)"),
        (lambda: Sandpile(2, heights=np.zeros((3, 3))), ValueError, "grid's shape"),
        (lambda: Sandpile(2).drop(10**12), ValueError, "n must be"),
        (lambda: Sandpile(2).drop(1.5), TypeError, "n must be an integer"),
        (lambda: Sandpile(2).drop(sites=[(0, 0), (0, 2)]), ValueError, r"\(0, 2\), outside"),
        (lambda: Sandpile(2).drop(sites=(-1, 0)), ValueError, "outside"),
        (lambda: Sandpile(2).drop(sites=(0.5, 1)), TypeError, "sites must be"),
        (lambda: Sandpile(2).drop(sites=[0, 1, 1]), ValueError, "sites must be"),
        (lambda: Sandpile(2).drop(3, sites=[(0, 0), (0, 1)]), ValueError, "leave n out"),
        (lambda: Sandpile(2).drop(1).plot(), ValueError, "nothing to draw"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_plots(ax):
    pile = Sandpile(16, heights=3, rng=0)
    avalanches = pile.drop(2000)
    assert len(avalanches.plot(ax).lines) == 3
    ax.clear()
    ones = np.mean(avalanches.area[avalanches.area > 0] == 1)
    assert avalanches.plot(ax, measure="area").lines[0].get_xydata()[0] == pytest.approx((1, ones))
    ax.clear()
    assert np.array_equal(pile.plot(ax).images[0].get_array(), pile.heights)
