"""The report as HTML, with its figures as inline SVG. Everything that comes from the user is escaped."""

import io
import re
import warnings
from collections.abc import Callable, Iterable
from html import escape
from importlib.resources import files
from pathlib import PurePath
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cxkit import __version__
from cxkit.report._report import Report


def page(report: Report) -> str:
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{escape(PurePath(report.name).name)}: {report.headline}</title>
</head>
<body>
{fragment(report)}
</body>
</html>
"""


def fragment(report: Report) -> str:
    return f"""<div class="cxkit">
<style>{files(__package__).joinpath("report.css").read_text("utf-8")}</style>
<h1>{escape(PurePath(report.name).name)}: {report.headline}</h1>
{_account(report)}
<p class="muted">Made with cxkit {__version__}. Ranges in brackets are 95% intervals.</p>
</div>"""


def column_section(report: Report) -> str:
    return f'<details class="column" open><summary>{escape(report.name)}</summary>\n{_account(report)}\n</details>'


def _account(report: Report) -> str:
    reading = f'<p class="muted">{escape(report.extent)}. {escape(" ".join(report.reading))}</p>'
    return "\n".join([reading, listing(report.findings, "findings"), listing(report.notes, "notes"), report._body()])


def section(title: str, text: str, draw: Callable[[Axes], object] | None, name: str, *, tall: bool = False) -> str:
    """Sentences on the data called `name`, and the figure that shows them."""
    picture = "" if draw is None else figure(draw, 4.5 if tall else 3.2, f"{title} of {name}")
    return f"<h2>{title}</h2>\n<p>{escape(text)}</p>\n{picture}"


def listing(items: Iterable[str], style: str = "") -> str:
    rows = "".join(f"<li>{escape(item)}</li>" for item in items)
    return f'<ul class="{style}">{rows}</ul>' if rows else ""


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    head = "".join(f"<th>{cell}</th>" for cell in header)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>\n" for row in rows)
    return f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table></div>'


def figure(draw: Callable[[Axes], object], height: float, description: str) -> str:
    # Text stays text, so the browser's fonts draw the characters that matplotlib's lack.
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": description, "text.usetex": False}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        sheet, stream = Figure((8.6, height)), io.StringIO()
        draw(ax := sheet.add_axes((0.085, 0.55 / height, 0.9, 1 - 0.95 / height)))
        if not ax.axison:
            ax.set_position((0, 0, 1, 0.95))
        sheet.savefig(stream, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = stream.getvalue()
    opening = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', svg)
    assert opening is not None
    return f'<svg role="img" aria-label="{escape(description)}" {opening[1]}>{svg[opening.end() :]}'
