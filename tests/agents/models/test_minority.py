import numpy as np
import pytest

from cxkit.agents import MinorityGame


@pytest.mark.parametrize(("n", "memory", "strategies"), [(31, 3, 2), (8, 2, 5), (5, 4, 1), (1, 0, 2)])
def test_each_round_follows_the_rules(n, memory, strategies):
    game, surplus, variance = MinorityGame(n, memory=memory, strategies=strategies, rng=0), 0, 0
    for _ in range(1000):
        scores, history = game.scores, game.history
        advice, best = game.strategies[:, :, history], scores == scores.max(axis=1, keepdims=True)
        leaning = (advice * best).sum(axis=1) / best.sum(axis=1)
        attendance, winner = game.step().observe().values()
        assert 2 * (leaning == 1).sum() - n <= attendance <= n - 2 * (leaning == -1).sum()
        assert attendance * winner <= 0
        assert np.array_equal(game.scores, scores + advice * winner)
        assert game.history == (2 * history + (winner > 0)) % 2**memory
        surplus, variance = surplus + attendance - leaning.sum(), variance + (1 - leaning**2).sum()
    assert abs(surplus) <= 4 * np.sqrt(variance) + 1e-9


def test_volatility_is_least_near_the_critical_alpha():
    alphas = np.array([0.17, 0.27, 0.35, 0.5, 0.68, 1.36, 5])
    volatility = [
        np.mean([MinorityGame(int(256 / alpha) | 1, memory=8, rng=rng).volatility(10_000) for rng in range(n)])
        for alpha, n in zip(alphas, [1, 1, 3, 3, 3, 1, 3], strict=True)
    ]
    assert alphas[np.argmin(volatility)] == 0.35
    assert volatility[0] > 1
    assert min(volatility) < 0.25
    assert 0.55 < volatility[-1] < 1


@pytest.mark.parametrize(
    "call",
    [
        lambda: MinorityGame(0, memory=2),
        lambda: MinorityGame(101, memory=29),
        lambda: MinorityGame(101, memory=-1),
        lambda: MinorityGame(101, memory=2, strategies=0),
        lambda: MinorityGame(3, memory=2).step(2**31),
    ],
)
def test_bad_input(call):
    with pytest.raises(ValueError, match="must be"):
        call()
