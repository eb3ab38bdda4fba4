"""What `cxkit inspect` prints."""

import textwrap
from typing import Any

import numpy as np

from cxkit._core.data.trials import recordings_of
from cxkit._core.results.style import counted, shorten
from cxkit.io import Recording

#: How many of the first values, and of the channels, are shown.
_VALUES, _CHANNELS = 6, 12


def description(recording: Recording) -> str:
    channels = recording.by_channel()
    trials = recordings_of(channels[0].data)
    extent = counted(sum(map(len, trials)), "bin" if recording.kind == "events" else "sample")
    if len(trials) > 1:
        extent += f" in {len(trials):,} trials"
    notes = list(channels[0].notes)
    if len(channels) > 1:
        extent += f", of {len(channels):,} channels"
        # What holds for a channel is worth saying if it has gaps, or is not of the table's kind.
        odd = [one for one in channels if len(one.notes) > 1 or one.kind != recording.kind][:_CHANNELS]
        notes = [*recording.notes, *(f"In {one.name!r}: {' '.join(one.notes)}" for one in odd if one.notes)]
    return "\n".join(
        [
            f"{recording.name}: {recording.kind}, {extent}\n",
            *(textwrap.fill(f"- {note}", 80, subsequent_indent="  ") for note in notes),
            "\nFirst values, of the first trial:" if len(trials) > 1 else "\nFirst values:",
            *_first_values(recording),
            f"\nFlags for this reading:\n  {recording.layout.flags}",
        ]
    )


def _first_values(recording: Recording) -> list[str]:
    """A row for the times, and one for each channel."""
    channels, rows = recording.by_channel(), []
    if (times := recording.times) is not None:
        first = recordings_of(times)[0][:_VALUES]
        rows.append(["time", *(_dates(first) if first.dtype.kind == "M" else map(_shown, first.tolist()))])
    for channel in channels[:_CHANNELS]:
        name = shorten(channel.name, 24) if len(channels) > 1 else "value"
        unit = "".join(f" ({shorten(unit)})" for unit in channel.units.values())
        rows.append([name + unit, *map(_shown, recordings_of(channel.data)[0][:_VALUES].tolist())])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    fitting = max(int(np.sum(np.cumsum(np.add(widths, 2)) <= 80)), 2)
    lines = [
        "  " + "  ".join(cell.ljust(width) for cell, width in zip(row[:fitting], widths, strict=False)).rstrip()
        for row in rows
    ]
    return lines + [f"  and {len(channels) - _CHANNELS:,} more"] * (len(channels) > _CHANNELS)


def _dates(dates: Any) -> list[str]:
    unit = next(unit for unit in ("D", "m", "s", "ms", "us") if (dates.astype(f"M8[{unit}]") == dates).all())
    return [str(date) for date in dates.astype(f"M8[{unit}]")]


def _shown(value: Any) -> str:
    return "(gap)" if value is None else f"{value:.9g}" if isinstance(value, float) else shorten(value, 24)
