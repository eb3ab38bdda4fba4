"""Draws state diagrams."""

from collections import defaultdict
from typing import Any

import numpy as np

from cxkit._core.results import style
from cxkit._core.types import Array, Axes
from cxkit.symbolic._machines.dot import Diagram
from cxkit.symbolic._machines.layout import RADIUS, place_labels, place_states, route_edges

MOST_STATES, MOST_EDGES, MOST_LABELS, MOST_FULL_LABELS = 30, 60, 45, 24
CENTRED: dict[str, Any] = {"ha": "center", "va": "center", "parse_math": False, "usetex": False}


def plot_machine(machine: Diagram, ax: Axes | None) -> Axes:
    from matplotlib.lines import Line2D
    from matplotlib.patches import Circle, Polygon

    ax = style.axes(ax, (8, 5.5))
    states, moves, complete = _shown(machine)
    edges = list(moves)
    points = place_states(len(states), edges)
    curves = route_edges(points, edges)
    everything = np.concatenate([points, *curves])
    spans = [
        (axis.min() - 0.2 - 0.04 * np.ptp(axis), axis.max() + 0.2 + 0.04 * np.ptp(axis))
        for axis in (everything.real, everything.imag)
    ]
    spans[1] = (spans[1][0] - 0.05 * np.ptp(spans[1]) * (len(edges) > MOST_FULL_LABELS), spans[1][1])  # for the legend
    # Text is sized in points and the rest in the diagram's units, so find how many points one unit gets.
    box = np.multiply(ax.get_position().size, ax.figure.bbox.size) * 72 / ax.figure.dpi
    unit = min(*(box / np.ptp(spans, axis=1)), 125)
    xlim, ylim = np.mean(spans, axis=1)[:, None] + np.outer(box / unit, [-0.5, 0.5])
    ax.set(xlim=xlim, ylim=ylim, aspect="equal")
    ax.set_axis_off()

    symbols = [style.shorten(symbol, 12) for symbol in machine.alphabet.tolist()]
    distinct = list(dict.fromkeys(symbols))  # a generator's symbol may have several columns
    colours = dict(zip(distinct, style.PALETTE, strict=False)) if len(distinct) <= len(style.PALETTE) else {}
    palette = [colours.get(symbol, style.GREY) for symbol in symbols]
    spots = place_labels(points, curves) if len(edges) <= MOST_LABELS else []
    by_colour = len(edges) > MOST_FULL_LABELS and bool(colours)
    for i, (curve, emitted) in enumerate(zip(curves, moves.values(), strict=True)):
        colour, strength = palette[emitted[0][1]] if len(emitted) == 1 else style.GREY, sum(p for p, _ in emitted)
        heading = (curve[-1] - curve[-4]) / abs(curve[-1] - curve[-4])
        head = curve[-1] + heading * np.array([0, -0.1 + 0.04j, -0.1 - 0.04j])
        line = curve[np.abs(curve - curve[-1]) > 0.06] if len(curve) > 20 else curve
        ax.plot(line.real, line.imag, color=colour, linewidth=unit / 100 * (0.8 + 1.6 * min(strength, 1)), zorder=1)
        ax.add_patch(Polygon(np.column_stack((head.real, head.imag)), color=colour, linewidth=0, zorder=2))
        if spots:
            named = len(emitted) > 1 or not by_colour
            rows = [f"{symbols[a]}: " * named + f"{p:.2g}" for p, a in emitted[:4]]
            rows[3:] = ["…"] if len(emitted) > 4 else rows[3:]
            backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.8, "alpha": 0.9}
            size, ink = float(np.clip(unit * 0.11, 7, 10.5)), colour if colour != style.GREY else style.INK
            ax.text(spots[i].real, spots[i].imag, "\n".join(rows), fontsize=size, color=ink, bbox=backing, **CENTRED)
    for state, point in zip(states.tolist(), points, strict=True):
        ax.add_patch(Circle((point.real, point.imag), RADIUS, facecolor=style.PALE, edgecolor=style.INK, zorder=3))
        ax.text(point.real, point.imag, str(state), fontsize=min(unit * 0.19, 14), color=style.INK, zorder=4, **CENTRED)
    if by_colour:
        handles = [Line2D([], [], color=colour) for colour in colours.values()]
        legend = ax.legend(handles, distinct, frameon=False, loc="lower center", ncols=6, borderaxespad=0, fontsize=9)
        for text in legend.get_texts():
            text.set_parse_math(False)
    if not complete:
        ax.set_title(f"The commonest moves among {len(states)} of {len(machine.stationary):,} states", fontsize=10)
    return ax


def _shown(machine: Diagram) -> tuple[Array, dict[tuple[int, int], list[tuple[float, int]]], bool]:
    """The states to draw; each edge's (probability, symbol) pairs, likeliest first; and whether that is everything."""
    small = len(machine.stationary) <= MOST_STATES
    likeliest = np.argsort(-machine.stationary, kind="stable")[: MOST_STATES if small else MOST_STATES // 2]
    moves: dict[tuple[int, int], list[tuple[float, int]]] = defaultdict(list)
    for state in likeliest.tolist():
        for a in np.flatnonzero(np.isin(machine.next_state[state], likeliest)).tolist():
            moves[state, int(machine.next_state[state, a])].append((machine.probabilities[state, a], a))
    busiest = sorted(moves, key=lambda edge: -machine.stationary[edge[0]] * sum(p for p, _ in moves[edge]))
    edges = busiest if small and len(moves) <= MOST_EDGES else busiest[:MOST_LABELS]
    states = sorted({state for edge in edges for state in edge} or likeliest.tolist())
    shown = {(states.index(s), states.index(t)): sorted(moves[s, t], key=lambda move: -move[0]) for s, t in edges}
    return np.array(states), shown, small and len(shown) == len(moves)
