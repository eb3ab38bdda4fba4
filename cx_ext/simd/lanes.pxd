from libc.stdint cimport uint64_t

# Cython takes these types for scalars; the C compiler knows better. Use no Python-style min, max, abs or `if` on them.
cdef extern from "simd/lanes.h" nogil:
    enum: LANES
    enum: SINGLES
    ctypedef double reals
    ctypedef float singles
    ctypedef int truths
    ctypedef uint64_t lanes

    lanes splat_word "cx_splat_word"(uint64_t x)
    lanes load_words "cx_load_words"(const uint64_t* p)
    void store_words "cx_store_words"(uint64_t* p, lanes v)
    bint any_bit "cx_any_bit"(lanes w)
    uint64_t sum_words "cx_sum_words"(lanes w)
    # The same bits, read as the other type.
    reals as_reals "cx_as_reals"(lanes w)
    lanes as_words "cx_as_words"(reals v)

    reals splat "cx_splat"(double x)
    reals load "cx_load"(const double* p)
    void store "cx_store"(double* p, reals v)
    reals lane_numbers "cx_lane_numbers"()

    singles splat_single "cx_splat_single"(float x)
    singles load_singles "cx_load_singles"(const float* p)
    void store_singles "cx_store_singles"(float* p, singles v)

    reals magnitude "cx_abs"(reals a)
    reals lesser "cx_lesser"(reals a, reals b)
    reals greater "cx_greater"(reals a, reals b)
    truths less "cx_less"(reals a, reals b)
    truths at_most "cx_at_most"(reals a, reals b)
    reals choose "cx_choose"(truths t, reals a, reals b)

    unsigned flags "cx_flags"(truths t)
    int count_flags "cx_count_flags"(unsigned f)
    double least "cx_least"(reals v)
    double greatest "cx_greatest"(reals v)
    double total "cx_total"(reals v)
