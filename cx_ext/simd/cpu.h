/* The widest vector build that setup.py made and this CPU runs: 0 baseline, 1 AVX2, 2 AVX-512. */
static inline int cx_cpu_level(void) {
#if defined(CX_BUILD_AVX) && defined(__x86_64__) && defined(__GNUC__) && !defined(_WIN32)
    __builtin_cpu_init();
    if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt")))
        return 0;
    if (!(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")))
        return 1;
    return 2;
#else
    return 0;
#endif
}
