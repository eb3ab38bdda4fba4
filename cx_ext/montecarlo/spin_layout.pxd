# An Ising lattice is flattened with a border of ghost sites, which repeat the sites across the wrap, and padded so
# that every stride is odd. The parity of a site's index is then its colour on the checkerboard. Each colour is one
# string of bits, in which a site's neighbours lie at fixed offsets in the other colour's string, whatever the shape.
#
# There are always BLOCK generators, with word j of generator i at streams[BLOCK * j + i]. Generator i serves word i of
# every block, and what it draws never depends on another word, so results do not depend on the width of a vector.
from libc.stdint cimport int32_t, int64_t, uint64_t

cdef enum:
    BLOCK = 8  # words in the widest vector
    PLANES = 12  # random bits that every spin draws; one spin in 2^PLANES needs more

# Sites of one colour, no two of which are neighbours. They are the bits of `mask` in the listed blocks.
ctypedef struct Phase:
    uint64_t* own
    const uint64_t* other
    const uint64_t* mask
    const int32_t* blocks
    Py_ssize_t n_blocks
    int axes
    # In bits: forwards along each axis, and then backwards.
    int64_t offset[6]

# The sites with some number of unlike neighbours, and perhaps with one spin. All but `stay` are words of equal bits.
ctypedef struct Situation:
    uint64_t not_count[3]
    uint64_t not_spin, either_spin
    # The probability of no flip in units of 2^-64, and its leading binary digits.
    uint64_t stay
    uint64_t digit[PLANES]

ctypedef struct SpinKernels:
    # Updates a phase. Sites in none of the n situations flip for certain.
    void (*flip)(const Phase* phase, const Situation* situations, int n, uint64_t* streams) noexcept nogil
    # Adds a phase's up spins to counts[0], and its unlike forward neighbours to counts[1].
    void (*count)(const Phase* phase, int64_t* counts) noexcept nogil
    # Random bounds, n of them rounded up to a BLOCK. A move is accepted if its cost in units of T is below its bound.
    # That follows Metropolis's rule with a probability `tie` at zero cost (see spin_engine.pxd), or Barker's if `tie`
    # is 0.
    void (*bounds)(double* out, Py_ssize_t n, double tie, uint64_t* streams) noexcept nogil
    # total[i] += factor * row[i], for i < n.
    void (*add_row)(double* total, const double* row, double factor, Py_ssize_t n) noexcept nogil
