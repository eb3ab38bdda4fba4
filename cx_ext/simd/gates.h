/* Gates of three inputs on `lanes`. AVX-512 has each as one instruction, which compilers often fail to find. */
#ifndef CX_GATES_H
#define CX_GATES_H
#include "lanes.h"

#if LANES == 8
#define CX_GATE(name, formula)                                                                              \
    static inline lanes name(lanes x, lanes y, lanes z) {                                                   \
        enum { a = 0xF0, b = 0xCC, c = 0xAA };                                                              \
        return (lanes)_mm512_ternarylogic_epi64((__m512i)x, (__m512i)y, (__m512i)z, (formula) & 255);       \
    }
#else
#define CX_GATE(name, formula) static inline lanes name(lanes a, lanes b, lanes c) { return formula; }
#endif
CX_GATE(cx_either, c ^ (a & (b ^ c)))
CX_GATE(cx_majority, (a & b) | (c & (a ^ b)))
CX_GATE(cx_parity, a ^ b ^ c)
CX_GATE(cx_any, a | b | c)
CX_GATE(cx_and_any, a & (b | c))
CX_GATE(cx_and_equal, a & ~(b ^ c))
CX_GATE(cx_differ_unless, (a ^ b) & ~c)

/* A function with this C name gets all that it calls inlined, so that constant arguments give loops of their own. */
#ifdef __GNUC__
#define CX_FLATTEN __attribute__((flatten))
#else
#define CX_FLATTEN
#endif
#endif
