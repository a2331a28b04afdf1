/* Four floats at a time: the compiler makes NEON of this on ARM, and SSE2 on x86-64. */
#pragma once

#ifdef SCALAR /* for benchmarks to compare with */
typedef float vec;
#else
typedef float vec __attribute__((vector_size(16)));
#endif

enum { LANES = sizeof(vec) / sizeof(float) };

#define UNROLL _Pragma("GCC unroll 16")

typedef vec unaligned_vec __attribute__((aligned(sizeof(float)), may_alias));

static inline vec load(const float *from) { return *(const unaligned_vec *)from; }
static inline void store(float *to, vec v) { *(unaligned_vec *)to = v; }

static inline float lane(vec v, int i) {
    float lanes[LANES];
    store(lanes, v);
    return lanes[i];
}

/* `count` is a multiple of LANES. */
static inline float dot(const float *a, const float *b, int count) {
    vec sums = {0};
    for (int i = 0; i < count; i += LANES) sums += load(a + i) * load(b + i);
    float sum = lane(sums, 0);
    for (int i = 1; i < LANES; i++) sum += lane(sums, i);
    return sum;
}
