#include "dsp.h"

int et_block_range(const char *block) {
    int16_t samples[ET_BLOCK], lowest = INT16_MAX, highest = INT16_MIN;
    memcpy(samples, block, sizeof samples);
    for (int i = 0; i < ET_BLOCK; i++) {
        lowest = samples[i] < lowest ? samples[i] : lowest;
        highest = samples[i] > highest ? samples[i] : highest;
    }
    return highest - lowest;
}

void et_delay_block(const char *audio, const float *taps, float *delayed) {
    enum { TAPS = 2 * ET_DELAY_REACH + 1, AT_ONCE = 4 };
    float samples[ET_BLOCK + TAPS - 1];
    for (int i = 0; i < ET_BLOCK + TAPS - 1; i++) samples[i] = sample_at(audio, i);
    for (int i = 0; i < ET_BLOCK; i += AT_ONCE * LANES) {
        vec sums[AT_ONCE] = {0};
        for (int tap = 0; tap < TAPS; tap++)
            UNROLL for (int j = 0; j < AT_ONCE; j++) {
                sums[j] += taps[tap] * load(samples + i + j * LANES + tap);
            }
        UNROLL for (int j = 0; j < AT_ONCE; j++) store(delayed + i + j * LANES, sums[j]);
    }
}

bool et_scale_floats(const float *block, float gain, float limit, char *scaled) {
    int clipped = 0;
    for (int i = 0; i < ET_BLOCK; i++) {
        float sample = gain * block[i];
        clipped |= fabsf(sample) > limit;
        set_sample(scaled, i, larger(smaller(sample, limit), -limit));
    }
    return clipped;
}

void et_scale_samples(const char *block, float gain, char *scaled) {
    for (int i = 0; i < ET_BLOCK; i++) set_sample(scaled, i, gain * sample_at(block, i));
}
