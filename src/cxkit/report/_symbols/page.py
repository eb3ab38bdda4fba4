"""The page's sections on a sequence of symbols."""

from collections.abc import Iterable
from functools import partial
from html import escape

import numpy as np

from cxkit._core.results.style import shorten
from cxkit.report._html import figure, table
from cxkit.report._symbols.anomalies import FALSE_ALARMS, Track
from cxkit.report._symbols.blocks import BlockCurves
from cxkit.report._symbols.changes import Change
from cxkit.report._symbols.choice import Choice
from cxkit.report._symbols.comparison import GENERATOR, HELD_OUT, MACHINE
from cxkit.report._symbols.findings import RIVALS, Places
from cxkit.report._symbols.measures import MEASURES, Measures
from cxkit.report._symbols.plot import plot_blocks, plot_track
from cxkit.symbolic import Machine

MOST_LISTED, MOST_ROWS = 10, 100


def measures(found: Measures, choice: Choice, unit: str) -> str:
    if not found:
        return ""
    rows = [
        [title, f"<b>{found[name].value:.4f}</b> {bits.replace('symbol', unit)}", found[name].span, meaning]
        for name, (title, bits, meaning) in MEASURES.items()
    ]
    remarks = []
    if choice.best != MACHINE:
        remarks.append(f"h and E are those of the best model, {RIVALS[choice.best]}.")
    if found["statistical_complexity"].is_bound:
        remarks.append("The causal states that were found are not all there are, so C and C - E are lower bounds.")
    return f"""<h2>Measures</h2>
{table(["Measure", "Estimate", "95% interval", "Meaning"], rows)}
<p>{" ".join(remarks)}</p>"""


def comparison(choice: Choice, unit: str) -> str:
    ranked = sorted(choice.scores.items(), key=lambda pair: round(pair[1].loss, 4))
    least = min(score.loss for _, score in ranked)
    rows = [
        [name[0].upper() + name[1:], score.size, f"{score.loss:.4f}", f"{score.loss - least:.4f}"]
        for name, score in ranked
    ]
    chosen = [name for name, _ in ranked].index(choice.best)
    rows[chosen] = [f"<b>{cell}</b>" for cell in rows[chosen]]
    return f"""<h2>Models compared</h2>
<p>Each kind of model was fitted to the first {1 - HELD_OUT:.0%} of the data and made to predict the rest. Fewer bits
are better. The kind in bold is the one reported: none predicts better by enough to matter. VLMM is a variable-length
Markov model; its contexts and the chain's order are chosen by BIC.</p>
{table(["Model", "Size", f"Bits/{unit}", "Behind the best"], rows)}"""


def diagrams(choice: Choice) -> str:
    machine = choice.models[MACHINE]
    height = _height(machine.n_states, int((machine.next_state >= 0).sum()))
    causal = f"""<h2>Causal states</h2>
<p>A causal state stands for all the pasts that predict the same future. Each arrow is a symbol that can come next,
with its probability, and leads to the state after it.</p>
{figure(machine.plot, height, "State diagram")}
<details><summary>The states as a table</summary>
{table(["State", "Fraction of time", "Next symbol (probability) → next state"], _state_rows(machine))}
</details>"""
    if choice.best != GENERATOR:
        return causal
    generator = choice.models[GENERATOR]
    return f"""<h2>Generator</h2>
<p>Its states are hidden: one symbol may lead from a state to several, so the past does not always tell the state. That
lets a few states generate a process whose causal states are many, or never end.</p>
{figure(generator.plot, _height(generator.n_states, len(generator.edges[0])), "Diagram of the generator")}
{causal}"""


def block_entropy(curves: BlockCurves, found: Measures) -> str:
    line = (found["excess_entropy"].value, found["entropy_rate"].value) if found else None
    asymptote = " In the long run it rises by h a symbol, along a line that starts from E; both curves fall below that"
    asymptote += " line where words get too rare to count."
    return f"""<h2>Block entropy</h2>
<p>The entropy of words of each length. If the model is good, the data lie on its curve.{asymptote * bool(found)}</p>
{figure(partial(plot_blocks, curves, line), 3.4, "Block entropy against word length")}"""


def surprisal(track: Track, changes: list[Change], found: Measures, places: Places) -> str:
    stretches = "; ".join(f"{start:,} to {stop - 1:,}" for start, stop in track.anomalies[:MOST_LISTED])
    more = "; ..." * (len(track.anomalies) > MOST_LISTED)
    rate = found["entropy_rate"].value if found else None
    draw = partial(plot_track, track, [change.position for change in changes], rate, places.unit)
    rows = [[f"{position:,}", f"{low:,} to {high:,}", what] for position, low, high, what in changes]
    return f"""<h2>Over time</h2>
<p>How unexpected the {places.unit}s are, averaged over windows of {track.window:,}. Each part is scored by a machine
fitted to other parts. A window is an anomaly if it passes the threshold, as ordinary data do in about one recording in
{1 / FALSE_ALARMS:.0f}, or if it holds one of a very few moves that the other parts never make.
{"Positions count the trials end to end." * (len(places.starts) > 1)}</p>
{figure(draw, 3.2, "Surprisal over time")}
<p>{f"Anomalies at positions {stretches}{more}." if stretches else "No anomaly was found."}</p>
{table(["Change at", "95% interval", "In the"], rows) if rows else "<p>No lasting change was found.</p>"}"""


def _height(n_states: int, n_edges: int) -> float:
    """Of a state diagram, in inches."""
    return 2.4 if n_states <= 2 else 5 if n_edges <= 15 else 7.5


def _state_rows(machine: Machine) -> Iterable[list[str]]:
    for state in np.sort(np.argsort(-machine.occupancy, kind="stable")[:MOST_ROWS]):
        morph = machine.probabilities[state]
        moves = [
            f"{escape(shorten(machine.alphabet[a], 30))} ({morph[a]:.3g}) → {machine.next_state[state, a]}"
            for a in np.argsort(-morph, kind="stable")[: min(np.count_nonzero(morph), MOST_LISTED)]
        ]
        more = "; ..." if np.count_nonzero(morph) > MOST_LISTED else ""
        yield [str(state), f"{machine.occupancy[state]:.2%}", "; ".join(moves) + more]
    if machine.n_states > MOST_ROWS:
        yield ["...", "", f"and {machine.n_states - MOST_ROWS:,} rarer states"]
