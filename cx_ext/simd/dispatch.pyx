"""Chooses the vector build at import: the widest that the CPU runs, unless CXKIT_ISA names another."""
import os
from importlib import import_module

from cpython.pycapsule cimport PyCapsule_GetPointer

cdef extern from "simd/cpu.h":
    int cx_cpu_level()

available = ("baseline", "avx2", "avx512")[:cx_cpu_level() + 1]
isa = os.environ.get("CXKIT_ISA", "").lower() or available[cx_cpu_level()]
if isa not in available:
    raise ValueError(f"CXKIT_ISA is {isa!r}, but this machine runs only {', '.join(available)}")
kernels = <const Kernels*>PyCapsule_GetPointer(import_module(f"cx_ext.simd.{isa}").table, "cx_ext.Kernels")
