#include "mel.h"

#define LOWEST_HZ 60
#define HIGHEST_HZ 7600
#define FLOOR_POWER 1e-12f

static double band_edge_bin(int edge) {
    double low = log1p(LOWEST_HZ / 700.0), high = log1p(HIGHEST_HZ / 700.0);
    return 700 * expm1(low + (high - low) * edge / (ET_BANDS + 1)) * FFT_SIZE / ET_RATE;
}

void et_mel_init(mel_tables *tables) {
    /* Scaled so that the bands add up to the mean square of the samples. */
    double scale = sqrt(0.5 / (FFT_SIZE * 0.375 * WINDOW));
    for (int i = 0; i < WINDOW; i++) tables->window[i] = scale * hann(i, WINDOW);
    fft_init(&tables->fft);
    for (int b = 0; b < ET_BANDS; b++) {
        double low = band_edge_bin(b), peak = band_edge_bin(b + 1), high = band_edge_bin(b + 2);
        mel_band *band = &tables->bands[b];
        band->first_bin = ceil(low);
        band->bins = LANES * ceil((high - band->first_bin) / LANES);
        for (int i = 0; i < band->bins; i++) {
            int bin = band->first_bin + i;
            band->weights[i] =
                fmax(0, fmin((bin - low) / (peak - low), (high - bin) / (high - peak)));
        }
    }
}

void et_mel_measure(const mel_tables *tables, const float *samples, float *bands_db) {
    spectrum square, bins;
    for (int i = 0; i < WINDOW / 2; i++) {
        square.re[i] = samples[2 * i] * tables->window[2 * i];
        square.im[i] = samples[2 * i + 1] * tables->window[2 * i + 1];
    }
    for (int i = WINDOW / 2; i < BINS; i++) square.re[i] = square.im[i] = 0;
    real_fft(&tables->fft, &square, &bins);

    float power[BINS];
    for (int i = 0; i < BINS; i++) power[i] = bins.re[i] * bins.re[i] + bins.im[i] * bins.im[i];
    for (int b = 0; b < ET_BANDS; b++) {
        const mel_band *band = &tables->bands[b];
        bands_db[b] =
            decibels(dot(band->weights, power + band->first_bin, band->bins) + FLOOR_POWER);
    }
}
