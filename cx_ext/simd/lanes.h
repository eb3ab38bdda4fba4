/* `reals` is as many doubles as the target's widest vector holds, and `lanes` as many 64-bit words. C's operators work
   on them lane by lane. `truths` is what comparing two `reals` gives, and takes & and |. No lane may be NaN. */
#ifndef CX_LANES_H
#define CX_LANES_H
#include <math.h>
#include <stdint.h>
#include <string.h>

#if !defined(__GNUC__) || defined(CX_ONE_WORD)
#define LANES 1 /* MSVC has no vector types: a plain double */
#elif defined(__AVX512F__)
#define LANES 8
#define CX_X86(name) _mm512_##name##_pd
#elif defined(__AVX2__)
#define LANES 4
#define CX_X86(name) _mm256_##name##_pd
#else
#define LANES 2
#ifdef __SSE2__
#define CX_X86(name) _mm_##name##_pd
#endif
#endif
#ifdef CX_X86
#include <immintrin.h>
#endif

#if LANES > 1
typedef double reals __attribute__((vector_size(8 * LANES), may_alias));
typedef uint64_t lanes __attribute__((vector_size(8 * LANES), may_alias));
typedef int64_t cx_bits __attribute__((vector_size(8 * LANES)));
#define CX_LANE(v, i) (v)[i]
static inline reals cx_splat(double x) { return x - (reals){0}; }
static inline reals cx_abs(reals a) { return (reals)((cx_bits)a & INT64_MAX); }
#else
typedef double reals;
typedef uint64_t lanes;
#define CX_LANE(v, i) (v)
#define cx_splat(x) (x)
#define cx_abs fabs
#endif

#if LANES == 8
typedef __mmask8 truths;
#define cx_less(a, b) _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ)
#define cx_at_most(a, b) _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ)
#define cx_choose(t, a, b) _mm512_mask_blend_pd(t, b, a)
#elif LANES > 1
typedef cx_bits truths;
#define cx_less(a, b) (truths)((a) < (b))
#define cx_at_most(a, b) (truths)((a) <= (b))
static inline reals cx_choose(truths t, reals a, reals b) {
#if LANES == 4
    return _mm256_blendv_pd(b, a, (reals)t);
#else
    return (reals)((t & (cx_bits)a) | (~t & (cx_bits)b));
#endif
}
#else
typedef int truths;
#define cx_less(a, b) ((a) < (b))
#define cx_at_most(a, b) ((a) <= (b))
#define cx_choose(t, a, b) ((t) ? (a) : (b))
#endif

/* Bit i is set if lane i is true. */
#if LANES == 8 || LANES == 1
#define cx_flags(t) (unsigned)(t)
#elif defined(CX_X86)
#define cx_flags(t) (unsigned)CX_X86(movemask)((reals)(t))
#else
static inline unsigned cx_flags(truths t) { return (t[0] & 1) | (t[1] & 2); }
#endif

#ifdef CX_X86
#define cx_lesser CX_X86(min)
#define cx_greater CX_X86(max)
#else
static inline reals cx_lesser(reals a, reals b) { return cx_choose(cx_less(a, b), a, b); }
static inline reals cx_greater(reals a, reals b) { return cx_choose(cx_less(b, a), a, b); }
#endif

#if LANES == 8
#define cx_least _mm512_reduce_min_pd
#define cx_greatest _mm512_reduce_max_pd
#define cx_total _mm512_reduce_add_pd
#else
#define CX_REDUCE(name, step)                          \
    static inline double name(reals v) {               \
        double r = CX_LANE(v, 0);                      \
        for (int i = 1; i < LANES; i++) {              \
            double x = CX_LANE(v, i);                  \
            r = step;                                  \
        }                                              \
        return r;                                      \
    }
CX_REDUCE(cx_least, x < r ? x : r)
CX_REDUCE(cx_greatest, x > r ? x : r)
CX_REDUCE(cx_total, r + x)
#endif

/* `singles` is as many floats as the same vector holds. */
#if LANES > 1
#define SINGLES (2 * LANES)
typedef float singles __attribute__((vector_size(8 * LANES), may_alias));
#else
#define SINGLES 1
typedef float singles;
#endif
static inline singles cx_splat_single(float x) { singles zero = {0}; return x - zero; }
static inline singles cx_load_singles(const float* p) { singles v; memcpy(&v, p, sizeof v); return v; }
static inline void cx_store_singles(float* p, singles v) { memcpy(p, &v, sizeof v); }

static inline reals cx_load(const double* p) { reals v; memcpy(&v, p, sizeof v); return v; }
static inline void cx_store(double* p, reals v) { memcpy(p, &v, sizeof v); }
static inline lanes cx_load_words(const uint64_t* p) { lanes v; memcpy(&v, p, sizeof v); return v; }
static inline void cx_store_words(uint64_t* p, lanes v) { memcpy(p, &v, sizeof v); }
static inline lanes cx_splat_word(uint64_t x) { lanes zero = {0}; return zero | x; }
static inline reals cx_as_reals(lanes w) { reals v; memcpy(&v, &w, sizeof v); return v; }
static inline lanes cx_as_words(reals v) { lanes w; memcpy(&w, &v, sizeof w); return w; }
static inline int cx_any_bit(lanes w) {
#if LANES == 8
    return _mm512_test_epi64_mask((__m512i)w, (__m512i)w) != 0;
#elif LANES == 4
    return !_mm256_testz_si256((__m256i)w, (__m256i)w);
#else
    return (CX_LANE(w, 0) | CX_LANE(w, LANES - 1)) != 0;
#endif
}
static inline uint64_t cx_sum_words(lanes w) {
    uint64_t sum = 0;
    for (int i = 0; i < LANES; i++) sum += CX_LANE(w, i);
    return sum;
}
static inline reals cx_lane_numbers(void) { static const double n[8] = {0, 1, 2, 3, 4, 5, 6, 7}; return cx_load(n); }
/* How many of the lowest eight bits are set. */
#ifdef __POPCNT__
#define cx_count_flags __builtin_popcount
#else
static inline int cx_count_flags(unsigned f) { return ((f * 0x08040201u >> 3) & 0x11111111u) * 0x11111111u >> 28; }
#endif
#endif
