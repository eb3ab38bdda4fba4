# A gas is cut into strips of 64 columns; the last may be narrower. A strip holds one plane for each link, `stride`
# words apart. Bit b of word MARGIN + r of a plane is the site in row r and the strip's column b. Vectors thus run
# down the rows, so that any width fills them, and the wrap from the last column to the first needs no special case.
#
# Bits beyond a strip's width are zero. The word before a plane's first row repeats its last row, and the word after
# its last row repeats its first. The rest of the margins is never read as a site.
#
# Link i of m points 360 i / m degrees from axis 1 towards axis 0, and FHP-III's link 6 is at rest. On the hexagonal
# grid, odd rows lie half a site further along axis 1.
from libc.stdint cimport uint8_t, uint64_t

cdef enum:
    MARGIN = 8  # words in the widest vector

# A model's number is its count of links.
cdef enum:
    HPP = 4
    FHP1 = 6
    FHP3 = 7

# Row 0 of the first plane, in a strip and in those on either side.
ctypedef struct Abreast:
    const uint64_t* left
    const uint64_t* middle
    const uint64_t* right

# What one step of one strip reads.
ctypedef struct Strip:
    Py_ssize_t rows, stride
    int width, left_width
    Abreast particles, solid
    # Whether each MARGIN rows have an obstacle in them or next to them.
    const uint8_t* walled
    # Collisions in row r turn one way or the other by the bits of coins[r] ^ key.
    const uint64_t* coins
    uint64_t key

ctypedef struct GasKernels:
    # Moves the particles and then collides them. Leaves the margins of `out`, which is its row 0, to the caller.
    void (*step)(int model, const Strip* strip, uint64_t* out) noexcept nogil
