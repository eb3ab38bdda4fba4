from cx_ext.simd.kernels cimport Kernels

cdef const Kernels* kernels
