"""The time between samples."""

from typing import NamedTuple


class Step(NamedTuple):
    """The time between samples. The unit is "" where the times are plain numbers, and "sample" where there are none."""

    size: float = 1.0
    unit: str = "sample"
