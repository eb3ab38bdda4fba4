"""The analysis of one sequence of symbols."""

from collections.abc import Iterator

import numpy as np

from cxkit._core.data.symbols import Symbols
from cxkit._core.results.style import counted
from cxkit._core.types import NanPolicy, Workers
from cxkit.io import Recording
from cxkit.report._symbols.anomalies import surprisal_track
from cxkit.report._symbols.blocks import MOST_COUNTED
from cxkit.report._symbols.changes import find_changes
from cxkit.report._symbols.choice import Choice, choose
from cxkit.report._symbols.comparison import GENERATOR, MACHINE, suits_generator
from cxkit.report._symbols.findings import Places
from cxkit.report._symbols.measures import Measures, allowing_for, measures_of, with_bounded_complexity
from cxkit.report._symbols.report import SymbolReport

FEWEST_SYMBOLS = 10
#: With more distinct values than this fraction of the data, they are names or measurements, and not symbols.
MOST_DISTINCT = 0.9
#: Data are short below this many symbols, or this many of each kind.
SHORT, SHORT_PER_KIND = 1000, 20
#: A search for a generator takes seconds, so in a table of more columns none is made.
MOST_SEARCHED_COLUMNS = 4
#: A numerical error in the excess entropy of over this many bits is worth a note.
NOTED_ERROR = 0.05


def symbol_report(
    recording: Recording, nan_policy: NanPolicy, rng: np.random.Generator, workers: Workers, n_columns: int = 1
) -> SymbolReport:
    """`n_columns` is the number of recordings that share the time of one analysis."""
    name, symbols = recording.name, recording.symbols(nan_policy)
    if len(symbols) < FEWEST_SYMBOLS:
        raise ValueError(
            f"{name} holds {len(symbols)} symbols, too few to analyse; at least {FEWEST_SYMBOLS} are needed"
        )
    if symbols.k > MOST_DISTINCT * len(symbols):
        raise ValueError(
            f"nearly all of the {len(symbols):,} values in {name} are different, so there is no pattern to find; "
            "choose another --column, or pass --split characters if each character is a symbol"
        )
    for_intervals, for_check, for_track = rng.spawn(3)
    choice = choose(symbols, n_columns <= MOST_SEARCHED_COLUMNS, for_check, workers)
    measured = {each: measures_of(model, for_intervals, workers) for each, model in choice.models.items()}
    measures = measured[MACHINE]
    if not choice.machine_holds:
        measures = with_bounded_complexity(measured[choice.best], measures)
        measures = allowing_for(choice.optimism, measures, symbols.k)
    return SymbolReport(
        name=name,
        kind=recording.kind,
        n=len(symbols),
        trials=len(symbols.trial_lengths or [0]),
        reading=recording.notes,
        notes=tuple(_limits(symbols, choice, measures)),
        machine=choice.models[MACHINE],
        choice=choice,
        measures=measures,
        generator_measures=measured.get(GENERATOR),
        changes=find_changes(symbols),
        track=surprisal_track(symbols, for_track, workers),
        places=Places.of(recording, symbols),
        excerpt=symbols.spread(MOST_COUNTED),
    )


def _limits(symbols: Symbols, choice: Choice, measures: Measures) -> Iterator[str]:
    if len(symbols) < max(SHORT, SHORT_PER_KIND * symbols.k):
        yield (
            f"{len(symbols):,} symbols of {counted(symbols.k, 'kind')} are few: states may be missing, and the "
            "intervals may be too narrow."
        )
    if not choice.machine_holds and GENERATOR not in choice.models and suits_generator(symbols):
        yield "Analysed alone, this column would get a hidden Markov generator, which may predict better."
    if not measures:
        return
    machine = choice.models[MACHINE]
    if choice.best == MACHINE and machine.excess_entropy_error > NOTED_ERROR:
        yield f"The excess entropy could be summed only to within {machine.excess_entropy_error:.1g} bits."
    yield from (own := getattr(choice.models[choice.best], "notes", ()))
    yield from (f"On the causal states: {note[0].lower()}{note[1:]}" for note in machine.notes if note not in own)
