# In nats, for checked arguments. See `kraskov_information` in capi.pxd.
cdef double information(
    const double* x, Py_ssize_t dx, const double* y, Py_ssize_t dy, const double* z, Py_ssize_t dz, Py_ssize_t n,
    Py_ssize_t k,
) except? -1 nogil
