/* F0 and voicing, one hop at a time. */
#pragma once

#include "dsp.h"

enum {
    TAPS = 32, /* of the low-pass filter */
    LOW_RATE = ET_RATE / 2,
    LOW_HOP = ET_HOP / 2,
    LONGEST_LAG = 138, /* at LOW_RATE: just under 60 Hz */
    LAGS = 128,        /* down to just over 600 Hz */
    PITCH_HOPS = 3,    /* in the correlation window */
    MAX_CANDIDATES = 12
};

/* Sums over one hop. Index i stands for the lag LONGEST_LAG - i, so that they follow the audio. */
typedef struct {
    float product[LAGS], energy[LONGEST_LAG + 1];
} hop_sums;

typedef struct {
    float lag, octave, periodicity;
    float score; /* of the best path that ends here */
} candidate;

typedef struct {
    float taps[TAPS];
    float octaves[LAGS];
    float low[LONGEST_LAG + LOW_HOP];
    hop_sums hops[PITCH_HOPS];
    int oldest_hop;
    candidate candidates[MAX_CANDIDATES];
    int candidate_count;
    float loudest; /* recent energy of the voice */
    bool voiced;
} pitch_tracker;

void et_pitch_init(pitch_tracker *tracker);
/* Sets the frame's F0 and voicing. `hop` has at least TAPS earlier samples before it. */
void et_pitch_track(pitch_tracker *tracker, const float *hop, float *frame);
