# A sequence is `codes`, its symbols as 0..k-1, with `bounds`: segment j is codes[bounds[j]:bounds[j + 1]].
# No word spans two segments.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

ctypedef int64_t count_t
ctypedef int32_t state_t

ctypedef fused symbol_t:
    uint8_t
    uint16_t
    uint32_t
