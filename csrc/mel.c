/* The even and odd samples go through one complex FFT of 256 points, laid out as a 16 x 16 square:
 * transform the columns, twiddle, transpose, and transform the columns again. Every lane then works
 * on a column of its own, so the butterflies need no shuffles. */
#include "mel.h"

#define LOWEST_HZ 60
#define HIGHEST_HZ 7600
#define FLOOR_POWER 1e-12f

static double band_edge_bin(int edge) {
    double low = log1p(LOWEST_HZ / 700.0), high = log1p(HIGHEST_HZ / 700.0);
    return 700 * expm1(low + (high - low) * edge / (ET_BANDS + 1)) * FFT_SIZE / ET_RATE;
}

static void set_twiddle(spectrum *twiddles, int i, double turns) {
    twiddles->re[i] = cos(2 * PI * turns);
    twiddles->im[i] = -sin(2 * PI * turns);
}

void et_mel_init(mel_tables *tables) {
    /* Scaled so that the bands add up to the mean square of the samples. */
    double scale = sqrt(0.5 / (FFT_SIZE * 0.375 * WINDOW));
    for (int i = 0; i < WINDOW; i++) tables->window[i] = scale * hann(i, WINDOW);
    for (int i = 0; i < BINS; i++) {
        set_twiddle(&tables->square_twiddles, i, (double)(i / SIDE) * (i % SIDE) / BINS);
        set_twiddle(&tables->real_twiddles, i, (double)i / FFT_SIZE);
    }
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

static void transform_columns(spectrum *square) {
    static const int bit_reversed[SIDE] = {0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15};
    static const float cosine[] = {1, 0.92387953f,  0.70710678f,  0.38268343f,
                                   0, -0.38268343f, -0.70710678f, -0.92387953f};
    for (int column = 0; column < SIDE; column += LANES) {
        vec re[SIDE], im[SIDE];
        UNROLL for (int row = 0; row < SIDE; row++) {
            re[row] = load(square->re + bit_reversed[row] * SIDE + column);
            im[row] = load(square->im + bit_reversed[row] * SIDE + column);
        }
        /* Unrolled, the indices and the twiddles are constants. */
        UNROLL for (int stage = 0; stage < 4; stage++) {
            UNROLL for (int pair = 0; pair < SIDE / 2; pair++) {
                int span = 1 << stage, a = 2 * pair - pair % span, b = a + span;
                int angle = pair % span * (SIDE / 2 / span);
                float c = cosine[angle], s = cosine[angle < 4 ? 4 - angle : angle - 4];
                vec turned_re = angle == 0 ? re[b] : angle == 4 ? im[b] : c * re[b] + s * im[b];
                vec turned_im = angle == 0 ? im[b] : angle == 4 ? -re[b] : c * im[b] - s * re[b];
                re[b] = re[a] - turned_re, im[b] = im[a] - turned_im;
                re[a] += turned_re, im[a] += turned_im;
            }
        }
        UNROLL for (int row = 0; row < SIDE; row++) {
            store(square->re + row * SIDE + column, re[row]);
            store(square->im + row * SIDE + column, im[row]);
        }
    }
}

static void twiddle(spectrum *square, const spectrum *by) {
    for (int i = 0; i < BINS; i += LANES) {
        vec re = load(square->re + i), im = load(square->im + i);
        store(square->re + i, re * load(by->re + i) - im * load(by->im + i));
        store(square->im + i, re * load(by->im + i) + im * load(by->re + i));
    }
}

static void transpose(const float *restrict from, float *restrict to) {
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            to[column * SIDE + row] = from[row * SIDE + column];
}

/* Separates the spectra of the even and the odd samples, and joins them as the real signal's. */
static void real_power(const spectrum *z, const spectrum *twiddles, float *restrict power) {
    for (int i = 1; i < BINS; i++) {
        float even_re = z->re[i] + z->re[BINS - i], even_im = z->im[i] - z->im[BINS - i];
        float odd_re = z->im[i] + z->im[BINS - i], odd_im = z->re[BINS - i] - z->re[i];
        float re = even_re + odd_re * twiddles->re[i] - odd_im * twiddles->im[i];
        float im = even_im + odd_re * twiddles->im[i] + odd_im * twiddles->re[i];
        power[i] = re * re + im * im;
    }
}

void et_mel_measure(const mel_tables *tables, const float *samples, float *bands_db) {
    spectrum square, transposed;
    for (int i = 0; i < WINDOW / 2; i++) {
        square.re[i] = samples[2 * i] * tables->window[2 * i];
        square.im[i] = samples[2 * i + 1] * tables->window[2 * i + 1];
    }
    for (int i = WINDOW / 2; i < BINS; i++) square.re[i] = square.im[i] = 0;

    transform_columns(&square);
    twiddle(&square, &tables->square_twiddles);
    transpose(square.re, transposed.re);
    transpose(square.im, transposed.im);
    transform_columns(&transposed);

    float power[BINS];
    real_power(&transposed, &tables->real_twiddles, power);
    for (int b = 0; b < ET_BANDS; b++) {
        const mel_band *band = &tables->bands[b];
        bands_db[b] =
            decibels(dot(band->weights, power + band->first_bin, band->bins) + FLOOR_POWER);
    }
}
