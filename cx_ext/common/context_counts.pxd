from cx_ext.common.typedefs cimport count_t, symbol_t

# The last symbols read of a segment, as a word, and how many these are. It is all zeros where a segment begins.
ctypedef struct Recent:
    Py_ssize_t word, length


# Reads n more codes of a segment, each below k, and adds each word of `length` >= 1 that ends among them to the
# k^length `counts`. The newest symbol is the lowest digit: counts[w * k + a] is how often a follows the context w.
# Pass the same `recent` for each chunk of a segment, so that words which span two chunks are counted too.
cdef int add_words(
    const symbol_t* codes, Py_ssize_t n, Py_ssize_t k, Py_ssize_t length, Recent* recent, count_t* counts
) except -1 nogil
