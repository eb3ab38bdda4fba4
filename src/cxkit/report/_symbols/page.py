"""The page's sections on a sequence of symbols."""

from collections.abc import Iterable
from functools import partial
from html import escape

import numpy as np

from cxkit._core.results.style import shorten
from cxkit.report._html import figure, table
from cxkit.report._symbols.anomalies import FALSE_ALARMS
from cxkit.report._symbols.plot import plot_blocks, plot_track
from cxkit.report._symbols.report import MEASURES, SymbolReport
from cxkit.symbolic import Machine

_MOST_LISTED, _MOST_ROWS = 10, 100


def body(report: SymbolReport) -> str:
    machine, track = report.machine, report.track
    measures = [
        [title, f"<b>{getattr(machine, name):.4f}</b> {unit}", "{:.4f} to {:.4f}".format(*report.intervals[name]), text]
        for name, (title, unit, text) in MEASURES.items()
    ]
    best = min(baseline.loss for baseline in report.baselines)
    baselines = [
        [
            name[0].upper() + name[1:],
            size,
            f"<b>{loss:.4f}</b>" if loss < best + 5e-5 else f"{loss:.4f}",
            f"{loss - best:.4f}",
        ]
        for name, size, loss in report.baselines
    ]
    verdict = "" if report.check.notes else f'<p class="good">{escape(repr(report.check))}</p>'
    stretches = "; ".join(f"{start:,} to {stop - 1:,}" for start, stop in track.anomalies[:_MOST_LISTED])
    more = "; ..." * (len(track.anomalies) > _MOST_LISTED)
    height = 2.4 if machine.n_states <= 2 else 5 if (machine.next_state >= 0).sum() <= 15 else 7.5
    return f"""{verdict}
<h2>Measures</h2>
{table(["Measure", "Estimate", "95% interval", "Meaning"], measures)}
<h2>State diagram</h2>
<p>A causal state stands for all the pasts that predict the same future. Each arrow is a symbol that can come next,
with its probability, and leads to the state after it.</p>
{figure(machine.plot, height, "State diagram")}
<details><summary>The states as a table</summary>
{table(["State", "Share of time", "Next symbol (probability) → next state"], _state_rows(machine))}
</details>
<h2>Block entropy</h2>
<p>The entropy of words of each length. In the long run it rises by h a symbol, along a line that starts from E. If
the model is good, the data lie on its curve; both fall below the line where words get too rare to count.</p>
{figure(partial(plot_blocks, report), 3.4, "Block entropy against word length")}
<h2>Fit against Markov and VLMM baselines</h2>
<p>Each model was fitted to the first 80% of the data and made to predict the rest. Fewer bits are better. VLMM is a
variable-length Markov model; its contexts and the chain's order are chosen by BIC.</p>
{table(["Model", "Size", "Bits/symbol", "Behind the best"], baselines)}
<h2>Surprisal over time</h2>
<p>How unexpected the symbols are, averaged over windows of {track.window:,}. Each part is scored by a model fitted to
other parts. A window is an anomaly if it passes the threshold, as ordinary data do in about one recording in
{1 / FALSE_ALARMS:.0f}, or if it holds one of a very few moves that the other parts never make.</p>
{figure(partial(plot_track, report), 3.2, "Surprisal over time")}
<p>{f"Anomalies at positions {stretches}{more}." if stretches else "No anomaly was found."}</p>"""


def _state_rows(machine: Machine) -> Iterable[list[str]]:
    for state in np.sort(np.argsort(-machine.stationary, kind="stable")[:_MOST_ROWS]):
        law = machine.probabilities[state]
        moves = [
            f"{escape(shorten(machine.alphabet[a], 30))} ({law[a]:.3g}) → {machine.next_state[state, a]}"
            for a in np.argsort(-law, kind="stable")[: min(np.count_nonzero(law), _MOST_LISTED)]
        ]
        more = "; ..." if np.count_nonzero(law) > _MOST_LISTED else ""
        yield [str(state), f"{machine.stationary[state]:.2%}", "; ".join(moves) + more]
    if machine.n_states > _MOST_ROWS:
        yield ["...", "", f"and {machine.n_states - _MOST_ROWS:,} rarer states"]
