"""Facts about this installation."""

import platform
from importlib.metadata import version
from pathlib import Path

from cx_ext.simd import dispatch
from cxkit._core.parallel.jobs import usable_cores


def get_include() -> str:
    """The folder that holds the C headers and ``.pxd`` files of ``cx_ext``."""
    return str(Path(dispatch.__file__).parents[1])


def show_config() -> None:
    """Print the versions, instruction set and core count that results and timings depend on."""
    print(", ".join(f"{name} {version(name)}" for name in ("cxkit", "numpy", "scipy")))
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}, {usable_cores()} cores")
    print(f"instruction set: {dispatch.isa} (available: {', '.join(dispatch.available)})")
