"""Builds the compiled baselines that are kept under this folder. It needs Cython, setuptools and a C compiler."""

import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build" / "bench"
DIRECTIVES = {"language_level": 3, "boundscheck": False, "wraparound": False, "cdivision": True}


@cache
def load(path: str) -> ModuleType:
    """Imports a .pyx file, compiled at -O3 as cxkit's own kernels are. It is rebuilt only when it changes."""
    from Cython.Build import cythonize
    from setuptools import Distribution, Extension

    from cxkit import get_include

    name = Path(path).stem
    flags = ["/O2"] if sys.platform == "win32" else ["-O3", "-g0"]
    source = Extension(name, [str(HERE / path)], include_dirs=[get_include()], extra_compile_args=flags)
    search = [str(Path(get_include()).parent)]
    modules = cythonize([source], build_dir=str(BUILD), include_path=search, compiler_directives=DIRECTIVES, quiet=True)
    distribution = Distribution({"ext_modules": modules})
    command = distribution.get_command_obj("build_ext")
    command.build_lib = command.build_temp = str(BUILD)
    distribution.run_command("build_ext")
    sys.path.insert(0, str(BUILD))
    try:
        return import_module(name)
    finally:
        sys.path.remove(str(BUILD))
