"""Compiles cx_ext. CXKIT_CHECKED=1 adds bounds checks, AddressSanitizer and UBSan."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

CHECKED = os.environ.get("CXKIT_CHECKED") == "1"
PLATFORM = sysconfig.get_platform()
MSVC = PLATFORM.startswith("win")
SHARED = "cx_ext._cyutility"

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
}
# Fused multiply-adds would change ties and rounding from one instruction set to the next.
FLAGS = ["/O2", "/fp:precise"] if MSVC else ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]
SANITIZE = ["-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=undefined"] if CHECKED else []
# cpu.h tests for exactly these features.
AVX2 = ["-mavx2", "-mbmi2", "-mpopcnt"]
VECTOR_FLAGS = {"vector_avx2": AVX2, "vector_avx512": [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]}


def extension(name: str, sources: list[str], flags: list[str]) -> Extension:
    return Extension(
        name,
        sources,
        include_dirs=["cx_ext"],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
        extra_compile_args=FLAGS + SANITIZE + flags,
        extra_link_args=SANITIZE,
    )


modules = [extension(SHARED, [], [])] + [
    extension(f"cx_ext.{path.stem}", [path.as_posix()], VECTOR_FLAGS.get(path.stem, []))
    for path in sorted(Path("cx_ext").glob("*.pyx"))
    if PLATFORM.endswith("x86_64") or path.stem not in VECTOR_FLAGS
]
build = "build/checked" if CHECKED else "build"

setup(
    packages=["cx_ext", *find_packages("src")],
    package_dir={"cx_ext": "cx_ext", "cxkit": "src/cxkit"},
    package_data={"cx_ext": ["*.pxd", "*.h"], "": ["*.pyi", "py.typed"], "cxkit.report": ["*.css"]},
    include_package_data=False,
    ext_modules=cythonize(
        modules,
        build_dir=f"{build}/cython",
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED,
    ),
    options={
        "build": {"build_base": build},
        "build_ext": {"parallel": os.cpu_count()},
        "bdist_wheel": {"py_limited_api": "cp311"},
    },
)
