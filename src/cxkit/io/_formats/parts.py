"""What the readers of binary formats share: the choice among a file's parts, and the errors of their libraries."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from cxkit.io._layout import Layout, ambiguous, several
from cxkit.io._table import listed, name_key

#: A refusal offers no more parts than this.
_MOST_OFFERED = 20


@contextmanager
def library_errors(what: str) -> Iterator[None]:
    """Put around a library's parser, which may fail in any way on a damaged file, and warns of styles and versions."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except ImportError:
        raise
    except Exception as error:
        raise ValueError(f"it is not {what} ({str(error)[:200] or type(error).__name__})") from None


def named_parts(names: Collection[str], key: object) -> list[str]:
    """The parts that `key` names, in any letter case. The last step of a path will do, where it is unique."""
    found = []
    for wanted in map(str, several(key)):
        matches = [name for name in names if name == wanted.lstrip("/")] or [
            name
            for name in names
            if name_key(wanted) in (name_key(name), name_key(name.replace(".", "/").split("/")[-1]))
        ]
        if len(matches) == 1:
            found += matches
        elif "," in wanted:
            found += named_parts(names, wanted.split(","))
        else:
            raise ValueError(
                f"it has {'several' if matches else 'nothing'} called {wanted!r}; it holds {listed(names, 50)}"
            )
    return found


def several_parts(described: dict[str, str]) -> ValueError:
    """The refusal of a file with these parts, each with its description."""
    offered = list(described.items())[:_MOST_OFFERED]
    readings = {f"{name}: {description}": Layout(key=name) for name, description in offered}
    return ambiguous(f"it holds {len(described):,} sets of data", readings)
