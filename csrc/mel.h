/* The log-mel spectrum of one window. */
#pragma once

#include "fft.h"

enum {
    WINDOW = 400,  /* 25 ms */
    BAND_BINS = 32 /* room for the widest band */
};

typedef struct {
    int first_bin, bins;
    float weights[BAND_BINS];
} mel_band;

/* Constant after et_mel_init. */
typedef struct {
    float window[WINDOW];
    fft_tables fft;
    mel_band bands[ET_BANDS];
} mel_tables;

void et_mel_init(mel_tables *tables);
void et_mel_measure(const mel_tables *tables, const float *samples, float *bands_db);
