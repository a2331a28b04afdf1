/* What the parts of the core share. Floats have a full scale of 1. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "edgeturn.h"
#include "simd.h"

#define PI 3.14159265358979323846
#define FULL_SCALE 32768.0f
#define SILENCE_DB (-100.0f)

static inline float larger(float a, float b) { return a > b ? a : b; }
static inline float smaller(float a, float b) { return a < b ? a : b; }

static inline float decibels(float power) { return 4.3429448f * logf(power); }
static inline float level_db(float power) { return larger(decibels(power + 1e-20f), SILENCE_DB); }

static inline double hann(int i, int size) { return 0.5 - 0.5 * cos(2 * PI * (i + 0.5) / size); }

static inline float sample_at(const char *audio, int i) {
    int16_t sample;
    memcpy(&sample, audio + i * sizeof sample, sizeof sample);
    return sample;
}

/* Rounds and clips. `value` has the scale of int16. */
static inline void set_sample(char *audio, int i, float value) {
    int16_t sample = (int)(larger(smaller(value, 32767), -32768) + 32768.5f) - 32768;
    memcpy(audio + i * sizeof sample, &sample, sizeof sample);
}

/* Drops the oldest `count` floats of a history, and returns where as many new ones go. */
static inline float *slide(float *history, int size, int count) {
    memmove(history, history + count, (size - count) * sizeof *history);
    return history + size - count;
}

/* A one-pole high-pass at 25 Hz. All zeros is its starting state. */
typedef struct {
    bool started;
    float input, output;
} dc_filter;

/* Turns one hop of int16 into floats without DC. */
void et_remove_dc(dc_filter *filter, const char *hop, float *out);
