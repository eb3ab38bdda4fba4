"""The time to start Python and import."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from bench.cases import Race


def run(code: str) -> int:
    return subprocess.run([sys.executable, "-c", code], check=False).returncode


def cases() -> Iterator[Race]:
    for code in ("import cxkit", "from cxkit.info import mutual_information"):
        ours, peer = partial(run, code), partial(run, "import numpy")
        yield Race(f"`{code}`", ours, {"`import numpy`": peer}, lambda a, b: a == b == 0, 1 / 1.3)
