/* Four floats at a time: the compiler makes NEON of this on ARM, and SSE2 on x86-64. */
#pragma once

#include <string.h>

#ifndef LANES /* benchmarks build with 1, for comparison */
#define LANES 4
#endif

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));

#define UNROLL _Pragma("GCC unroll 16")

static inline vec load(const float *from) {
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

static inline void store(float *to, vec v) { memcpy(to, &v, sizeof v); }

/* `count` is a multiple of LANES. */
static inline float dot(const float *a, const float *b, int count) {
    vec sums = {0};
    for (int i = 0; i < count; i += LANES) sums += load(a + i) * load(b + i);
    float sum = sums[0];
    for (int lane = 1; lane < LANES; lane++) sum += sums[lane];
    return sum;
}
