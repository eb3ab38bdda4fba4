"""Places the states and edges of a diagram. Points are complex numbers, and neighbours are about 1 apart."""

from itertools import combinations

import numpy as np

from cxkit._core.types import Array

RADIUS = 0.17
_T = np.linspace(0, 1, 61)


def place_states(n: int, edges: list[tuple[int, int]]) -> Array:
    """The clearest of several layouts by stress majorisation (Gansner, Koren and North 2004)."""
    if n <= 2:
        return np.arange(n) * (1.1 + 0j)
    links = np.array(sorted({(min(edge), max(edge)) for edge in edges if edge[0] != edge[1]}), int).reshape(-1, 2)
    distance = np.full((n, n), np.inf)
    distance[links[:, 0], links[:, 1]] = distance[links[:, 1], links[:, 0]] = 1
    np.fill_diagonal(distance, 0)
    for via in range(n):
        distance = np.minimum(distance, distance[:, [via]] + distance[[via]])
    distance = np.where(np.isfinite(distance), distance, distance[np.isfinite(distance)].max() + 1)
    weight = (1 - np.eye(n)) / np.maximum(distance, 1) ** 2
    inverse = np.linalg.pinv(np.diag(weight.sum(axis=1)) - weight)
    rng = np.random.default_rng(0)
    points = rng.normal(size=(16, n)) + 1j * rng.normal(size=(16, n))
    points[0] = np.exp(2j * np.pi * np.arange(n) / n)
    for _ in range(80):
        gap = points[:, :, None] - points[:, None, :]
        points = (weight * distance * gap / (np.abs(gap) + 1e-12)).sum(axis=2) @ inverse
    best: Array = min(points, key=lambda layout: _clutter(layout, links))
    best = best * np.exp(-0.5j * np.angle((best**2).sum()))  # the long axis runs across
    nearest = min(abs(a - b) for a, b in combinations(best, 2))
    # Labels need more room where there are many edges to a state.
    return np.asarray(best * np.clip(max(0.9 / max(nearest, 1e-9), 0.6 * len(edges) / n), 1, 2.4))


def _clutter(points: Array, links: Array) -> float:
    """Counts edges that cross, edges that graze a state, and states that crowd."""
    start, along = points[links[:, 0], None], (points[links[:, 1]] - points[links[:, 0]])[:, None]
    relative = (points - start) / (along + 1e-12)
    sides = relative.imag[:, links[:, 0]] * relative.imag[:, links[:, 1]] < -1e-9
    grazes = (relative.real > 0.02) & (relative.real < 0.98) & (np.abs(relative.imag * np.abs(along)) < 1.3 * RADIUS)
    crowding = np.maximum(0.7 - np.abs(points[:, None] - points), 0)
    return float((sides & sides.T).sum() / 2 + 2 * grazes.sum() + 4 * crowding.sum())


def route_edges(points: Array, edges: list[tuple[int, int]]) -> list[Array]:
    """A curve for each edge, from the rim of one state to the rim of the other, that keeps clear of the rest."""
    curves = {}
    for s, t in edges:
        if s != t:
            others = np.delete(points, [s, t])
            bends = (0.16, 0.3, 0.45) if (t, s) in edges else (0, 0.15, -0.15, 0.3, -0.3, 0.45, -0.45)
            options = [_arc(points[s], points[t], bend) for bend in bends]
            curves[s, t] = max(options, key=lambda curve: min(_clearance(curve, others), 1.7 * RADIUS))
    for s, t in edges:
        if s == t:
            taken = np.concatenate([np.delete(points, s), *curves.values()])
            loops = [_loop(points[s], 1j * np.exp(1j * angle)) for angle in np.linspace(0, 2 * np.pi, 16, False)]
            curves[s, t] = max(loops, key=lambda curve: round(_clearance(curve[15:-15], taken), 2))
    return [curves[edge] for edge in edges]


def place_labels(points: Array, curves: list[Array]) -> list[complex]:
    """A point on each curve that is near its middle, and far from states, other curves and other labels."""
    labels: list[complex] = []
    for i, curve in enumerate(curves):
        lines = np.concatenate([*curves[:i], *curves[i + 1 :], np.zeros(0)])[::3]
        spots = [curve[int(fraction * len(curve))] for fraction in (0.5, 0.42, 0.58, 0.34, 0.66, 0.26)]

        def room(spot: complex, lines: Array = lines) -> float:
            here = np.array([spot])
            gaps = _clearance(here, np.array(labels)) / 0.36, _clearance(here, points) / 0.36
            return min(*gaps, 1) + 0.5 * min(_clearance(here, lines) / 0.14, 1)

        labels.append(max(spots, key=room))
    return labels


def _clearance(curve: Array, obstacles: Array) -> float:
    return float(np.abs(curve[:, None] - obstacles).min(initial=np.inf))


def _arc(start: complex, end: complex, bend: float) -> Array:
    curve: Array = start + (end - start) * (_T + 4j * bend * _T * (1 - _T) / max(abs(end - start), 1) ** 0.5)
    outside = (np.abs(curve - start) > RADIUS) & (np.abs(curve - end) > RADIUS)
    return curve[outside] if outside.sum() > 3 else curve


def _loop(centre: complex, heading: complex) -> Array:
    return np.asarray(centre + heading * RADIUS * (1.65 - 1.05 * np.exp(1j * (0.55 + _T * (2 * np.pi - 1.1)))))
