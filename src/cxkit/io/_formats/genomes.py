"""FASTA, FASTQ and GenBank. They are recognised in the text as it stands, since their lines may begin with anything."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from cxkit._core.results.style import counted
from cxkit.io._cells.column import Column
from cxkit.io._cells.labels import UNKNOWN_BASES, are_bases
from cxkit.io._formats.sequences import coded
from cxkit.io._table import Table

_UNKNOWN_AMINO_ACIDS = "X-.?*"
_LETTERS = re.compile(r"[A-Za-z.*?-]*")
_FASTQ = re.compile(r"\s*@.*\n([A-Za-z.*-]* *\n)*\+")
_NUMBERED = re.compile(r" *\d*1( [a-zA-Z]{10}){3,}( [a-zA-Z]+)? *")
#: The format is judged from this many lines, and the kind of letters from this many letters.
_HEAD, _SAMPLE = 500, 1 << 20


def sequence_format(head: str) -> str | None:
    """The name of the format that a text begins in, if it is one of these."""
    if _FASTQ.match(head):
        return "FASTQ"
    lines = list(filter(None, map(str.rstrip, head.split("\n", _HEAD)[:_HEAD])))
    if not lines:
        return None
    if lines[0].startswith(("LOCUS ", "ORIGIN")) or all(
        _NUMBERED.fullmatch(line[:200]) for line in lines[:-1] or lines
    ):
        return "GenBank"
    first = next((i for i, line in enumerate(lines[:10]) if line.lstrip().startswith(">")), None)
    if first is None or any(re.match(r"\s*> ?[\d.]+[,;\t]", line) for line in lines[first : first + 1]):
        return None
    # Elsewhere > is a symbol.
    body = [line for line in lines[first:] if not line.lstrip().startswith((">", ";", "#", "%"))]
    if not body:
        return None if any(">" in line.lstrip()[1:] for line in lines[first:]) else "FASTA"
    return "FASTA" if max(map(len, body)) > 1 and not any(">" in line for line in body) else None


def read_records(text: str, form: str, notes: list[str]) -> Table:
    """Each record is a trial, in upper case, with gaps at its unknown letters."""
    parsers: dict[str, Callable[[str], Iterator[str]]] = {"FASTA": _fasta, "FASTQ": _fastq, "GenBank": _genbank}
    every = list(parsers[form](text))
    records = [record for record in every if record]
    if not records:
        raise ValueError(f"its {form} records hold no sequence")
    codes, letters = coded("".join(records).upper())
    what = "digits"
    if not records[0].isdigit():
        nucleic = are_bases(letters, np.bincount(codes[:_SAMPLE], minlength=len(letters)), declared=True)
        what, unknown = ("nucleotides", UNKNOWN_BASES) if nucleic else ("amino acids", _UNKNOWN_AMINO_ACIDS)
        letters = ["" if letter in unknown else letter for letter in letters]
        if not any(letters):
            raise ValueError(f"its {form} records hold nothing but unknown letters")
    trials = f", with its {len(records):,} records as trials" if len(records) > 1 else ""
    notes.append(f"Read {what} as {form}, in upper case{trials}.")
    notes += [f"Skipped {counted(len(every) - len(records), 'empty record')}."] * (len(every) > len(records))
    column = Column("1", codes, letters, categorical=what != "digits")
    return Table([column], "sequence", headed=False, lengths=list(map(len, records)))


def _fasta(text: str) -> Iterator[str]:
    no_space, no_digits = dict.fromkeys(map(ord, " \t\n")), dict.fromkeys(map(ord, "0123456789"))
    for record in re.split(r"\n[ \t]*>.*", "\n" + text)[1:]:
        if any(mark in record for mark in ";#%`"):
            record = re.sub(r"\n[ \t]*[;#%`].*", "", record)
        letters = record.translate(no_space)
        yield letters if letters.isdigit() else letters.translate(no_digits)  # among letters they number the positions


def _genbank(text: str) -> Iterator[str]:
    blocks = re.findall(r"(?m)^ORIGIN.*([^/]*)", text) if text.lstrip().startswith(("LOCUS", "ORIGIN")) else [text]
    return (re.sub(r"[\d\s/]", "", block) for block in blocks)


def _fastq(text: str) -> Iterator[str]:
    """By the grammar of Cock et al. (2010): the qualities end when they are as many as the bases, whatever they are."""
    lines = enumerate(map(str.strip, text.split("\n")), 1)
    for start, title in lines:
        if not title:
            continue
        if not title.startswith("@"):
            raise ValueError(f"line {start:,} should begin a FASTQ record with @, but is {title[:30]!r}")
        parts = []
        for number, line in lines:
            if line.startswith("+"):
                break
            if not (line.isalpha() or _LETTERS.fullmatch(line)):
                raise ValueError(f"the FASTQ record at line {start:,} has neither bases nor + in line {number:,}")
            parts.append(line)
        else:
            raise ValueError(f"the FASTQ record at line {start:,} ends before its line of +")
        if line[1:] not in ("", title[1:], *title[1:].split()[:1]):
            raise ValueError(f"the FASTQ record at line {start:,} has another title in line {number:,}")
        bases, qualities = "".join(parts), 0
        while qualities < len(bases) and (following := next(lines, None)):
            qualities += len(following[1])
        if qualities != len(bases):
            raise ValueError(f"the FASTQ record at line {start:,} has {len(bases):,} bases, but not as many qualities")
        yield bases
