/* The log-mel spectrum of one window. */
#pragma once

#include "dsp.h"

enum {
    WINDOW = 400, /* 25 ms */
    FFT_SIZE = 512,
    BINS = FFT_SIZE / 2,
    SIDE = 16,     /* the bins as a square */
    BAND_BINS = 32 /* room for the widest band */
};

typedef struct {
    float re[BINS], im[BINS];
} spectrum;

typedef struct {
    int first_bin, bins;
    float weights[BAND_BINS];
} mel_band;

/* Constant after et_mel_init. */
typedef struct {
    float window[WINDOW];
    spectrum square_twiddles, real_twiddles;
    mel_band bands[ET_BANDS];
} mel_tables;

void et_mel_init(mel_tables *tables);
void et_mel_measure(const mel_tables *tables, const float *samples, float *bands_db);
