"""The error for an optional library that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


class MissingExtraError(ImportError):
    """An optional library is not installed."""


@contextmanager
def needs(library: str, what: str, extra: str = "stats") -> Iterator[None]:
    """Put around the import of `library`, which `what` needs and which the `extra` of that name installs."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(f'{what} needs {library}: pip install "cxkit[{extra}]"') from error
